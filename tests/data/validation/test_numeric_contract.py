from pathlib import Path

import pytest

from bakeoff.config.errors import UserError
from bakeoff.data.validation.contract import load_contract
from bakeoff.project.creation.drafts import draft_contract
from tests.data.samples import digits, inspected, validated, with_cell, write, write_pictures
from tests.data.validation.test_numeric_leaks import PRICE, houses

CONTRACT = Path("contract.yaml")
NEW = houses(30, seed=1)


def agree(table, extra="", **data):
    write(table, "1.csv")
    CONTRACT.write_text(draft_contract(inspected(**PRICE, **data).dataset) + extra)


def test_the_target_is_drafted_as_a_number_column_is():
    shares = [f"{price / 10_000:.2f}%" for price in houses().price]
    agree(houses().assign(price=shares, twin=shares), keep=["twin"])
    contract = load_contract()
    terms = contract.target.model_dump()
    assert terms.items() <= contract.columns["twin"].model_dump().items()
    assert terms["typical"] and terms["percent"] == "fraction" and contract.classes is None


def test_an_ordinary_batch_passes(capsys):
    agree(houses())
    write(NEW)
    assert validated(**PRICE).values[400:].tolist() == NEW.price.tolist()
    assert "430 rows, 2 features and a numeric target meet" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (NEW.assign(price=NEW.price / 1000), "changed its unit.*column 'price'"),
        (NEW.assign(price=NEW.price * 100), "changed its unit.*column 'price'"),
        (with_cell(NEW, 2, "price", -5), "row 4, column 'price': expected a value from 0 .* -5"),
    ],
)
def test_one_changed_batch_stops_with_the_cause(batch, message):
    agree(houses())
    write(batch)
    with pytest.raises(UserError, match=f"rows.csv.*{message}"):
        validated(**PRICE)


def test_own_expectations_see_the_target_as_numbers():
    table = with_cell(houses(), 7, "price", 1200)
    rule = "  - {type: expect_column_values_to_be_between, column: price, min_value: 2000}"
    agree(table.assign(price=table.price.map("${:,.0f}".format)), rule)
    with pytest.raises(UserError, match="row 9, column 'price': 1200 fails"):
        validated(**PRICE)


def test_folders_of_images_are_held_to_the_range():
    data = {"train": "pictures", "target": None, "task": "regression"}
    pixels, ages = digits(60, classes=30)
    write_pictures(pixels, ages)
    CONTRACT.write_text(draft_contract(inspected(**data).dataset))
    write_pictures(pixels[:1], [1985])
    with pytest.raises(UserError, match=r"1985.0\.png.*expected a value from 0 .* 1985"):
        validated(**data)
