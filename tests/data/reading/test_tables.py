import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data import limits
from bakeoff.data.reading import delimited
from bakeoff.data.reading.batch import Options, options_for
from bakeoff.data.reading.kinds import sample
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import find_source
from bakeoff.inference.runtime import parse_table
from tests.data.samples import digits, inspected, pixel_table, with_cell, write
from tests.projects import flowers

TABLE = flowers(40).replace({"loam": "lößlehm", "sand": "sand, fine"})
CSV = TABLE.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", {}),
        ("a.csv", {"header": False}),
        ("a.csv", {"encoding": "utf-8-sig"}),
        ("a.csv", {"header": False, "encoding": "utf-8-sig"}),
        ("a.csv", {"header": list(range(17))}),
        *((f"a.csv.{ending}", {}) for ending in ("gz", "bz2", "xz", "zip")),
    ],
)
def test_pixel_rows_are_the_same_however_saved(name, options):
    pixels, labels = digits()
    write(pixel_table(pixels, labels), name, **options)
    dataset = inspected(name, 0, image=[4, 4, 1]).dataset
    assert dataset.rows.numbers.dtype == np.uint8
    assert dataset.rows.numbers.tolist() == pixels.reshape(100, 16).tolist()
    assert dataset.labels.tolist() == labels.tolist()


FORMS = {
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "blank rows": CSV.replace("\n", "\n\n,,,\n  \n"),
    "title": "Flowers of 2024\n\n" + CSV,
    "padded title": "Flowers,,,\nExported,2024,,\n,,,\n" + CSV,
    "header case": CSV.replace("kind", " Kind"),
    "trailing delimiter": CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "no last newline": CSV.strip(),
    "utf-16": CSV.encode("utf-16"),
    "cp1252": CSV.encode("cp1252"),
    "decomposed letters": CSV.replace("ö", "o\u0308", 1),
}


@pytest.mark.parametrize("form", [*FORMS, "xlsx", "parquet"])
def test_a_table_reads_as_the_clean_file(form):
    write(CSV, "clean.csv")
    other = write(FORMS[form], "b.csv") if form in FORMS else write(TABLE, f"b.{form}")
    clean, dataset = inspected("clean.csv").dataset, inspected(other.name).dataset
    assert dataset.rows.levels == [["", "clay", "lößlehm", "sand, fine"]]
    np.testing.assert_array_equal(dataset.rows.numbers, TABLE.iloc[:, :2].astype("float32"))
    assert dataset.digest == clean.digest


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "0,123"], [1234.5, 0.123]),
        (["$1,200.50", "(3.5)", "4-", "\u22125", "12%", "n/a"], [1200.5, -3.5, -4, -5, 12, np.nan]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    path = write("x;kind\n" + "".join(f"{cell};a\n" for cell in cells))
    np.testing.assert_array_equal(sample(find_source(path)).table["x"], numbers)


@pytest.mark.parametrize("text", ["x;k\n7;a\n1.234;b\n", 'x,k\n7,a\n"1,234",b\n'])
def test_an_ambiguous_number_is_never_guessed(text):
    source = find_source(write(text))
    with pytest.raises(UserError, match=r"row 3, column 'x': '1.234' is ambiguous.*data.decimal"):
        sample(source)
    readings = {sample(source, Options(decimal=mark)).table["x"][1] for mark in ".,"}
    assert readings == {1.234, 1234}


def test_a_sheets_real_numbers_ignore_the_decimal_mark_of_its_text():
    path = write(pd.DataFrame({"real": [1.234, 5.678], "text": ["1,5", "2,25"]}), "a.xlsx")
    assert sample(find_source(path)).table.to_numpy().tolist() == [[1.234, 1.5], [5.678, 2.25]]
    path = write(pd.DataFrame({"count": ["1.234", "7"], "text": ["1,5", "2,25"]}), "a.xlsx")
    assert sample(find_source(path)).table["count"].tolist() == [1234, 7]


def test_a_sheets_rows_are_numbered_as_on_screen():
    write(with_cell(TABLE, 0, "width", "wide"), "a.xlsx", startrow=3, startcol=2)
    with pytest.raises(ValueError, match=r"a.xlsx, row 5, column 'width'"):
        inspected("a.xlsx")


@pytest.mark.parametrize("seed", range(8))
def test_blocks_lose_no_row_and_keep_row_numbers(seed, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 200)
    random = np.random.default_rng(seed)
    words = random.choice(["a", "b,c", 'say "x"', "two\nlines", "é;", "01"], 120)
    table = pd.DataFrame({"x": random.normal(size=120).round(2), "word": words})
    table.loc[random.choice(np.arange(5, 120), 10)] = None
    path = write(table, sep=",;\t|"[seed % 4])
    batches = list(read_batches(find_source(path), Options(text=["word"])))
    expected = table.dropna()
    assert len(batches) > 2
    assert pd.concat(b.table for b in batches).to_numpy().tolist() == expected.to_numpy().tolist()
    assert np.concatenate([b.file_row for b in batches]).tolist() == list(expected.index + 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y,kind\n1,2,a\n\n3,b\n4,5,a\n", "a.csv, row 4: expected 3 cells, found 2"),
        ("a.csv", "x,kind\n1,a\n2,b,c\n4,a\n", "a.csv, row 3: expected 2 cells, found 3"),
        ("a.csv", 'x,kind\n1,a\n2,"b\n3,a\n4,b\n', "a.csv, row 3: a quote is not closed"),
        ("a.csv", "x,x,kind\n1,2,a\n", "2 columns are named 'x'"),
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", b"PK\3\4\0\0\0", "a.csv is not text"),
        ("a.csv.gz", CSV, "a.csv.gz cannot be read"),
        ("a.xlsx", CSV, "a.xlsx cannot be read"),
        ("a.parquet", CSV, "a.parquet cannot be read"),
        ("a.pkl", CSV, ".pkl files are not read"),
    ],
)
def test_a_broken_file_is_named_with_the_place(name, content, message):
    write(content, name)
    with pytest.raises(UserError, match=message):
        inspected(name)


