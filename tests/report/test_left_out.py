from dataclasses import replace

import pytest

from bakeoff.config import layout
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import ValidationSummary
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.report.left_out import left_out_columns
from bakeoff.serving.derivation import Derivation, Function
from bakeoff.serving.schema import Schema
from tests.projects import flowers
from tests.report.results import SCRIPT, compared

SCHEMA = Schema(["a", "b"], "kind", {"length": "number"}, {})


def reasons(schema=SCHEMA, left_out=None, chosen=(), masked=False, **keys):
    summary = ValidationSummary(9, 1, 1, 1, True, left_out or {}, [], chosen=dict(chosen))
    found = left_out_columns(
        DataParams(folder=".", train="x", **keys), schema, summary, masked=masked
    )
    return {name: each.why for each in found for name in each.columns}


def test_every_column_of_a_file_is_used_or_listed():
    table = flowers(120).assign(tag=range(120), bed=[f"b{i // 2}" for i in range(120)], note="x")
    table.assign(day=range(120), later=1).to_csv("rows.csv", index=False)
    keys = {"id": "tag", "group": "bed", "time": "day", "ignore": ["note", "Bed"]}
    contract = Contract(columns={name: {"type": "number"} for name in ("length", "width")})
    found = inspect_data(DataParams(folder=".", train="rows.csv", target="kind", **keys), contract)
    listed = reasons(found.dataset.schema, found.left_out, **keys)
    causes = {"tag": "data.id", "bed": "data.group", "day": "data.time", "note": "data.ignore"}
    causes |= dict.fromkeys(["soil", "later"], "contract.yaml")
    assert listed.keys() == causes.keys()
    assert all(cause in listed[name] for name, cause in causes.items())


def test_a_time_column_that_validation_chose_is_listed():
    assert "data.time" in reasons(chosen={"time": "seen on"})["seen on"]


def test_positions_and_the_inputs_of_derived_columns():
    assert list(reasons(replace(SCHEMA, width=5), time=0, ignore=[-2])) == ["0", "3"]
    derivation = Derivation(Function("f.py", "f", ""), {"name": "category"}, ["title"], [], {})
    assert "derives" in reasons(replace(SCHEMA, derivation=derivation), ignore=["name"])["name"]


def test_a_reason_that_may_quote_a_cell_is_not_shared():
    assert "secret" not in reasons(left_out={"day": "'secret' is no date"}, masked=True)["day"]


@pytest.mark.slow
def test_both_pages_list_them_all(browser):
    ignored = [SCRIPT, *(f"unused {i}" for i in range(40))]
    compared({"a": 0.9}, data={"ignore": ignored})
    page = browser.new_page()
    for path in (layout.REPORT, layout.SHAREABLE_REPORT):
        page.goto(path.resolve().as_uri())
        assert page.locator("#left-out + ul b").all_inner_texts() == ["id", *ignored]
        assert "42 left out" in page.inner_text("#overview")
        assert "No column was left out" not in page.inner_text("body")
