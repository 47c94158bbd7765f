import csv

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data import limits
from bakeoff.data.reading import delimited
from bakeoff.data.reading.batch import Options, options_for
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import find_source
from bakeoff.data.reading.type_inference import sample
from bakeoff.serving.parsing import parse_table
from tests.data.samples import column_of, digits, inspected, pixel_table, with_cell, write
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
    "utf-16 with tabs": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "sep line": "sep=;\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
    "title with a comma": "Flowers, 2024\n\n" + TABLE.to_csv(index=False, sep="\t"),
    "decomposed letters": CSV.replace("ö", "o\u0308", 1),
}


@pytest.mark.parametrize("form", [*FORMS, "xlsx", "parquet"])
@pytest.mark.parametrize("recorded", [None, ",", ";"])
def test_a_table_reads_as_the_clean_file(form, recorded):
    write(CSV, "clean.csv")
    other = write(FORMS[form], "b.csv") if form in FORMS else write(TABLE, f"b.{form}")
    clean, dataset = (
        inspected("clean.csv").dataset,
        inspected(other.name, delimiter=recorded).dataset,
    )
    assert dataset.rows.levels == [["", "clay", "lößlehm", "sand, fine"]]
    np.testing.assert_array_equal(dataset.rows.numbers, TABLE.iloc[:, :2])
    assert dataset.digest == clean.digest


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
        ("a.csv", "x,kind\n1,a\n2,b\n4,a,c\n", "a.csv, row 4: expected 2 cells, found 3"),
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


@pytest.mark.parametrize("word", ["café", "£12", "Tromsø", "città", "a \u2013 b", "5 µm", "€"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_the_first_accent_may_come_late(word, encoding, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 1001)
    write(with_cell(flowers(200), 190, "soil", word), encoding=encoding)
    assert word in inspected().dataset.rows.levels[0]


def test_cp1252_whose_first_accent_lies_deep_in_a_block():
    write(with_cell(flowers(20_000), 19_990, "soil", "löss"), encoding="cp1252")
    found = inspected()
    assert ("löss" in found.dataset.rows.levels[0], found.encoding) == (True, "cp1252")


@pytest.mark.parametrize("saved", ["cp1251", "utf-8"])
def test_another_encoding_takes_one_key_and_leaves_unicode_alone(saved):
    write(TABLE.replace("lößlehm", "глина"), encoding=saved)
    assert "глина" in inspected(encoding="cp1251").dataset.rows.levels[0]
    with pytest.raises(UserError, match=r"data\.encoding.*cp9999"):
        inspected(encoding="cp9999")


def test_a_delimiter_that_is_not_looked_for_takes_one_key():
    write(TABLE, sep=":")
    assert inspected(delimiter=":").dataset.schema.features == ["length", "width", "soil"]


@pytest.mark.parametrize(
    "odd", [['"Hi", she said'], ['"open'], ['"open', 'shut"'], ['"a" and "b"', '"open']]
)
@pytest.mark.parametrize("first", [1, 4000])
def test_unquoted_tsv_keeps_its_quotes(odd, first):
    texts = [f"text {at % 7}" for at in range(5000)]
    texts[first : first + 40 * len(odd) : 40] = odd
    path = write("text\tkind\n" + "".join(f"{text}\ta\n" for text in texts), "a.tsv")
    assert sample(find_source(path)).table["text"].tolist() == texts


def test_a_header_of_numbers_is_known_without_its_label():
    table = flowers(60).set_axis(["400", "500", "600", "kind"], axis=1).assign(**{"600": 1.5})
    write(table)
    options = options_for(inspected().dataset.schema)
    for header in (True, False):
        new = write(table.iloc[:3, :3], "new.txt", header=header)
        assert sample(find_source(new), options).table.equals(table.iloc[:3, :3])


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_repeated_name_matters_only_if_it_is_used(name):
    table = TABLE.assign(a=1, b=2).rename(columns={"a": "note", "b": "note"})
    write(table, name)
    assert inspected(name, ignore=["note"]).dataset.schema.features == ["length", "width", "soil"]
    with pytest.raises(UserError, match="2 columns are named 'note'"):
        inspected(name)


def test_a_long_quoted_tsv_whose_cells_span_lines():
    cells = [f"Hello {at % 3},\nsee below.\nThanks" for at in range(3000)]
    values = column_of(cells, "a.tsv", sep="\t", quoting=csv.QUOTE_NONNUMERIC)[1]
    assert values == [" ".join(cell.split()) for cell in cells]