def test_a_misspelt_path_gets_a_suggestion():
    write(CSV)
    with pytest.raises(UserError, match=r"No file matches.*Did you mean 'rows.csv'"):
        inspected("row.csv")


def test_files_of_a_glob_are_matched_by_column_name():
    write(TABLE, "whole.csv")
    write(TABLE[:15], "part2.csv")
    write(TABLE[15:].iloc[:, ::-1].assign(remark="x"), "part10.parquet")
    parts = inspected("part*")
    assert parts.dataset.files == ["part2.csv", "part10.parquet"]
    assert parts.dataset.identities.tolist() == inspected("whole.csv").dataset.identities.tolist()
    assert "'remark'" in parts.notes[0]


def test_a_headerless_file_without_its_label_takes_the_schemas_names():
    write(TABLE.iloc[:, ::-1], header=False)
    dataset = inspected(target=0).dataset
    new = write(TABLE.iloc[:3, 2::-1], "new.txt", header=False)
    batch = sample(find_source(new), options_for(dataset.schema))
    assert dataset.schema.headerless
    rows = parse_table(dataset.schema, batch.table)
    assert rows.numbers.tolist() == dataset.rows.numbers[:3].tolist()


@pytest.mark.parametrize("unlabelled", [TABLE.drop(columns="kind"), TABLE.assign(kind="")])
def test_a_test_file_without_labels_points_to_predict(unlabelled):
    write(TABLE)
    write(unlabelled, "test.csv")
    with pytest.raises(UserError, match=r"(?s)test.csv has no.*bakeoff predict"):
        inspected("rows.csv", test="test.csv")


@pytest.mark.parametrize("what", ["rows", "columns", "cells", "classes", "categories"])
def test_limits_are_refused(what, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, what, (2, "Less."))
    write(TABLE)
    with pytest.raises(UserError, match=f"{what}, but the limit is 2. Less."):
        inspected()


def test_one_row_of_words_is_data_where_no_header_is_expected():
    source = find_source(write("red,round\n"))
    assert sample(source, Options(headerless=True)).table.to_numpy().tolist() == [["red", "round"]]
