import io
import json
import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bakeoff as package
from bakeoff.config.errors import UserError
from bakeoff.data.reading import delimited, pictures
from bakeoff.data.reading.source import find_source
from bakeoff.project.prediction.batches import predict_files
from tests.invoking import bakeoff, digits, train_trees, write_class_folders
from tests.projects import REPOSITORY, flowers, houses, run
from tests.workloads import params_of

NAMES = {"aster": "=1+1", "iris": "-1", "rose": 'a "rose", red'}


@pytest.fixture(scope="module")
def table_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    (folder / "data/raw").mkdir(parents=True)
    flowers().replace(NAMES).to_csv(folder / "data/raw/rows.csv", index=False)
    return train_trees(folder, target="kind")


@pytest.fixture(scope="module")
def picture_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    images, labels = digits()
    write_class_folders(folder / "data/raw/train", images[:400] * 15, labels[:400])
    return train_trees(folder, train="train")


@pytest.fixture(scope="module")
def headerless_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headerless")
    (folder / "data/raw").mkdir(parents=True)
    images, labels = digits()
    rows = np.c_[images.reshape(-1, 64), labels][:400]
    np.savetxt(folder / "data/raw/rows.csv", rows, fmt="%d", delimiter=",")
    return train_trees(folder, target=64, image=[8, 8, 1])


@pytest.fixture(scope="module")
def price_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prices")
    (folder / "data/raw").mkdir(parents=True)
    houses().to_csv(folder / "data/raw/rows.csv", index=False)
    return train_trees(folder, target="price", task="regression")


@pytest.fixture
def ask(tmp_path, monkeypatch, capfd):
    """Run predict in a project on a path or a table; gives its predictions and its remarks."""

    def answer(project, given, *words, header=True):
        monkeypatch.chdir(project)
        if isinstance(given, pd.DataFrame):
            given.to_csv(tmp_path / "new.csv", index=False, header=header)
            given = tmp_path / "new.csv"
        capfd.readouterr()
        bakeoff("predict", given, "--variant", "trees", *words)
        out, remarks = capfd.readouterr()
        return pd.read_csv(io.StringIO(out), dtype=str) if out else None, remarks

    return answer


def fresh(rows=200):
    return flowers(rows, seed=1).drop(columns="kind")


def test_predictions_carry_the_id_and_stay_text(table_project, ask):
    given = fresh(3).assign(**{"=id": ["007", "=cmd()", "a,b"]})
    predictions, remarks = ask(table_project, given)
    classes = ["-1", "=1+1", 'a "rose", red']
    assert list(predictions) == ["'=id", "prediction", "confidence"] + [
        f"probability_{name}" for name in classes
    ]
    assert list(predictions["'=id"]) == ["007", "'=cmd()", "a,b"]
    assert remarks == ""
    predictions = ask(table_project, fresh())[0]
    assert set(predictions.prediction) == {"-1", "'=1+1", 'a "rose", red'}
    probabilities = predictions.iloc[:, 2:].astype(float)
    assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(probabilities.max(axis=1), predictions.confidence.astype(float))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.iloc[:, ::-1],
        lambda table: table.assign(extra="x"),
        lambda table: table.assign(**{"": ""}),
        lambda table: table.assign(soil=" " + table.soil.str.upper()),
        lambda table: table.rename(columns=str.title),
    ],
)
def test_the_same_rows_in_another_dress_get_the_same_predictions(table_project, ask, change):
    predictions, remarks = ask(table_project, change(fresh()))
    assert predictions.equals(ask(table_project, fresh())[0])
    assert remarks == ""


