import numpy as np
import pandas as pd
import pytest

from tests.data.samples import inspected, write

PRICE = {"target": "price", "task": "regression"}


def houses(rows=400, seed=0):
    random = np.random.default_rng(seed)
    area = random.lognormal(4.5, 0.4, rows).round(1)
    price = (area * random.lognormal(7.5, 0.2, rows)).round()
    return pd.DataFrame({"area": area, "noise": random.normal(size=rows), "price": price})


def read(table, **data):
    write(table)
    return inspected(near_copies=False, **PRICE, **data)


def with_holes(column, filler=np.nan):
    return column.mask(np.arange(len(column)) % 9 == 0, filler)


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_the_target_are_left_out_unless_kept(seed):
    table = houses(seed=seed)
    price = table.price
    copies = {
        "same": price,
        "thousands": (price / 1000).round(),
        "shifted": 5 - 2 * price,
        "logged": np.log(price).round(3),
        "inverse": 1 / price,
        "holes": with_holes(price),
        "zeros": with_holes(price, 0),
        "rounded": (price / 30_000).round(),
        "band": pd.qcut(price, 8).astype(str),
        "coded": pd.qcut(price, 8, labels=False) * 3 % 8,
        "high_only": table.noise.where(price > price.quantile(0.8)),
    }
    found = read(table.assign(**copies), keep=["logged"])
    assert list(found.dataset.schema.columns) == ["area", "noise", "logged"]
    assert all(why.startswith("a copy of the label") for why in found.left_out.values())
    assert "empty just where that is below" in found.left_out["high_only"]
    assert found.chosen == {}


def test_a_rating_under_other_names_or_unrounded_is_left_out():
    table = houses()
    score = np.random.default_rng(1).uniform(0.5, 5.5, len(table))
    stars = pd.Series(score.round())
    words = stars.map(dict(enumerate(["", "bad", "poor", "fair", "good", "great"])))
    found = read(table.assign(price=stars, score=score, words=words, doubled=2 * stars))
    assert set(found.left_out) == {"score", "words", "doubled"}


def test_a_column_that_is_empty_just_where_the_target_is_zero_is_left_out():
    table = houses()
    paid = table.noise > 0.5
    found = read(table.assign(price=table.price * paid, clerk=np.where(paid, "Ann", "")))
    assert found.left_out == {"clerk": "a copy of the label: it is empty just where that is 0"}


@pytest.mark.parametrize("rows", [6, 10, 20, 30, 200])
def test_strong_predictors_stay_however_few_the_rows(rows):
    random = np.random.default_rng(rows)
    dose = np.arange(rows) % 10 / 10
    price = np.exp(4 * dose + random.normal(0, 0.05, rows))
    honest = {f"x{n}": price * random.lognormal(0, 0.1, rows) for n in range(40)}
    table = pd.DataFrame(honest | {"dose": dose, "price": price})
    assert read(table).left_out == {}
    assert read(pd.concat([table] * 3)).left_out == {}


def test_an_exact_copy_is_found_in_a_tiny_table():
    table = houses(10)
    found = read(table.assign(logged=np.log(table.price), k=table.price / 1000))
    assert set(found.left_out) == {"logged", "k"}


def test_a_coarse_cut_is_kept_and_pointed_out():
    table = houses()
    found = read(table.assign(dear=table.price > table.price.median()))
    assert found.left_out == {}
    assert "ranges that never overlap: 'dear'" in found.notes[0]


def test_the_terms_of_a_sum_or_product_are_pointed_out():
    table = houses()
    assert read(table).notes == []
    [product] = read(table.assign(rate=(table.price / table.area).round())).notes
    assert "computed from 'area', 'rate'," in product.replace(" and", ",")
    tax = np.random.default_rng(1).uniform(0, 90_000, len(table)).round(2)
    [total] = read(table.assign(net=table.price - tax, tax=tax)).notes
    assert "computed from 'net', 'tax'," in total.replace(" and", ",")


def test_bands_of_the_target_are_no_group():
    table = houses(1500)
    table["band"] = "b" + pd.qcut(table.price, 100, labels=False).astype(str)
    assert read(table).chosen == read(table, ignore=["band"]).chosen == {}


@pytest.mark.parametrize(("code", "noted"), [(-999, 1), (-1, 1), (9_999_999, 1), (5_000_000, 0)])
def test_a_code_for_missing_is_pointed_out(code, noted):
    table = houses()
    table.loc[[3, 8], "price"] = code
    start = f"raw/rows.csv, row 5, column 'price' (and 1 more): does the target {code} mean"
    assert [note.startswith(start) for note in read(table).notes] == [True] * noted
