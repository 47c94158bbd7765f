import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff.config.errors import UserError
from bakeoff.params import load_params
from bakeoff.project.tuning import tune
from bakeoff.promotion.promote import rollback
from bakeoff.tasks.classification.metrics import ROC_AUC
from bakeoff.tracking.lineage import lineages_of
from bakeoff.training.postprocessing import cross_fitted, fit_postprocessor
from bakeoff.training.results import load_leaderboard, load_metrics, load_training
from tests.driving import GOOD, WEAK, edit_params, promote, reproduce, stage
from tests.projects import flowers, make_project, run
from tests.workloads import params_of, variant, workload_of

BLEND, LINEAR = {"model": "blend"}, {"model": "linear"}
WILD = {"model": "sklearn", "estimator": "SVC", "options": {"C": -1}}


def two_classes(second):
    return np.stack([1 - second, second], axis=-1)


def test_the_weights_of_a_true_mix_are_found_and_idle_variants_dropped(rng):
    sources = rng.beta(0.3, 0.3, (3, 20_000))
    labels = (rng.random(20_000) < 0.7 * sources[0] + 0.3 * sources[2]).astype(int)
    workload = workload_of(pd.DataFrame({"x": np.arange(20_000.0)}), labels)
    weights = fit_postprocessor(
        workload, variant(model="linear"), two_classes(sources), slice(None)
    ).weights
    assert weights == pytest.approx([0.7, 0, 0.3], abs=0.02) and weights[1] == 0


def test_its_score_comes_from_rows_that_did_not_choose_its_weights(rng):
    """Among many blind guesses, some mix always fits the rows that chose it."""
    labels = np.arange(120) % 2
    workload = workload_of(pd.DataFrame({"x": np.arange(120.0)}), labels)
    blend, honest, flattered = variant(model="linear"), [], []
    for _ in range(10):
        sources = two_classes(rng.beta(0.5, 0.5, (15, 120)))
        (predictions,) = cross_fitted(workload, blend, [sources])
        own = fit_postprocessor(workload, blend, sources, slice(None)).outputs(sources)
        honest.append(ROC_AUC.score(predictions))
        flattered.append(ROC_AUC.score(type(predictions)(labels, own.argmax(axis=1), own)))
    assert np.mean(honest) < 0.53 and np.mean(flattered) > 0.57


@pytest.mark.parametrize("more", [{}, {"split": {"folds": 3, "test": 0.2}, "repeats": 2}])
@pytest.mark.slow
def test_a_blend_is_one_model_that_goes_to_the_gate(project, more):
    variants = {"linear": LINEAR, "good": GOOD | {"tuned_trials": 5}, "wild": WILD}
    variants |= {"forest": {"model": "forest", "trees": 10}, "blend": BLEND}
    reproduce(flowers(600, noise=1.2), variants=variants, metric="log_loss", **more)
    weights, rows = load_training("blend").weights, flowers(200, seed=1, noise=1.2)
    assert weights.keys() == {"linear", "good", "forest"}
    mix = sum(weight * bakeoff.load(name).predict_proba(rows) for name, weight in weights.items())
    blend = bakeoff.load("models/blend")
    np.testing.assert_allclose(blend.predict_proba(rows), blend.output.calibrate(mix), atol=2e-3)
    entries = {entry.name: entry for entry in load_leaderboard().ranked}
    assert entries["blend"].score < max(entries[name].score for name in weights)
    assert entries["blend"].optimistic == bool(weights["good"])
    assert promote(variant="blend").verdict == "promoted"


def test_a_blend_of_failures_fails_and_the_others_go_on(project):
    reproduce(variants={"good": GOOD, "wild": WILD, "blend": BLEND | {"of": ["wild"]}})
    assert "All that it would blend has failed" in load_metrics("blend").cause
    assert load_leaderboard().best == "good"


@pytest.mark.slow
def test_a_blend_keeps_the_custom_code_of_its_variants(project):
    source = "from sklearn.naive_bayes import GaussianNB\nbuild = lambda: GaussianNB()\n"
    Path("custom/mine.py").write_text(source)
    mine = {"model": "sklearn", "function": "mine.build"}
    reproduce(variants={"good": GOOD, "mine": mine, "blend": BLEND})
    lineages = lineages_of(load_params())
    assert "custom/mine.py" in lineages["blend"].custom_code and not lineages["good"].custom_code


@pytest.mark.slow
def test_a_blend_that_was_rolled_back_returns_only_with_other_variants(project):
    promote(variant="weak", forced_for="to start with")
    reproduce(variants={"good": GOOD, "blend": BLEND})
    assert promote(variant="blend").verdict == "promoted"
    rollback(load_params(), None, None)
    reproduce(metric="log_loss", seed=1)
    assert "rolled back" in promote(variant="blend").reason
    reproduce(variants={"good": LINEAR, "blend": BLEND}, metric="accuracy")
    assert promote(variant="blend").verdict == "promoted"


@pytest.mark.slow
def test_a_blend_never_takes_a_stale_variant(project):
    reproduce(variants={"good": GOOD, "weak": WEAK, "blend": BLEND})
    edit_params(variants={"good": LINEAR, "weak": WEAK, "blend": BLEND})
    stage("train", "blend")
    assert "LogisticRegression" in {layer.kind for layer in load_training("blend").layers}


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ({"x": BLEND}, "needs other variants"),
        ({"linear": LINEAR, "x": BLEND | {"of": ["lineer"]}}, "Did you mean 'linear'"),
        ({"a": LINEAR, "b": BLEND, "x": BLEND | {"of": ["b"]}}, "unknown variant"),
        ({"a": LINEAR, "x": BLEND | {"of": ["a", "a"]}}, "twice"),
    ],
)
def test_a_blend_names_other_variants(variants, message):
    with pytest.raises(UserError, match=message):
        params_of(LINEAR, variants=variants)


def test_a_blend_is_not_tuned(project):
    edit_params(variants={"good": GOOD, "blend": BLEND})
    with pytest.raises(UserError, match=r"nothing to search\. Tune 'good'"):
        tune(load_params(), "blend", 3, 1, None)


@pytest.mark.slow
def test_dvc_fits_each_variant_once_in_any_order_and_an_edit_reruns_it_and_the_blend(tmp_path):
    def fits_and_stages(*command):
        done = run(tmp_path, *command)
        stages = re.findall(r"Running stage 'train@(\w+)'", done.stdout)
        return sorted(re.findall(r"(\w+): trained \d", done.stderr)), sorted(stages)

    make_project(tmp_path, variants={"a": GOOD, "blend": BLEND, "b": LINEAR}, threads=1)
    assert fits_and_stages("dvc", "repro") == (["a", "b"], ["a", "b", "blend"])
    lock = (tmp_path / "dvc.lock").read_text()
    run(tmp_path, "dvc", "repro", "-f")
    assert (tmp_path / "dvc.lock").read_text() == lock
    for name, keys in (("a", {"a": WEAK}), ("b", {"b": LINEAR | {"l2": 5}})):
        variants = load_params(tmp_path / "params.yaml").model_dump(exclude_unset=True)["variants"]
        edit_params(tmp_path, variants=variants | keys)
        assert fits_and_stages("dvc", "repro") == ([name], sorted([name, "blend"]))
    assert fits_and_stages("dvc", "repro") == ([], [])
    assert not list(Path(tmp_path, ".bakeoff/trained-early").iterdir())
    edit_params(tmp_path, seed=1)
    assert fits_and_stages("bakeoff", "repro", "-j", "2")[0] == ["a", "b"]
