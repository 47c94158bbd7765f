"""What MLflow says of the results is true, and agrees with the leaderboard."""

import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from bakeoff.params import load_params
from bakeoff.tracking import names, standings
from bakeoff.tracking.candidates import given_settings, settings_of
from bakeoff.tracking.mirror import is_mirrored, mirror
from bakeoff.training.results import load_leaderboard, load_training, training_seconds
from tests.driving import (
    GOOD,
    VARIANTS,
    WEAK,
    client,
    delete_store,
    promote,
    reproduce,
    runs,
    versions,
)
from tests.projects import flowers, run


def logged(**changes):
    reproduce(**changes)
    mirror(load_params())
    return {each.info.run_name: each for each in runs()}


def table():
    return {each.info.run_name: each.data.tags.get(names.STANDING) for each in runs()}


@pytest.mark.slow
def test_a_score_and_its_interval_are_the_same_everywhere_with_folds_and_seeds(project):
    delete_store()
    good = logged(
        table=flowers(344, noise=1.2),
        split={"folds": 3, "test": 0.2},
        repeats=2,
        metric="macro_f1",
        gate={"confidence": 0.9},
        variants={"good": GOOD},
    )["good"]
    (entry,) = load_leaderboard().ranked
    keys = [f"validation_macro_f1{end}" for end in ("", "_low", "_high")]
    assert [good.data.metrics[key] for key in keys] == [entry.score, entry.low, entry.high]
    assert good.data.metrics["test_macro_f1"] == entry.test_score
    with np.load("reports/variants/good/predictions.npz") as saved:
        right = [
            saved[f"validation_{n}_labels"] == saved[f"validation_{n}_predicted"] for n in "01"
        ]
    assert right[0].mean() != right[1].mean()
    assert good.data.metrics["validation_accuracy"] == pytest.approx(np.mean(right))

    score, ends = f"macro F1 {entry.score:.4f}", f"{entry.low:.4f} to {entry.high:.4f}"
    assert good.data.tags[names.SCORE] == f"{score} ({ends})"
    card = versions()[0].description
    assert f"mean of 2 seeds:** {score} (90% interval {ends})" in card
    assert "344: 275 train, validated out of fold in 3 folds; 69 test." in card
    assert ends in Path("reports/index.html").read_text()
    assert ("split.test" in good.data.params, "split.validation" in good.data.params) == (
        True,
        False,
    )


@pytest.mark.slow
def test_a_run_shows_what_training_chose_and_remembers_what_was_given(project):
    variants = {"net": {"model": "tabular"}, "good": GOOD, "blend": {"model": "blend"}}
    found = logged(variants=variants, threads=2)  # As other tests have set TensorFlow's.
    epochs = load_training("net").curves[-1]["epoch"]
    assert found["net"].data.params["epochs"] == f"{epochs:.0f}"
    assert found["net"].data.params["batch_size"].isdecimal()
    assert (
        found["good"].data.params["leaves"] == found["blend"].data.params["of.good.leaves"] == "8"
    )
    for name in ("net", "blend"):
        assert given_settings(found[name]) == settings_of(load_params(), name)


def test_supplied_test_rows_leave_no_share_among_the_params(project):
    flowers(100, seed=5).to_csv("data/raw/test.csv", index=False)
    data = {"folder": "data/raw", "train": "rows.csv", "test": "test.csv", "target": "kind"}
    params = logged(data=data, variants={"weak": WEAK})["weak"].data.params
    assert ("split.test" in params, params["split.validation"]) == (False, "0.2")


def test_a_run_has_its_data_a_named_model_and_the_time_of_training(project):
    good = next(client().get_run(r.info.run_id) for r in runs() if r.info.run_name == "good")
    assert good.info.end_time - good.info.start_time == round(1000 * training_seconds("good"))
    data = good.inputs.dataset_inputs[0].dataset
    assert (data.name, json.loads(data.profile)["num_rows"]) == ("rows.csv", 1000)
    columns = {own["name"]: own["type"] for own in json.loads(data.schema)["mlflow_colspec"]}
    assert columns == {"kind": "string", "length": "double", "width": "double", "soil": "string"}
    model = client().get_logged_model(good.outputs.model_outputs[0].model_id)
    assert model.name == "good"
    assert {own.key for own in model.metrics} == {"validation_accuracy", "test_accuracy"}

    commit = run(project, "git", "rev-parse", "HEAD").stdout[:12]
    for words in ("`kind`, one of `aster`", "`rows.csv` in `data/raw`", data.digest[:12], commit):
        assert words in versions()[0].description
    served = mlflow.pyfunc.load_model(versions()[0].source)
    outputs, predicted = served.metadata.get_output_schema(), served.predict(flowers(2))
    assert outputs.input_names() == list(predicted)
    assert outputs.pandas_types()[1:] == list(predicted.dtypes[1:])


def test_a_model_from_another_machine_has_no_duration(project):
    for timing in Path(".bakeoff/timings").rglob("*.json"):
        timing.unlink()
    delete_store()
    mirror(load_params())
    assert {(each.info.status, each.info.end_time) for each in runs()} == {("FINISHED", None)}


@pytest.mark.parametrize(("columns", "named"), [(60, 60), (700, 200)])
@pytest.mark.slow
def test_the_card_lists_as_many_inputs_as_fit(project, rng, columns, named):
    noise = {f"noise {at}": rng.normal(size=200).round(2) for at in range(columns)}
    delete_store()
    logged(table=flowers(200).join(pd.DataFrame(noise)), variants={"weak": WEAK})
    card = versions()[0].description
    assert card.count("`noise ") >= named - 2
    assert ("more;" in card, "**Output:**" in card) == (named < columns, True)


def test_standings_names_and_reports_follow_the_latest_results(project):
    assert table() == {"good": "1 leader", "weak": "2 behind"}
    promote()
    assert table() == {"good": "1 leader, champion", "weak": "2 behind"}

    weak = logged(variants=VARIANTS | {"good": WEAK | {"rows_per_class": 1}})["weak"]
    (earlier,) = set(table()) - set(VARIANTS)
    assert earlier.startswith("good (")
    assert table() == {"weak": "1 leader", "good": "2 behind", earlier: "champion, from earlier"}
    assert client().get_model_version("flowers", "2").run_id == weak.info.run_id
    report = Path(weak.info.artifact_uri, "report.html").read_bytes()
    assert report == Path("reports/shareable.html").read_bytes()

    client().update_run(weak.info.run_id, name="my baseline")
    logged(variants=VARIANTS)
    assert sorted(table().values(), key=str) == ["1 leader, champion", "2 behind", None]
    assert (table()["good"], table()["my baseline"]) == ("1 leader, champion", "2 behind")


@pytest.mark.slow
def test_marks_that_a_kill_cut_short_are_finished(project, monkeypatch):
    reproduce(variants={"weak": WEAK})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(standings, "mark_standings", lambda _: 1 / 0)
        mirror(load_params())
    assert not is_mirrored(load_params())
    mirror(load_params())
    assert is_mirrored(load_params())
    assert sorted(table().values(), key=str) == ["1 leader", None]
