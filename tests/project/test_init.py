import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bakeoff as package
from bakeoff.config.errors import UserError
from bakeoff.config.sections import DataParams, read_yaml
from bakeoff.data.reading import delimited
from bakeoff.data.reading.source import find_source
from bakeoff.data.validation.contract import load_contract
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.params import load_params
from bakeoff.project.creation import choices, writing
from bakeoff.project.creation.survey import pixel_shape
from bakeoff.project.creation.task import _count_labels
from bakeoff.project.pins import requirements
from bakeoff.workspace import dvc
from bakeoff.workspace.installation import source_from
from tests.backbones import write_photographs
from tests.invoking import TREES, bakeoff, digits, write_class_folders
from tests.projects import REPOSITORY, flowers, houses, run, write_params
from tests.workloads import dataset_of

AWKWARD = ["${oops}", "a: b # c", "2020", "null", "[x], {y}", 'it\'s "é"']


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Make the project `made`, without the second that git and DVC take; gives its params."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(writing, "run_program", lambda *command: None)
    monkeypatch.setattr(dvc, "add", lambda *paths: None)

    def make(data, *words):
        if isinstance(data, pd.DataFrame):
            data.to_csv("rows.csv", index=False)
            data = "rows.csv"
        bakeoff("init", "made", "--data", data, *words)
        monkeypatch.chdir("made")
        params = load_params()
        assert inspect_data(params.data, load_contract()).left_out == {}
        return params

    return make


@pytest.mark.slow
def test_a_project_goes_from_a_file_to_predictions_and_takes_a_new_batch(tmp_path):
    def table(seed):
        rows = flowers(300, seed).rename(columns={"kind": "${kind}", "soil": "so: il"})
        return rows.assign(**{"${row} id": np.arange(300) + 300 * seed})

    table(0).to_csv(tmp_path / "week 1.csv", index=False)
    nobody = [
        f"-uGIT_{role}_{key}" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    ]
    nobody += [f"GIT_CONFIG_GLOBAL={os.devnull}", "GIT_CONFIG_NOSYSTEM=1"]
    words = ["bakeoff", "init", "p", "--data", "week 1.csv", "--target", "${kind}"]
    assert run(tmp_path, "env", *nobody, *words).stdout.startswith("  cd p\n  dvc repro\n")
    project = tmp_path / "p"
    assert run(project, "git", "status", "--porcelain").stdout == ""
    assert "week 1.csv" not in run(project, "git", "ls-files").stdout
    assert "analytics = false" in (project / ".dvc/config").read_text()

    given = read_yaml(project / "params.yaml")
    write_params(project, **given | {"variants": {"trees": TREES}, "threads": 1})
    table(1).to_parquet(project / "data/raw/week 2.parquet")
    assert "600 rows" in run(project, "dvc", "repro").stderr
    assert read_yaml(project / "data/raw.dvc")["outs"][0]["nfiles"] == 2
    table(2).to_csv(tmp_path / "new.csv", index=False)
    answered = run(project, "bakeoff", "predict", "../new.csv", "--variant", "trees")
    assert answered.stdout.startswith("${row} id,prediction,confidence,probability_aster,")
    assert "accuracy 0.9" in answered.stderr


def test_a_small_table_gets_folds_and_the_tuned_models(init):
    params = init(flowers().assign(id=range(600)), "--target", "KIND", "--id", "false")
    assert (params.data.target, params.data.ignore, params.data.image) == ("kind", ["id"], None)
    assert (params.split.folds, params.metric) == (5, "accuracy")
    assert list(params.variants) == ["linear", "forest", "boosted", "tabular", "blend"]
    assert "# a counter or running id" in Path("params.yaml").read_text()
    assert not list(Path().rglob("__pycache__"))


@pytest.mark.parametrize(
    ("minority", "metric"),
    [(6000, "roc_auc"), (5200, "average_precision"), (300, "balanced_accuracy")],
)
@pytest.mark.slow
def test_the_metric_suits_the_balance(init, minority, metric):
    params = init(flowers(24_000).assign(label=np.arange(24_000) < minority))
    assert (params.data.target, params.metric, params.data.positive) == ("label", metric, "True")


def test_the_positive_class_may_be_given(init):
    table = flowers().assign(label=np.where(np.arange(600) % 3, "stays", "leaves"))
    assert init(table, "--positive", "Stays").data.positive == "stays"


