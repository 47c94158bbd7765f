import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.files import read_json
from tests.data.samples import digits, inspected, pixel_table, validated, with_cell, write
from tests.projects import REPOSITORY, flowers, run, write_params

TABLE = flowers(60)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE[:0], "rows.csv has no rows"),
        (TABLE.assign(kind="rose"), "column 'kind': expected at least two classes.*'rose'"),
        (with_cell(TABLE, 5, "width", "inf"), "row 7, column 'width': expected a finite number"),
        (with_cell(TABLE, 5, "width", "-1e40"), "row 7, column 'width': expected a finite number"),
        (with_cell(TABLE, 5, "width", "wide"), "row 7, column 'width': expected a number"),
        (with_cell(TABLE, 5, "kind", " "), "row 7, column 'kind': the label is missing"),
        (
            with_cell(TABLE, 5, "kind", "Rose"),
            "row 7, column 'kind': are the labels 'Rose', 'rose'",
        ),
        (TABLE.rename(columns={"kind": "kinds"}), "no column 'kind'. Did you mean 'kinds'"),
        (TABLE[["kind"]], "no column to learn from"),
    ],
)
def test_bad_data_stops_with_its_place(table, message):
    write(table)
    with pytest.raises(ValueError, match=message) as caught:
        validated()
    assert caught.value.is_user_mistake
    assert not Path("data/validated").exists()


@pytest.mark.parametrize("value", [300, -1, 0.5, ""])
def test_a_bad_pixel_is_named(value):
    write(with_cell(pixel_table(*digits()), 8, "pixel3", value))
    with pytest.raises(UserError, match=r"rows.csv, row 10, column 'pixel3': expected a pixel"):
        validated(target="label", image=[4, 4, 1])


def test_pixel_columns_must_fill_the_image():
    write(pixel_table(*digits()))
    with pytest.raises(UserError, match="need 25 pixel columns, found 16"):
        validated(target="label", image=[5, 5, 1])


def test_a_class_needs_training_rows():
    write(TABLE[TABLE.kind != "rose"])
    write(TABLE[TABLE.kind == "rose"], "test.csv")
    with pytest.raises(UserError, match=r"test.csv, row 2.*'rose' has no training rows"):
        validated("rows.csv", test="test.csv")
    with pytest.raises(UserError, match=r"in both `data.train` and `data.test`"):
        validated("*.csv", test="test.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_classes_that_look_like_missing_values_need_listing(name):
    classes = ["NA", "None", "nan", "01", "1"]
    write(TABLE.assign(kind=classes * 12), name)
    with pytest.raises(UserError, match=r"labels 'NA', 'nan' mean missing\?.*data.classes"):
        validated(name)
    dataset = validated(name, classes=classes)
    assert dataset.schema.classes == classes
    assert dataset.labels.tolist() == [0, 1, 2, 3, 4] * 12


@pytest.mark.parametrize(
    "classes",
    [
        [str(number) for number in range(1, 27)],
        ["-2", "-1", "1"],
        ["-1.0", "1.0"],
        ["10", "20", "30"],
        ["<=50K", ">50K", "C#", "C++"],
        ["a2", "a10"],
    ],
)
def test_classes_stay_as_written_in_natural_order(classes):
    written = np.resize(classes[::-1], 60)
    write(TABLE.assign(kind=written))
    dataset = inspected().dataset
    assert dataset.schema.classes == classes
    assert np.array(classes)[dataset.labels].tolist() == written.tolist()


def test_group_and_time_are_kept_apart_from_the_features():
    table = TABLE.assign(patient=["007", "8", "9"] * 20, day=pd.date_range("1970", periods=60))
    write(table)
    dataset = validated(group="patient", time="day")
    assert list(dataset.schema.columns) == ["length", "width", "soil"]
    assert dataset.times.tolist() == list(range(60))
    assert len(set(dataset.groups)) == 3 and dataset.groups[0] == dataset.groups[3]
    write(with_cell(table, 2, "patient", ""))
    with pytest.raises(UserError, match="row 4, column 'patient': expected a value"):
        validated(group="patient")


def test_the_digest_follows_content_not_order():
    def digest(table):
        write(table)
        return inspected().dataset.digest

    assert digest(TABLE) == digest(TABLE.iloc[::-1, ::-1])
    assert digest(TABLE) != digest(with_cell(TABLE, 0, "kind", "iris"))


def test_results_are_kept_and_are_the_same_bytes_anywhere(monkeypatch):
    outputs = []
    for folder in (Path("one").resolve(), Path("two").resolve()):
        folder.mkdir()
        monkeypatch.chdir(folder)
        write(with_cell(TABLE, 1, "width", ""))
        validated()
        outputs.append({path: path.read_bytes() for path in Path().rglob("*.*")})
    assert outputs[0] == outputs[1]
    summary = read_json(Path("reports/data/validation.json"))
    results = read_json(Path("reports/data/expectations.json"))
    assert (summary["rows"], summary["columns"], summary["success"]) == (60, 3, True)
    assert summary["expectations"] == sum(map(len, results.values())) > 5


@pytest.mark.slow
def test_the_stage_is_quiet_and_can_still_use_deferred_libraries(tmp_path):
    write(TABLE)
    write_params(tmp_path, data={"folder": "raw", "train": "rows.csv", "target": "kind"})
    shutil.copytree(REPOSITORY / "stages", "stages")
    Path("contract.yaml").write_text(
        "expectations:\n- {type: expect_column_kl_divergence_to_be_less_than, column: soil, "
        "threshold: 0.5, partition_object: {values: [clay, loam, sand], weights: [0.3, 0.3, 0.4]}}"
    )
    done = run(tmp_path, sys.executable, "stages/validate.py")
    assert done.stdout + done.stderr == "60 rows, 3 features and 3 classes meet 10 expectations.\n"
