"""A user's expectations give what Great Expectations gives on the user's own DataFrame."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.files import read_json
from bakeoff.config.sections import read_yaml
from bakeoff.data.validation.engine import run_suite
from tests.data.samples import validated, write
from tests.projects import flowers

TABLE = flowers(60).assign(
    kind=np.arange(60) % 2,
    zip=["00501", "10001", "90210"] * 20,
    area=[10001, 90210, 60601] * 20,
    kids=[0, 1, 2, 3, 1] * 12,
    price=[1.0, 2.0, 4.0] * 20,
    member=[True, False, False] * 20,
    sown=pd.date_range("2024-01-01", periods=60, unit="us"),
    order=np.arange(60),
)


def contract(expectation):
    Path("contract.yaml").write_text(f"expectations: [{{type: expect_column_{expectation}}}]")
    return read_yaml(Path("contract.yaml"))["expectations"][0]


def passes(name="rows.csv"):
    try:
        validated(name, ignore=["order"])
    except UserError as error:
        assert " fails expect_" in str(error)
        return False
    return True


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "rows.xlsx"])
@pytest.mark.parametrize(
    ("expectation", "holds"),
    [
        ("values_to_not_be_in_set, column: kind, value_set: [1]", False),
        ("values_to_be_in_set, column: kind, value_set: [0, 1]", True),
        ("mean_to_be_between, column: kind, min_value: 0.4, max_value: 0.6", True),
        ("values_to_be_in_set, column: member, value_set: [true, false]", True),
        ("values_to_be_between, column: sown, min_value: 2024-01-01T00:00:00", True),
        ("values_to_be_between, column: sown, max_value: 2024-02-01T00:00:00", False),
        ("values_to_match_regex, column: zip, regex: '^[0-9]{5}$'", True),
        ("values_to_match_regex, column: area, regex: '^[0-9]{5}$'", True),
        ("values_to_be_of_type, column: kids, type_: int64", True),
        ("values_to_be_of_type, column: kids, type_: float64", False),
        ("values_to_be_of_type, column: length, type_: float64", True),
        ("values_to_be_of_type, column: member, type_: bool", True),
        ("values_to_be_between, column: order, max_value: 59", True),
        ("values_to_be_between, column: order, max_value: 9", False),
    ],
)
@pytest.mark.slow
def test_it_agrees_with_the_library(expectation, holds, name):
    write(TABLE, name)
    assert run_suite("theirs", TABLE, [contract(expectation)])[0].success == holds
    assert passes(name) == holds


@pytest.mark.parametrize(
    ("expectation", "holds"),
    [
        ("values_to_be_between, column: sown, min_value: 2024-01-01, max_value: 2024-03-01", True),
        ("values_to_be_between, column: sown, min_value: '2024-01-02'", False),
        ("values_to_match_strftime_format, column: sown, strftime_format: '%Y-%m-%d'", True),
        ("values_to_not_be_in_set, column: kind, value_set: ['1']", False),
        ("values_to_be_of_type, column: price, type_: float64", True),
    ],
)
def test_dates_and_quoted_values_mean_what_they_say(expectation, holds):
    write(TABLE)
    contract(expectation)
    assert passes() == holds


def test_a_warning_is_told_and_stops_nothing():
    write(TABLE)
    contract("values_to_be_between, column: kids, max_value: 2, severity: warning")
    assert passes()
    assert "row 5, column 'kids'" in read_json(Path("reports/data/validation.json"))["notes"][-1]