@pytest.mark.parametrize(
    ("rows", "rate", "folds"),
    [(30_000, 0.5, 3), (48_000, 0.014, 3), (120_000, 0.014, 3), (120_000, 0.2, 1)],
)
def test_folds_where_they_are_affordable_or_the_rarest_class_needs_them(rows, rate, folds):
    dataset = dataset_of(pd.DataFrame({"x": np.zeros(rows)}), np.arange(rows) < rate * rows)
    assert choices.choose_splits(dataset)[0].get("folds", 1) == folds


def test_very_many_classes_get_no_trees_and_one_split():
    dataset = dataset_of(pd.DataFrame({"x": np.zeros(9000)}), np.arange(9000) % 1500)
    assert not {"boosted", "forest"} & choices.choose_variants(dataset).keys()
    assert "folds" not in choices.choose_splits(dataset)[0]


def test_awkward_names_survive(init):
    table = flowers().assign(**dict.fromkeys(AWKWARD, range(600)))
    params = init(table.rename(columns={"kind": "yes: *no"}), "--target", "yes: *no")
    assert (params.data.target, params.data.ignore) == ("yes: *no", AWKWARD)


@pytest.mark.parametrize(
    ("words", "ignored"),
    [([], ["Unnamed: 2", "Unnamed: 3"]), (["--keep", "Unnamed: 3"], ["Unnamed: 2"])],
)
def test_nameless_columns_with_hardly_any_values_are_left_out(init, capsys, words, ignored):
    row = np.arange(600)
    sizes = np.random.default_rng(0).normal(size=(2, 600))
    table = pd.DataFrame({"kind": np.where(row % 3, "ham", "spam"), "size": sizes[0]})
    table["spilled"] = np.where(row % 50, "", np.where(row % 100, "ok", "see you"))
    table["further"] = np.where(row % 100, "", "later")
    table["full"], table["rare"] = sizes[1], np.where(row % 70, np.nan, sizes[1])
    params = init(table.set_axis(["kind", "size", "", "", "", "rare"], axis=1), *words)
    assert (params.data.target, params.data.ignore) == ("kind", ignored)
    assert {"size", "Unnamed: 4", "rare"} <= load_contract().columns.keys()
    assert "Left out 'Unnamed: 2': no name, and hardly any values." in capsys.readouterr().err


def test_photographs_are_not_described_by_their_small_copies(init, capsys):
    init(write_photographs(Path("photos"), range(10)))
    assert "30 photographs. The classes are" in capsys.readouterr().err
    assert "`pretrained` reads the originals" in Path("params.yaml").read_text()


def test_headerless_pixels_are_recognised(init):
    optdigits = REPOSITORY / "examples/optdigits/data"
    params = init(optdigits / "optdigits-train.csv.gz", "--test", optdigits / "test")
    assert (params.data.target, params.data.image) == (64, [8, 8, 1])
    assert list(params.variants) == ["linear", "cnn"]
    assert Path("data/raw/test/optdigits-test.csv.gz").is_file()


@pytest.mark.parametrize("columns", [16, 36, 64, 108])
def test_an_integer_table_is_no_image(columns):
    random = np.random.default_rng(columns)
    noise = random.integers(16, size=(500, columns))
    spectra = (128 + 3 * random.normal(size=(500, columns)).cumsum(axis=1)).round().clip(0, 255)
    for values in (noise, spectra, noise + random.integers(99, size=(500, 1))):
        assert pixel_shape(pd.DataFrame(values), named_as_pixels=False) is None


def test_class_folders_are_copied_and_sized(init, tmp_path):
    write_class_folders(tmp_path / "pictures", *(part[:60] for part in digits()))
    (tmp_path / "pictures/.DS_Store").touch()
    assert init("pictures").data.image == [8, 8, 1]
    assert len(list(Path("data/raw/train").glob("*/*.png"))) == 60


def test_files_of_one_name_are_all_copied(init, tmp_path):
    for seed in range(2):
        (tmp_path / f"week{seed}").mkdir()
        flowers(100, seed).to_csv(tmp_path / f"week{seed}/rows.csv", index=False)
    assert len(inspect_data(init("week*/rows.csv", "--target", "kind").data).dataset.rows) == 200


