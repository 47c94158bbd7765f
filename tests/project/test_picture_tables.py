"""Tables with a column of image files' paths."""

import base64
import io
import shutil
from contextlib import chdir
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from PIL import Image

import bakeoff
from bakeoff.config.errors import UserError
from bakeoff.data.dataset import load_dataset, save_dataset
from bakeoff.data.reread import reread
from bakeoff.data.validation.contract import load_contract
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.params import load_params
from bakeoff.serving.cells import hash_texts
from bakeoff.serving.fingerprints import fingerprints
from bakeoff.serving.loading import load_model
from bakeoff.tracking.packaging import save_model
from tests.data.samples import inspected, values_of
from tests.driving import edit_params
from tests.invoking import bakeoff as command
from tests.invoking import train_trees
from tests.projects import run
from tests.tracking.posting import post, probabilities

KINDS = ("red", "green")


def photo(seed):
    """Smooth blotches, tinted by the class."""
    blotches = np.random.default_rng(seed).integers(150, size=(5, 5, 3), dtype=np.uint8)
    blotches[..., seed % 2] += 100
    return Image.fromarray(blotches).resize((48, 40), Image.Resampling.BICUBIC)


def write_set(table, folder, cell="images/{}.png", seeds=range(60), first=None, **columns):
    """The files are numbered by their seeds, or from `first`."""
    numbers = seeds if first is None else range(first, first + len(seeds))
    for path in (Path(table).parent, Path(folder)):
        path.mkdir(parents=True, exist_ok=True)
    for number, seed in zip(numbers, seeds, strict=True):
        photo(seed).save(Path(folder, f"{number}.png"))
    kinds = [KINDS[seed % 2] for seed in seeds]
    rows = pd.DataFrame({"photo": map(cell.format, numbers), **columns, "kind": kinds})
    rows.to_csv(table, index=False)
    return rows


def pictures_of(dataset):
    return values_of(dataset.schema, dataset.rows, "photo")


def shows(levels, seeds):
    return [level.open().tobytes() for level in levels] == [photo(s).tobytes() for s in seeds]


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def _no_dvc(monkeypatch):
    monkeypatch.setattr("bakeoff.project.creation.writing.dvc.add", lambda *_: None)
    monkeypatch.setattr("bakeoff.project.creation.writing._commit", lambda *_: None)


def in_project():
    """The data set of the project, once the user's own files are gone."""
    shutil.rmtree("own")
    with chdir("project"):
        save_dataset(inspect_data(load_params().data, load_contract()).dataset)
    return load_dataset(Path("project/data/validated"))


@pytest.mark.usefixtures("_no_dvc")
@pytest.mark.parametrize(
    ("folder", "cell", "data"),
    [
        ("own/set/images", "images/{}.png", "own/set"),
        ("own/set/images", "images\\{}.png", None),
        ("own/set/images", "own/set/images/{}.png", None),
        ("own/set/images", "C:\\Users\\ann\\images\\{}.png", None),
        ("own/set", "{}.png", None),
        ("own/set/train/train", "{}", None),
        ("own/images", "../images/{}.png", None),
        ("own/images", "{}", None),
        ("own/far/away", "CWD/own/far/away/{}.png", None),
    ],
)
def test_init_copies_the_images_so_that_the_cells_still_name_them(folder, cell, data):
    write_set("own/set/labels.csv", folder, cell.replace("CWD", str(Path.cwd())))
    bakeoff.init("project", data or "own/set/labels.csv", "kind")
    dataset = in_project()
    assert dataset.schema.columns == {"photo": "image"}
    assert (dataset.schema.id, dataset.schema.group, dataset.files) == (None, None, ["labels.csv"])
    assert all(level.source.startswith("data/raw/") for level in pictures_of(dataset))
    with chdir("project"):
        assert shows(pictures_of(dataset), range(60))


@pytest.mark.usefixtures("_no_dvc")
def test_a_test_table_and_a_new_batch_get_their_own_images_though_the_names_repeat():
    write_set("own/train.csv", "own/train_images", "{}")
    write_set("own/test.csv", "own/test_images", "{}", range(60, 90), first=0)
    bakeoff.init("project", "own/train.csv", "kind", test="own/test.csv")
    batch = "project/data/raw/train/week2"
    write_set(f"{batch}.csv", batch, "{}", range(90, 100), first=0)
    dataset = in_project()
    assert dataset.supplied_test.sum() == 30
    with chdir("project"):
        assert shows(pictures_of(dataset), [*range(60), *range(90, 100), *range(60, 90)])


def test_names_that_fit_two_folders_are_refused():
    write_set("raw/labels.csv", "raw/a", "{}.png")
    write_set("raw/labels.csv", "raw/b", "{}.png")
    with pytest.raises(UserError, match="files of these names are in 'raw/a', 'raw/b'"):
        inspected()


