"""A numeric target's scale, blend and intervals, through the `train` stage's own functions."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from onnx import TensorProto
from onnxruntime import InferenceSession

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.data.memory import remember
from bakeoff.estimators import graphs
from bakeoff.params import parse_params
from bakeoff.pipeline import stages
from bakeoff.serving.loading import load_model
from bakeoff.serving.numeric_output import NumericOutput
from bakeoff.tasks.goal import Goal
from bakeoff.tasks.regression.fitting import best_mix
from bakeoff.tasks.regression.scales import TargetScale
from bakeoff.training.postprocessing import Postprocessor, fit_postprocessor
from bakeoff.training.train import _export
from bakeoff.training.trainer import Trainer
from tests.texts import messages
from tests.workloads import variant, workload_of


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(folder, frame, targets, metric="rmse", **keys):
    """The stored model, its record, and the test rows with their targets."""
    workload = workload_of(frame, targets, validation=0.3, test=0.4)
    layout.SEEN.parent.mkdir(parents=True, exist_ok=True)
    remember(workload.dataset, workload.split.train).save(layout.SEEN)
    trainer = Trainer(replace(workload, goal=Goal(metric)), variant(**{"model": "linear"} | keys))
    training = _export(trainer, [[trainer.fit_fold(0, 0, describe=True)]], folder)
    test = workload.split.test
    return load_model(folder), training, frame.iloc[test], np.asarray(targets)[test]


def columns(rng, rows=4_000):
    return pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])


def test_intervals_cover_nine_in_ten_and_widen_with_the_noise(rng, tmp_path):
    frame = columns(rng, 10_000)
    targets = 3 * frame.a + rng.normal(size=len(frame)) * np.where(frame.b > 0, 4, 1)
    model, _, fresh, actual = trained(tmp_path, frame, targets)
    found = model.predict_frame(fresh)
    covered, widths = (found.low <= actual) & (actual <= found.high), found.high - found.low
    assert covered.groupby(fresh.b > 0).mean().between(0.86, 0.94).all()
    assert widths[fresh.b > 0].mean() / widths[fresh.b < 0].mean() == pytest.approx(4, rel=0.25)


@pytest.mark.parametrize("multiplies", [True, False])
def test_the_logarithm_is_kept_only_where_it_helps(rng, tmp_path, multiplies):
    frame = columns(rng)
    noise = rng.normal(0, 0.1, len(frame))
    frame["c"] = rng.random(len(frame)) < 0.1
    targets = np.exp(frame.a + noise) if multiplies else 9 + frame.a + 30 * frame.c + noise
    model, training, fresh, actual = trained(tmp_path, frame.astype(float), targets)
    assert training.log_weight == pytest.approx(float(multiplies), abs=0.1)
    assert np.std(model.predict(fresh) - actual) < 0.2 * actual.std()


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e12, 0), (-1, 0), (1, 1.7e9)])
def test_the_unit_does_not_change_the_predictions(rng, tmp_path, factor, shift):
    frame = columns(rng, 600)
    targets = frame.a + rng.normal(0, 0.3, len(frame))
    plain, *_ = trained(tmp_path / "plain", frame, targets)
    other, _, fresh, actual = trained(tmp_path / "other", frame, targets * factor + shift)
    found = other.predict_frame(fresh)
    assert np.abs((found.prediction - shift) / factor - plain.predict(fresh)).max() < 0.15
    assert 0.8 < np.mean((found.low <= actual) & (actual <= found.high)) < 0.97


@pytest.mark.parametrize(("metric", "centre"), [("rmse", np.exp(0.5)), ("mae", 1.0)])
@pytest.mark.parametrize("log_target", [True, False])
def test_rmse_gets_the_mean_and_mae_the_median(rng, tmp_path, metric, centre, log_target):
    frame = columns(rng, 10_000)
    targets = rng.lognormal(size=len(frame))
    model, _, fresh, _ = trained(tmp_path, frame, targets, metric, log_target=log_target)
    assert model.predict(fresh).mean() == pytest.approx(centre, rel=0.08)


@pytest.mark.filterwarnings("ignore:.*changed its unit")
def test_a_target_that_is_never_negative_gets_no_negative_or_infinite_value(rng, tmp_path):
    frame = columns(rng, 1_000)
    model, *_ = trained(tmp_path, frame, rng.poisson(np.exp(frame.a)).astype(float))
    found = model.predict_frame(pd.DataFrame({"a": [-500, -3, 500], "b": 0}), force=True)
    assert np.isfinite(found).all(axis=None) and (found >= 0).all(axis=None)
    assert (found.low <= found.prediction).all() and (found.prediction <= found.high).all()


def test_a_far_number_moves_a_linear_prediction_no_more_than_three_deviations(rng, tmp_path):
    frame = columns(rng, 1_000)
    model, *_ = trained(tmp_path, frame, frame.a + rng.normal(0, 0.1, 1_000))
    found = model.predict(pd.DataFrame({"a": [-15, 2, 15], "b": 0}), force=True)
    assert found == pytest.approx([-3, 2, 3], abs=0.25)


def test_text_is_learned_and_explained(rng):
    table = messages(600)
    table["y"] = np.where(table.pop("kind") == "praise", 9_000, 1_000) + rng.normal(0, 99, 600)
    Path("data/raw").mkdir(parents=True)
    table[9:].to_csv("data/raw/rows.csv", index=False)
    variants = {"linear": {"model": "linear"}}
    data = {"folder": "data/raw", "train": "rows.csv", "target": "y"}
    content = {"name": "x", "data": data, "metric": "rmse", "variants": variants}
    Path("params.yaml").write_text(json.dumps(content))
    for stage in stages.validate, stages.split, stages.normalize, partial(stages.train, "linear"):
        stage()
    found = load_model(Path("models/linear")).predict_frame(table[:9], explain=True)
    assert np.abs(found.prediction - table.y[:9]).mean() < 1_500
    assert list(found.reason_1_value) == ["thanks" if y > 5_000 else "refund" for y in table.y[:9]]


def test_a_negative_target_has_no_logarithm(rng, tmp_path):
    with pytest.raises(UserError, match="log_target needs a target that is never negative"):
        trained(tmp_path, columns(rng, 100), rng.normal(size=100), log_target=True)


@pytest.mark.parametrize("log", [True, False])
def test_a_scale_is_undone(rng, log):
    for _ in range(20):
        targets = rng.poisson(rng.lognormal(0, 2, 50)) * 10.0 ** rng.integers(-8, 9)
        scale = TargetScale.fit(targets, log=log)
        restored = scale.restored(scale.scaled(targets))
        assert restored == pytest.approx(targets, abs=1e-9 * targets.max())


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_a_blend_weighs_independent_errors_by_their_precision(rng, metric):
    sources = rng.normal(size=(2, 20_000, 1)) * np.array([1, 2])[:, None, None]
    assert best_mix(sources, np.zeros(20_000), Goal(metric)) == pytest.approx([0.8, 0.2], abs=0.02)


def test_a_blend_clips_a_variant_that_strays_unless_it_is_right(rng):
    targets = rng.normal(0, 10, 1_000)
    workload, blend = workload_of(columns(rng, 1_000), targets), variant(model="linear")
    sources = (targets + rng.normal(size=1_000) + rng.normal(0, 0.5, (3, 1_000)))[..., None]
    wild = np.array([0.0, 0.0, 90.0])[:, None, None]
    assert fit_postprocessor(workload, blend, sources, slice(None)).outputs(wild).item() < 1
    sources[:2] = sources[:2].clip(-15, 15)  # As trees do beyond their training rows.
    assert fit_postprocessor(workload, blend, sources, slice(None)).outputs(wild).item() > 60


@pytest.mark.parametrize("count", [3, 4, 5])
def test_the_graph_of_a_blend_gives_what_its_head_does(rng, count):
    members = []
    for at in range(count):
        graph = graphs.Graph({"x": count})
        column = graph.add(
            "Cast", graph.add("Slice", "x", [at], [at + 1], [1]), to=TensorProto.DOUBLE
        )
        members.append(graph.model(column, 1, TensorProto.DOUBLE))
    head = Postprocessor(rng.dirichlet(np.ones(count)), NumericOutput(1.0), max_deviation=0.5)
    blended = graphs.blend(
        members, [head.output] * count, head.weights.tolist(), head.max_deviation
    )
    rows = rng.normal(size=(200, count)).astype(np.float32)
    [found] = InferenceSession(blended.SerializeToString()).run(None, {"x": rows})
    assert found == pytest.approx(head.outputs(rows.T[..., None].astype(float)))


def test_regression_has_its_own_defaults_and_the_users_keys_stay():
    forest = {"model": "forest", "leaves": 256}
    variants = {"one": forest, "two": {"model": "ensemble", "members": [forest, forest]}}
    content = {"name": "x", "data": {"folder": ".", "train": "."}, "variants": variants}
    one, two = parse_params(content | {"metric": "mae"}).variants.values()
    for own, log_target in (one, False), (two.members[0], None):
        assert (own.leaves, own.min_rows_per_leaf, own.log_target) == (256, 1, log_target)
    assert parse_params(content).variants["one"].min_rows_per_leaf == 2