def test_too_few_groups_for_the_gate_are_pointed_out(init, capsys):
    table = flowers().assign(farm=np.arange(600) // 50, day=np.arange(600))
    params = init(table, "--target", "kind", "--group", "farm", "--time", "day")
    assert (params.data.group, params.data.time) == ("farm", "day")
    assert "gate.margin" in capsys.readouterr().err


def test_doubtful_classes_have_a_way_out(init):
    table = flowers().replace({"rose": "NA"})
    with pytest.raises(UserError, match=r"(?s)data\.classes.*give data\.KEY as --KEY"):
        init(table, "--target", "kind")
    assert "NA" in init(table, "--target", "kind", "--classes", "aster", "iris", "NA").data.classes


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        (flowers(), [], r"(?s)--target.*'soil': 3 values\n  'kind': 3 values"),
        (flowers(), ["--target", "knd"], "Did you mean 'kind'"),
        (flowers().assign(label="a"), [], "only the class 'a'"),
        (flowers().replace({"rose": ""}), ["--target", "kind"], "row 2.*label is missing"),
        (flowers(5), ["--target", "kind"], "Too few rows"),
    ],
)
def test_a_mistake_leaves_nothing_behind(init, table, words, message):
    with pytest.raises(UserError, match=message):
        init(table, *words)
    assert not Path("made").exists()


def test_a_folder_that_a_stage_would_replace_is_refused(init):
    Path("made/data/split").mkdir(parents=True)
    with pytest.raises(UserError, match="already has 'data/split'"):
        init(flowers(), "--target", "kind")


def test_nothing_is_overwritten_and_a_late_failure_is_undone(init, monkeypatch):
    Path("made/data").mkdir(parents=True)
    Path("made/dvc.yaml").write_text("mine")
    with pytest.raises(UserError, match=r"already has 'dvc\.yaml'"):
        init(flowers(), "--target", "kind")
    Path("made/dvc.yaml").rename("made/data/mine")

    def fail(*command):
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, "run_program", fail)
    with pytest.raises(OSError, match="No space"):
        init(flowers(), "--target", "kind")
    assert sorted(Path("made").rglob("*")) == [Path("made/data"), Path("made/data/mine")]
    assert Path("made/data/mine").read_text() == "mine"


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "lines"),
    [
        ({"url": "https://me:key@a.invalid/b", **GIT}, ["bakeoff @ git+https://a.invalid/b@abc"]),
        ({"url": "ssh://git@a.invalid/b", **GIT}, ["bakeoff @ git+ssh://git@a.invalid/b@abc"]),
        ({"url": "https://key@a.invalid/b.whl?key=1"}, ["bakeoff @ https://a.invalid/b.whl"]),
        ({"url": "file:///src/bakeoff"}, ["bakeoff @ file:///src/bakeoff"]),
        ({}, []),
    ],
)
def test_requirements_name_the_real_source_and_no_secret(origin, lines):
    written = requirements(source_from(origin)).splitlines()
    assert [line for line in written if line[0] != "#"] == [*lines, "--constraint constraints.txt"]


def write_splits(*names):
    images, labels = digits()
    for at, name in enumerate(names):
        own = slice(60 * at, 60 * at + 60)
        write_class_folders(Path("root", name), images[own] * 15, labels[own])


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (("Train", "VALID", "Test"), ["train", "validation", "test"]),
        (("training/training", "testing"), ["train", "test"]),
        (("train", "dev", "extra"), ["train", "validation"]),
    ],
)
def test_a_root_of_split_folders_gives_each_its_part(init, names, keys):
    write_splits(*names)
    params = init("root")
    assert params.data.paths == {key: key for key in keys}
    assert (params.split.folds == 1) == ("validation" in keys)
    assert [len(list(Path("data/raw", key).glob("*/*.png"))) for key in keys] == [60] * len(keys)


@pytest.mark.parametrize("inner", ["", "unknown"])
def test_unlabelled_test_images_and_a_stray_file_are_left_out_with_a_note(init, capfd, inner):
    write_splits("train", "val")
    Path("root/test", inner).mkdir(parents=True)
    Path("root/train/0/0.png").copy(Path("root/test", inner, "1.png"))
    Path("root/val/1/lost.jpg").touch()
    assert init("root").data.test is None
    remarks = capfd.readouterr().err
    assert "Left out root/test: its images are not in class folders" in remarks
    assert "root/val/1/lost.jpg (the file is empty)" in remarks