def test_a_cell_cannot_reach_outside_the_data_folder():
    rows = write_set("raw/labels.csv", "raw/images")
    photo(99).save("outside.png")
    rows.loc[7, "photo"] = "../outside.png"
    rows.to_csv("raw/labels.csv", index=False)
    with pytest.raises(UserError, match=r"'\.\./outside\.png' lies outside `data\.folder`"):
        inspected()


def test_names_of_absent_images_are_no_feature():
    write_set("raw/labels.csv", "raw/images", size=np.arange(60) % 7 / 2)
    shutil.rmtree("raw/images")
    inspection = inspected()
    assert inspection.dataset.schema.columns == {"size": "number"}
    assert "none of them was found" in inspection.left_out["photo"]


def test_stray_files_lose_their_rows_and_more_are_all_listed():
    rows = write_set("raw/labels.csv", "raw/images")
    rows.loc[0, "photo"] = ""
    rows.to_csv("raw/labels.csv", index=False)
    Path("raw/images/3.png").unlink()
    Path("raw/images/4.png").write_text("<html>")
    inspection = inspected()
    assert list(inspection.unreadable) == ["images/3.png", "images/4.png"]
    missing, *others = pictures_of(inspection.dataset)
    assert missing == ""
    assert shows(others, [1, 2, *range(5, 60)])
    assert inspection.dataset.file_row[:4].tolist() == [2, 3, 4, 7]
    for number in (10, 59):
        Path(f"raw/images/{number}.png").unlink()
    with pytest.raises(UserError, match=r"(?s)/3\.png.*/4\.png.*/10\.png.*/59\.png.*4 of 59"):
        inspected()


@pytest.mark.slow
def test_derived_columns_keep_to_their_rows_beside_a_stray_file():
    write_set("raw/labels.csv", "raw/images", site=[f"north-{n % 7}" for n in range(60)])
    Path("raw/images/0.png").unlink()
    Path("custom").mkdir()
    code = Path("custom/extra.py")
    code.write_text("def plot(t):\n    return t.assign(plot=t['site'].str[-1].astype(float))")
    dataset = inspected(features="extra.plot").dataset
    assert values_of(dataset.schema, dataset.rows, "plot") == [n % 7 for n in range(1, 60)]
    code.write_text("def plot(t):\n    return t.assign(plot=t['photo'].str.len())")
    with pytest.raises(UserError, match="it holds images"):
        inspected(features="extra.plot")


def test_copies_in_another_format_are_one_row_and_resized_ones_one_unit():
    rows = write_set("raw/labels.csv", "raw/images", seeds=range(120))
    copies = ["0.bmp", *(f"{seed}.jpg" for seed in range(1, 12))]
    photo(0).save("raw/images/0.bmp")
    for seed in range(1, 12):
        photo(seed).resize((96, 80)).save(f"raw/images/{seed}.jpg", quality=80)
    rows[:12].assign(photo=copies).to_csv("raw/more.csv", index=False)
    dataset = inspected().dataset
    for keys in (dataset.identities, dataset.split_keys):
        assert (keys[:12] == keys[120:]).tolist() == [True] + [False] * 11
    assert (dataset.units[:12] == dataset.units[120:]).all()
    assert len(set(dataset.units)) == 120