def test_every_format_and_type_gets_the_same_predictions(table_project, ask, tmp_path):
    whole = fresh(40).round().astype({"length": "int64", "width": "int64"})
    expected = ask(table_project, whole)[0]
    whole.to_parquet(tmp_path / "new.parquet")
    whole.to_excel(tmp_path / "new.xlsx", index=False)
    whole.to_csv(tmp_path / "new.tsv.gz", sep="\t", index=False, header=False)
    for name in ("new.parquet", "new.xlsx", "new.tsv.gz"):
        assert ask(table_project, tmp_path / name)[0].equals(expected)
    model = package.load(table_project, "trees")
    records = json.loads(whole.to_json(orient="records"))
    for given in (whole, whole.astype({"length": float}), whole.to_numpy(), records):
        assert np.array_equal(model.predict_proba(given), expected.iloc[:, 2:].astype("float32"))


def test_an_unseen_category_and_an_empty_cell_warn_once(table_project, ask, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 2_000)
    given = fresh(600)
    given.loc[::30, "soil"], given.loc[::30, "width"] = "peat", np.nan
    predictions, remarks = ask(table_project, given)
    assert len(predictions) == 600
    assert np.isfinite(predictions.iloc[:, 1:].astype(float)).all(axis=None)
    assert (remarks.count("'soil'"), remarks.count("'width'")) == (1, 1)


@pytest.mark.parametrize(
    ("width", "message"), [(fresh().width * 1000, "changed its unit"), (np.nan, "wholly empty")]
)
def test_a_broken_column_is_refused_unless_forced(table_project, ask, width, message):
    with pytest.raises(UserError, match=f"new.csv: Column 'width' .*{message}"):
        ask(table_project, fresh().assign(width=width))
    predictions, remarks = ask(table_project, fresh().assign(width=width), "--force")
    assert len(predictions) == 200
    assert message in remarks


def test_a_missing_column_and_an_empty_file_are_named(table_project, ask):
    with pytest.raises(UserError, match="Missing column 'width'"):
        ask(table_project, fresh().drop(columns="width"))
    with pytest.raises(UserError, match=r"new\.csv has no rows"):
        ask(table_project, fresh(0))


def test_a_tiny_last_batch_is_not_judged_alone(table_project, ask, monkeypatch):
    given = fresh(1206)
    given.loc[1200:, "width"] = np.nan
    monkeypatch.setattr(delimited, "BLOCK", len(given[:1200].to_csv(index=False)) - 2)
    assert len(ask(table_project, given)[0]) == 1206
    with pytest.raises(UserError, match="wholly empty"):
        ask(table_project, given[1200:])