def test_train_may_be_a_class_and_two_validation_folders_are_in_doubt(init):
    write_splits("train", "val", "dev")
    with pytest.raises(UserError, match="could each be the validation rows"):
        init("root")
    images, labels = digits(2)
    write_class_folders(Path("toys"), images[:60] * 15, np.array(["car", "train"])[labels[:60]])
    assert init("toys").data.paths == {"train": "train"}


def test_a_table_takes_a_validation_file(init):
    flowers(80, seed=1).to_csv("held.csv", index=False)
    params = init(flowers(), "--target", "kind", "--validation", "held.csv")
    assert inspect_data(params.data).dataset.supplied_validation.sum() == 80
    assert params.split.folds == 1


@pytest.mark.parametrize(
    ("spell", "is_doubtful"),
    [
        (str, True),
        ("${:,}".format, False),
        (lambda price: f"{price:,.1f}".translate(str.maketrans(",.", ".,")), False),
    ],
)
def test_prices_make_a_regression_project(init, capfd, spell, is_doubtful):
    table = houses()
    params = init(table.assign(price=table.price.map(spell)), "--target", "price")
    assert (params.data.task, params.metric) == ("regression", "rmse")
    remarks = capfd.readouterr().err
    assert f"'price' is a quantity, from {table.price.min():,} to {table.price.max():,}" in remarks
    assert ("--task classification" in remarks) == is_doubtful
    text = Path("params.yaml").read_text()
    assert "  task: regression" in text
    assert "class" not in text


def test_ratings_stay_classes_unless_the_task_is_given(init, capfd, tmp_path):
    table = houses().assign(price=np.arange(400) % 5 + 1)
    assert init(table, "--target", "price").data.task is None
    assert "`--task regression` treats them as a quantity" in capfd.readouterr().err
    project = package.init(tmp_path / "other", table, "price", task="regression")
    assert load_params(project.folder / "params.yaml").metric == "rmse"
    assert "--task" not in capfd.readouterr().err


def test_ages_are_classes_if_the_task_or_their_type_says_so(init, tmp_path):
    table = houses().assign(price=np.arange(400) % 40 + 18)
    assert init(table, "--target", "price", "--task", "classification").metric == "accuracy"
    project = package.init(tmp_path / "other", table.astype({"price": "category"}), "price")
    assert load_params(project.folder / "params.yaml").metric == "accuracy"


@pytest.mark.parametrize(
    ("target", "task"),
    [(np.arange(1200) // 12, None), (np.arange(-1000, 200).clip(0), "regression")],
)
def test_a_sorted_file_is_judged_by_all_of_its_rows(init, monkeypatch, target, task):
    monkeypatch.setattr(delimited, "BLOCK", 3000)
    assert init(houses(1200).assign(y=target), "--target", "y").data.task == task


def test_a_wide_file_is_not_read_to_its_end_to_find_the_task(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 3000)  # Few rows a batch, as in a wide table.
    path = tmp_path / "rows.csv"
    houses(3000).assign(y=np.arange(3000) % 3).to_csv(path, index=False)
    data = DataParams(folder=".", train=str(path), target="y")
    counts = _count_labels(data, find_source(data.train))
    assert set(counts) == {"0", "1", "2"}
    assert 1000 <= counts.total() < 1500


@pytest.mark.parametrize(
    ("cell", "message"), [("POA", "expected a number, found 'POA'"), ("n/a", "the target is miss")]
)
def test_a_stray_word_among_prices_is_named(init, cell, message):
    table = houses().astype({"price": object})
    table.loc[[5, 9], "price"] = cell
    with pytest.raises(UserError, match=f"(?s)row 7, column 'price': {message}.*--task class"):
        init(table, "--target", "price")


def test_a_rare_rating_names_the_other_task(init):
    with pytest.raises(UserError, match=r"(?s)class '9'.*--task regression"):
        init(houses().assign(price=[9, *[3, 4, 5] * 133]), "--target", "price")


def test_a_quantity_named_y_needs_no_target(init):
    assert init(houses().rename(columns={"price": "y"}), "--task", "regression").data.target == "y"


@pytest.mark.parametrize("task", [None, "regression"])
def test_folders_named_by_numbers_are_classes_unless_the_task_is_given(init, task):
    write_class_folders(Path("faces"), digits()[0][:150] * 15, np.arange(150) % 25 + 18)
    assert init("faces", *["--task", task] * bool(task)).data.task == task
