from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data.reading.batch import options_for
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import numeric_targets
from bakeoff.data.reading.source import find_source
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.inspection import inspect_data
from tests.data.samples import (
    digits,
    inspected,
    params_for,
    pixel_table,
    with_cell,
    write,
    write_idx,
    write_pictures,
)

PRICE = {"target": "price", "task": "regression"}
CENTS = np.random.default_rng(0).integers(100, 900_000, 40)


def priced(prices):
    return pd.DataFrame(
        {"size": np.random.default_rng(1).normal(size=len(prices)), "price": prices}
    )


def targets_in(path, schema):
    batches = read_batches(find_source(path), options_for(schema))
    return np.concatenate([numeric_targets(batch, schema) for batch in batches])


def german(cents):
    return f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
@pytest.mark.parametrize(
    ("spell", "divisor"),
    [
        (lambda cents: cents / 100, 100),
        (lambda cents: np.float32(cents / 100), 100),
        (lambda cents: f"${cents:,}", 1),
        (lambda cents: f"(${cents:,})", -1),
        (lambda cents: f"{cents / 100}%", 10_000),
        (german, 100),
    ],
)
def test_a_target_is_read_as_a_number_column_is(spell, divisor, name):
    cells = list(map(spell, CENTS))
    path = write(pd.DataFrame({"twin": cells, "price": cells}), name)
    dataset = inspected(name, keep=["twin"], **PRICE).dataset
    assert dataset.values == pytest.approx(CENTS / divisor)
    assert dataset.values.tolist() == dataset.rows.numbers[:, 0].tolist()
    assert dataset.schema.spelling("price") == dataset.schema.spelling("twin")
    assert targets_in(path, dataset.schema).tolist() == dataset.values.tolist()


def test_a_later_file_is_read_by_the_spelling_of_training():
    write(priced(list(map(german, CENTS))), sep=";", decimal=",")
    schema = inspected(**PRICE).dataset.schema
    later = targets_in(write("size;price\n1;1.200\n2;\n", "later.txt"), schema)
    assert np.array_equal(later, [1200, np.nan], equal_nan=True)
    assert np.isnan(targets_in(write("size\n1\n2\n", "bare.txt"), schema)).tolist() == [True] * 2


def test_the_contract_settles_a_spelling_in_doubt():
    write(priced([f"{1 + cents % 9},{cents % 1000:03}" for cents in CENTS]).assign(size=CENTS % 7))
    with pytest.raises(UserError, match=r"row 2, column 'price'.*ambiguous"):
        inspected(**PRICE)
    contract = Contract(target={"decimal": ".", "thousands": ","})
    assert (
        inspect_data(params_for(delimiter=",", **PRICE).data, contract).dataset.values.min() >= 1000
    )


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "the target is missing"),
        ("n/a", "the target is missing"),
        ("-inf", "expected a finite target"),
        ("1e300", "expected a finite target"),
        ("ask", "expected a number, found 'ask'. Correct the cell, or remove the row"),
    ],
)
def test_a_faulty_target_is_named(cell, message):
    write(with_cell(priced(CENTS), 5, "price", cell))
    with pytest.raises(UserError, match=f"rows.csv, row 7, column 'price': {message}"):
        inspected(**PRICE)


def test_only_the_training_rows_make_a_target_vary_and_set_its_bins():
    write(priced(CENTS + 10**6), "test.csv")
    write(priced([5] * 40), "train.csv")
    with pytest.raises(UserError, match=r"train.csv, column 'price'.* 5 in every row"):
        inspected("train.csv", test="test.csv", **PRICE)
    write(priced(CENTS[:30]), "train.csv")
    dataset = inspected("train.csv", test="test.csv", **PRICE).dataset
    assert np.bincount(dataset.labels).tolist() == [10, 10, 50]


def test_images_take_their_targets_from_folders_idx_labels_or_a_column():
    pixels, ages = digits(60, classes=30)
    write_pictures(pixels, ages)
    write_idx(pixels, ages)
    write(pixel_table(pixels, ages))
    for train, keys in (
        ("pictures", {"target": None}),
        ("*idx3*", {"target": None}),
        ("rows.csv", {"target": "label", "image": [4, 4, 1]}),
    ):
        dataset = inspected(train, task="regression", **keys).dataset
        assert sorted(dataset.values) == sorted(ages)
    Path("raw/pictures/7").rename("raw/pictures/seven")
    with pytest.raises(UserError, match=r"png: expected a folder named by a number.*'seven'"):
        inspected("pictures", target=None, task="regression")


def test_an_unreadable_photograph_is_left_out_with_its_target():
    pixels, _ = digits(30)
    write_pictures(pixels, ["all"] * 30)
    write(b"no image", "pictures/all/3.png")
    write(
        pd.DataFrame({"photo": [f"pictures/all/{n}.png" for n in range(30)], "price": CENTS[:30]})
    )
    assert inspected(**PRICE).dataset.values.tolist() == np.delete(CENTS[:30], 3).tolist()