def test_a_late_refusal_leaves_no_output(table_project, ask, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(delimited, "BLOCK", 2_000)
    given = fresh(600).astype(str)
    given.loc[599, "width"] = "wide"
    (tmp_path / "old.csv").write_text("earlier predictions")
    for words in (["--output", tmp_path / "out.csv"], ["--output", tmp_path / "old.csv"], []):
        with pytest.raises(ValueError, match="row 601, column 'width'"):
            ask(table_project, given, *words)
        assert capfd.readouterr().out == ""
    assert not (tmp_path / "out.csv").exists()
    assert (tmp_path / "old.csv").read_text() == "earlier predictions"


def test_output_goes_to_a_file_but_never_over_the_input(table_project, ask, tmp_path):
    assert ask(table_project, fresh(), "--output", tmp_path / "out.csv")[0] is None
    assert len(pd.read_csv(tmp_path / "out.csv")) == 200
    (tmp_path / "link.csv").symlink_to(tmp_path / "new.csv")
    with pytest.raises(UserError, match="is an input file"):
        ask(table_project, fresh(), "--output", tmp_path / "link.csv")
    with pytest.raises(UserError, match="would become training data"):
        ask(table_project, fresh(), "--output", "data/raw/answers.csv")


def test_labelled_rows_are_scored_and_seen_rows_pointed_out(table_project, ask):
    given = flowers(300, seed=2).replace(NAMES)
    given.loc[0, "kind"], given.loc[1, "kind"] = "tulip", ""
    predictions, remarks = ask(table_project, given)
    right = (predictions.prediction.str.lstrip("'") == given.kind)[2:].mean()
    assert f"accuracy {right:.4f} (95% interval " in remarks
    assert "on 298 labelled rows" in remarks
    assert "1 rows with labels that the model lacks ('tulip')" in remarks
    assert "has seen" not in remarks
    assert "has seen 480 of these rows" in ask(table_project, "data/raw/rows.csv")[1]


def test_drift_names_the_column_that_moved(table_project, ask):
    assert ask(table_project, fresh(20_000))[1] == ""
    remarks = ask(table_project, fresh().assign(length=fresh().length + 4))[1]
    assert remarks.startswith("drift in 'length'")
    assert "width" not in remarks


@pytest.mark.parametrize("project", ["picture_project", "headerless_project"])
def test_image_files_get_predictions_whatever_the_model_learned_from(
    project, request, ask, tmp_path
):
    images, labels = (part[400:] for part in digits())
    write_class_folders(tmp_path / "new", images * 15, labels)
    predictions, remarks = ask(request.getfixturevalue(project), tmp_path / "new")
    assert (predictions.file.str.split("/").str[-2] == predictions.prediction).mean() > 0.9
    assert f"on {len(labels)} labelled rows" in remarks
    one = ask(request.getfixturevalue(project), predictions.file[0])[0]
    assert one[["file", "prediction"]].equals(predictions[["file", "prediction"]][:1])


@pytest.mark.parametrize(("project", "white"), [("picture_project", 15), ("headerless_project", 1)])
@pytest.mark.parametrize(("header", "label_at"), [(1, 0), (1, None), (0, 64), (0, None)])
def test_pixel_tables_get_predictions_likewise(project, white, header, label_at, request, ask):
    images, labels = (part[400:] for part in digits())
    given = pd.DataFrame(images.reshape(-1, 64) * white).add_prefix("pixel")
    if label_at is not None:
        given.insert(label_at, "label", labels)
    predictions, remarks = ask(request.getfixturevalue(project), given, header=bool(header))
    assert (predictions.prediction.astype(int) == labels).mean() > 0.9
    assert ("accuracy" in remarks) == (label_at is not None)


def test_dark_digits_on_white_are_inverted(picture_project, ask, tmp_path):
    images, labels = (part[400:] for part in digits())
    clear_edge = (np.c_[images[:, 0], images[:, 7], images[:, :, 0], images[:, :, 7]] > 1).sum(
        1
    ) < 6
    scans = [Image.fromarray(255 - image * 15).resize((64, 64), 0) for image in images[clear_edge]]
    write_class_folders(tmp_path / "new", map(np.asarray, scans), labels[clear_edge])
    predictions, remarks = ask(picture_project, tmp_path / "new")
    assert (predictions.file.str.split("/").str[-2] == predictions.prediction).mean() > 0.8
    assert remarks.count("inverted") == 1


def test_photographs_are_never_inverted(picture_project, ask, tmp_path):
    photographs = np.random.default_rng(0).integers(60, 256, (5, 8, 8), np.uint8)
    write_class_folders(tmp_path / "new", photographs, ["0"] * 5)
    assert "inverted" not in ask(picture_project, tmp_path / "new")[1]


def test_input_of_the_wrong_kind_is_refused(table_project, picture_project, ask):
    with pytest.raises(UserError, match="holds images, but the model reads a table"):
        ask(table_project, picture_project / "data/raw/train")
    with pytest.raises(UserError, match="Expected 64 pixel columns"):
        ask(picture_project, fresh())
    with pytest.raises(UserError, match="from 0 to 1"):
        ask(picture_project, pd.DataFrame(digits()[0].reshape(-1, 64) / 16).add_prefix("p"))


def test_load_finds_a_model_by_any_of_its_names(table_project, tmp_path, monkeypatch):
    expected = package.load(table_project, "trees").predict(fresh())
    assert set(expected) == set(NAMES.values())
    copy = shutil.copytree(table_project / "models/trees", tmp_path / "copy")
    monkeypatch.chdir(table_project)
    for model in (package.load("trees"), package.load(variant="trees"), package.load(copy)):
        assert np.array_equal(model.predict(fresh()), expected)
    with pytest.raises(UserError, match="Did you mean 'trees'"):
        package.load("tree")
    with pytest.raises(UserError, match="has no champion"):
        package.load()
    with pytest.raises(UserError, match="neither a project"):
        package.load(tmp_path)


@pytest.mark.slow
def test_start_up_stays_light(table_project):
    script = """
import sys, bakeoff
assert "numpy" not in sys.modules
from bakeoff.cli.main import dispatch
dispatch(["predict", "data/raw/rows.csv", "--variant", "trees"])
assert not {"tensorflow", "keras", "mlflow", "sklearn", "great_expectations"} & set(sys.modules)
"""
    assert run(table_project, sys.executable, "-c", script).stdout.count("\n") == 601


def test_a_headerless_file_that_lacks_an_inner_column_is_refused(tmp_path, ask):
    (tmp_path / "project/data/raw").mkdir(parents=True)
    table = flowers()[["kind", "length", "width"]].assign(other=flowers(seed=1).length)
    table.to_csv(tmp_path / "project/data/raw/rows.csv", index=False, header=False)
    project = train_trees(tmp_path / "project", target=0, ignore=[3])
    for given in (table, table[["length", "width"]]):
        assert (ask(project, given, header=False)[0].prediction == table.kind).mean() > 0.9
    with pytest.raises(ValueError, match="the model's 2 columns, or all 4"):
        ask(project, table.drop(columns="kind"), header=False)


def test_one_row_of_a_frame_is_predicted(table_project):
    model, rows = package.load(table_project, "trees"), flowers(3)
    np.testing.assert_allclose(
        model.predict_proba(rows.iloc[2]), model.predict_proba(rows)[2:], atol=1e-6
    )


def test_none_is_a_category_whether_or_not_pandas_made_it_missing(tmp_path):
    (tmp_path / "data/raw").mkdir(parents=True)
    table = flowers(noise=5).replace({"clay": "None"})
    table.to_csv(tmp_path / "data/raw/rows.csv", index=False)
    model = package.load(train_trees(tmp_path, target="kind"), "trees")
    model.predict(table[table.soil == "None"])
    with pytest.warns(UserWarning, match="empty cells"):
        reread = model.predict_proba(pd.read_csv(tmp_path / "data/raw/rows.csv"))
    assert np.array_equal(reread, model.predict_proba(table))


def test_pixels_on_a_smaller_scale_are_refused(picture_project):
    with pytest.raises(ValueError, match="from 0 to 16, but the model's run from 0 to 255"):
        package.load(picture_project, "trees").predict(digits()[0][:50])


def test_unreadable_images_get_a_row_with_the_reason(picture_project, ask, tmp_path, monkeypatch):
    images, labels = digits()
    write_class_folders(folder := tmp_path / "new", images[400:430] * 15, labels[400:430])
    whole, _ = ask(picture_project, folder)
    assert whole.error.isna().all()
    broken = [0, 4, 5, 6, 7, 13, 29]
    for file in whole.file[broken]:
        (folder / file).write_text("<html>")
    monkeypatch.setattr(pictures, "BYTES", 4 * 64)
    found, remarks = ask(picture_project, folder)
    assert found.drop(broken).equals(whole.drop(broken))
    assert found.file.equals(whole.file)
    assert set(found.error[broken]) == {"it is a web page, not an image"}
    assert found.drop(columns=["file", "error"]).loc[broken].isna().all(axis=None)
    assert "7 of 30 image files cannot be read" in remarks
    assert "on 23 labelled rows" in remarks
    frame = package.Project(picture_project).predict(folder, "trees")
    assert frame.prediction.dropna().astype(str).tolist() == found.prediction.dropna().tolist()
    assert np.flatnonzero(frame.error != "").tolist() == broken
    with pytest.raises(UserError, match="cannot be read: it is a web page"):
        ask(picture_project, whole.file[0])


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
def test_an_older_classifier_scores_a_file_whatever_the_projects_task(stored, tmp_path, capfd):
    flowers(50, seed=1).to_csv(tmp_path / "new.csv", index=False)
    model = package.load(REPOSITORY / "tests/tracking" / stored / "artifacts")
    params = params_of({"model": "linear"}, metric="rmse")
    list(predict_files(model, find_source(tmp_path / "new.csv"), params, None, force=False))
    assert figure(capfd.readouterr().err, "accuracy") > 0.8


def figure(remarks, name):
    return float(re.search(f"(?m)^{name} ([-0-9.,]+)", remarks)[1].replace(",", ""))


def test_a_quantity_comes_with_its_interval_and_is_scored(price_project, ask, tmp_path):
    given = houses(300, seed=1)
    written, remarks = ask(price_project, given.assign(price=given.price.map("${:,}".format)))
    found = written.astype(float)
    assert list(found) == ["prediction", "low", "high"]
    for data in (given, tmp_path / "new.csv"):
        assert package.Project(price_project).predict(data, "trees").equals(found)
    errors = given.price - found.prediction
    expected = {
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": errors.abs().mean(),
        "R²": 1 - np.mean(errors**2) / np.var(given.price),
        "coverage": 100 * given.price.between(found.low, found.high).mean(),
    }
    assert {name: figure(remarks, name) for name in expected} == pytest.approx(expected, rel=1e-3)
    assert "has seen" not in remarks
    assert "has seen" in ask(price_project, houses())[1]


def test_a_faulty_target_costs_only_its_rows_score(price_project, ask):
    given = houses(50, seed=1).astype({"price": object})
    given.loc[:4, "price"] = ["POA", "POA", "inf", "", "n/a"]
    predictions, remarks = ask(price_project, given)
    assert predictions.prediction.count() == 50
    assert (
        "Not scored: 3 rows with a target that cannot be read as a number ('POA', 'inf')" in remarks
    )
    assert "on 45 labelled rows" in remarks
    assert "rmse" not in ask(price_project, given.assign(price=""))[1]
    assert "on 1 labelled row" in ask(price_project, given[-1:])[1]


def test_effects_and_drift_of_a_quantity(price_project, ask):
    given = houses(200, seed=1).drop(columns="price").assign(area=190)
    assert "drift in 'area'" in ask(price_project, given)[1]
    [row] = ask(price_project, given[:1], "--explain")[0].to_dict("records")
    assert list(row)[:4] == ["prediction", "low", "high", "reason_1"]
    assert row["reason_1"] == "area"
    assert float(row["reason_1_effect"]) == pytest.approx(2000 * (190 - 120), rel=0.3)


def test_no_rows_give_no_quantities(price_project, ask):
    empty = package.Project(price_project).predict(houses(0), "trees", explain=True)
    assert (len(empty), list(empty)[:3]) == (0, ["prediction", "low", "high"])
    with pytest.raises(UserError, match="has no rows"):
        ask(price_project, houses(0))


def test_an_unreadable_image_has_no_quantity(tmp_path, ask):
    images, labels = digits()
    write_class_folders(tmp_path / "data/raw/train", images[:150] * 15, labels[:150] + 0.5)
    train_trees(tmp_path, train="train", task="regression")
    write_class_folders(tmp_path / "new", images[150:160] * 15, [*labels[150:159] + 0.5, "other"])
    (tmp_path / "new/0.5/lost.png").write_text("no image")
    predictions, remarks = ask(tmp_path, tmp_path / "new")
    assert list(predictions) == ["file", "prediction", "low", "high", "error"]
    assert predictions.count().tolist() == [11, 10, 10, 10, 1]
    assert "Not scored: 1 rows" in remarks
    assert "on 9 labelled rows" in remarks