def test_rows_that_show_one_image_under_other_captions_are_one_unit():
    words = np.random.default_rng(0).choice(["the", "leaf", "of", "a", "wet", "tall"], (132, 12))
    rows = write_set("raw/labels.csv", "raw/images", seeds=range(120))
    rows = pd.concat([rows, rows[:12]]).assign(caption=list(map(" ".join, words)))
    rows.to_csv("raw/labels.csv", index=False)
    dataset = inspected().dataset
    assert dataset.schema.columns == {"photo": "image", "caption": "text"}
    assert (dataset.units[:12] == dataset.units[120:]).all()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Projects that read the image alone, and the image and a number."""
    folders = {}
    for name, columns in {"alone": {}, "beside": {"size": np.arange(120) % 7 / 2}}.items():
        raw = tmp_path_factory.mktemp(name) / "project/data/raw"
        write_set(raw / "labels.csv", raw / "images", seeds=range(120), **columns)
        folders[name] = train_trees(raw.parents[1], train="*.csv", target="kind")
    return folders


@pytest.mark.slow
def test_predict_finds_files_from_the_tables_folder_and_marks_those_it_cannot_read(trained, capfd):
    rows = write_set("new/rows.csv", "new/images", seeds=range(200, 210), size=1.5)
    Path("new/images/203.png").unlink()
    table = Path("new/rows.csv").absolute()
    with chdir(trained["beside"]):
        command("predict", table, "--variant", "trees", "--explain")
    printed, said = capfd.readouterr()
    output = pd.read_csv(io.StringIO(printed))
    assert output.photo.tolist() == rows.photo.tolist()
    assert output.error.notna().tolist() == output.prediction.isna().tolist()
    assert "no such file" in output.error[3]
    output = output.drop(3)
    assert output.prediction.tolist() == rows.kind.drop(3).tolist()
    assert set(zip(output.reason_1, output.reason_1_value, strict=True)) == {("photo", "an image")}
    assert "1 of 10 rows have an image that cannot be read" in said
    assert "on 9 labelled rows" in said


def test_a_model_of_images_alone_takes_a_folder_a_file_or_a_list(trained):
    rows = write_set("new/rows.csv", "new/images", seeds=range(200, 204))
    project, model = bakeoff.Project(trained["alone"]), bakeoff.load(trained["alone"], "trees")
    output = project.predict("new/images", "trees")
    assert output.file.tolist() == ("new/" + rows.photo).tolist()
    assert output.prediction.tolist() == rows.kind.tolist()
    assert project.predict("new/images/201.png", "trees").prediction.tolist() == ["green"]
    assert model.predict([photo(200), "new/images/201.png"]).tolist() == list(KINDS)
    assert model.predict(photo(201)).tolist() == ["green"]
    Path("new/images/201.png").write_bytes(b"")
    with pytest.raises(UserError, match=r"201\.png cannot be read: the file is empty"):
        project.predict("new/images/201.png", "trees")


def test_python_takes_paths_and_a_server_only_content(trained):
    photo(200).save(path := Path("a.png").absolute())
    encoded = base64.b64encode(path.read_bytes()).decode()
    contents = [encoded, f"data:image/png;base64,{encoded}"]
    cells = [*contents, path, str(path), "a.png", path.read_bytes(), photo(200)]
    model = load_model(trained["beside"] / "models/trees")
    expected, *others = model.predict_proba(pd.DataFrame({"photo": cells, "size": 1.5}))
    assert (expected == others).all()
    for data in ({"photo": photo(200), "size": 1.5}, {"photo": [photo(200)], "size": [1.5]}):
        assert (model.predict_proba(data) == expected).all()
    with pytest.raises(ValueError, match=r"(?s)row 1.*b\.png: there is no such file.*row 3"):
        model.predict(pd.DataFrame({"photo": ["b.png", "a.png", "c.png"], "size": 1.5}))

    for name in trained:
        save_model(trained[name] / "models/trees", Path(name))
    assert "pillow" in Path("beside/requirements.txt").read_text()
    beside, alone = (mlflow.pyfunc.load_model(name) for name in ("beside", "alone"))
    table = pd.DataFrame({"photo": contents, "size": 1.5})
    for body in ({"dataframe_records": table.to_dict("records")}, table.to_csv(index=False)):
        np.testing.assert_allclose(probabilities(post(beside, body)), [expected] * 2, rtol=1e-6)
    assert post(alone, {"inputs": contents}).prediction.tolist() == ["red"] * 2
    for ask in (
        lambda: post(beside, {"dataframe_records": [{"photo": str(path), "size": 1.5}]}),
        lambda: post(alone, {"inputs": ["a.png"]}),
        lambda: beside.predict(pd.DataFrame({"photo": [path], "size": 1.5})),
    ):
        with pytest.raises(MlflowException, match="A path or URL is not opened"):
            ask()


def test_the_gate_rereads_images_and_knows_resized_ones(trained):
    with chdir(trained["beside"]):
        dataset, model = load_dataset(), load_model(Path("models/trees").absolute())
        wanted = np.array([90, 3, 41])
        rows, *_ = reread(load_params().data, dataset, model.schema, wanted, model)
        assert shows(values_of(model.schema, rows, "photo"), wanted.tolist())
    expected = fingerprints(dataset.schema, dataset.rows)[wanted]
    assert (fingerprints(model.schema, rows) == expected).all()
    none = np.zeros(120, np.uint64)
    labels = hash_texts(dataset.schema.classes)[dataset.labels]
    seen = np.flatnonzero(model.has_seen(dataset.rows, labels, none, none))[:40].tolist()
    photos = [photo(seed).resize((96, 80)) for seed in [*seen, *range(200, 240)]]
    known = model.recognises(model.parse([{"photo": each, "size": 9.0} for each in photos]))
    assert known[:40].mean() > 0.9
    assert known[40:].mean() < 0.2


def test_darker_images_are_drift(trained, capfd):
    Path("dark").mkdir()
    for seed in range(200, 260):
        photo(seed).point(lambda value: value // 2).save(f"dark/{seed}.png")
    bakeoff.Project(trained["alone"]).predict("dark", "trees")
    assert "drift in 'brightness of photo'" in capfd.readouterr().err


@pytest.mark.slow
def test_from_init_to_a_champion_with_pictures_in_the_report():
    write_set("own/labels.csv", "own/images", seeds=range(150), size=np.arange(150) % 7 / 2)
    project = bakeoff.init("project", "own/labels.csv", "kind")
    edit_params(project.folder, variants={name: {"model": name} for name in ("linear", "boosted")})
    run(project.folder, "dvc", "repro")
    project.promote()
    rows = write_set("new/rows.csv", "new/images", seeds=range(200, 210), size=1.5)
    assert project.predict("new/rows.csv").prediction.tolist() == rows.kind.tolist()
    assert "data:image/jpeg" in Path("project/reports/index.html").read_text()
    assert "data:image/jpeg" not in Path("project/reports/shareable.html").read_text()
