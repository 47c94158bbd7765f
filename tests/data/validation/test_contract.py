from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data.validation.contract import load_contract
from bakeoff.project.creation.drafts import draft_contract
from tests.data.samples import digits, inspected, pixel_table, validated, with_cell, write
from tests.projects import REPOSITORY, flowers

CONTRACT = Path("contract.yaml")
NEW = flowers(30, seed=1)


def agree(table=None, extra="", **data):
    write(flowers(600) if table is None else table, "1.csv")
    CONTRACT.write_text(draft_contract(inspected(**data).dataset) + extra, encoding="utf-8")


def test_an_ordinary_batch_passes():
    agree()
    write(with_cell(NEW, 0, "length", flowers(600).length.max() * 1.1).replace("clay", "peat"))
    assert len(validated().rows) == 630


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (
            NEW.rename(columns={"width": "width_cm"}),
            "has no column 'width'. Did you mean 'width_cm'",
        ),
        (NEW.assign(width=NEW.width * 1000), "changed its unit.*column 'width'"),
        (NEW.assign(width=NEW.width / 100), "changed its unit.*column 'width'"),
        (NEW.assign(width=None), "column 'width' is wholly empty"),
        (with_cell(NEW, 2, "width", -999), "row 4, column 'width': expected a value from .* -999"),
        (with_cell(NEW, 2, "kind", "roses"), "row 4, column 'kind': unknown class 'roses'"),
    ],
)
@pytest.mark.parametrize("name", ["0.csv", "2.csv"])
def test_one_changed_batch_stops_with_the_cause(batch, message, name):
    agree()
    write(batch, name)
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        validated()


@pytest.mark.parametrize(
    ("scale", "message"), [(255, "another scale"), (16, "run from 0 to 15, not to 255")]
)
def test_pixels_on_another_scale_stop(scale, message):
    pixels, labels = digits()
    agree(pixel_table(pixels, labels), target="label", image=[4, 4, 1])
    assert len(CONTRACT.read_text().splitlines()) < 8
    write(pixel_table(pixels / scale if scale == 255 else pixels // scale, labels))
    with pytest.raises(UserError, match=f"rows.csv.*{message}"):
        validated(target="label", image=[4, 4, 1])


def test_the_contract_overrides_inference():
    write(NEW.assign(zip=["01", "02"] * 15, day="01/02/1970"))
    CONTRACT.write_text('columns: {zip: {type: category}, day: {type: date, format: "%d/%m/%Y"}}')
    dataset = validated(keep=["width"])
    assert dataset.schema.columns == {"zip": "category", "day": "date", "width": "number"}
    assert dataset.rows.levels == [["", "01", "02"]]
    assert dataset.rows.numbers[0, 1] == 31


def test_missing_values_can_be_forbidden():
    write(with_cell(NEW, 4, "soil", ""))
    CONTRACT.write_text("columns: {soil: {type: category, gaps: none}}")
    with pytest.raises(UserError, match="row 6, column 'soil': expected a value"):
        validated()


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        (
            "expect_column_values_to_be_in_set, column: soil, value_set: [clay, loam, sand]",
            "rows.csv, row 9, column 'soil': 'peat' fails",
        ),
        ("expect_column_values_to_be_unique, column: ticket", "1.csv, row 2, column 'ticket'"),
        ("expect_table_row_count_to_be_between, min_value: 1000", "observed 630"),
        ("expect_table_column_count_to_equal, value: 2", "observed 5"),
        ("expect_column_values_to_be_uniq, column: soil", "Did you mean '.*_to_be_unique'"),
        ("expect_column_values_to_be_unique, column: soyl", "Did you mean 'soil'"),
        ("expect_column_values_to_be_unique, column: soil, most: 1", "(?s)contract.yaml.*most"),
    ],
)
def test_the_users_own_expectations_run_on_the_rows(expectation, message):
    agree(flowers(600).assign(ticket=range(600)), f"- {{type: {expectation}}}", ignore=["ticket"])
    write(with_cell(NEW, 7, "soil", "peat").assign(ticket=range(30)))
    with pytest.raises(UserError, match=message):
        validated(ignore=["ticket"])


def test_a_slip_in_the_contract_is_named():
    CONTRACT.write_text("columns: {x: {type: number, rnage: [0, 1]}}")
    with pytest.raises(UserError, match=r"columns.x: unknown key 'rnage'. Did you mean 'range'"):
        load_contract()


@pytest.mark.parametrize("seed", range(4))
def test_a_draft_admits_its_own_data_and_more_of_the_same(seed):
    random = np.random.default_rng(seed)

    def drawn(rows):
        columns = {
            "true": random.normal(0, 1e-6, rows),
            "a: b": random.lognormal(0, 2, rows),
            "#é\U0001f600": random.poisson(0.05, rows),
            "1e3": 1e9 + random.normal(0, 1e6, rows),
            "=1+1": -random.uniform(5, 6, rows),
        }
        return pd.DataFrame(columns | {"kind": np.resize(["01", "1.0", "true", '"q"'], rows)})

    agree(drawn(500))
    write(drawn(50))
    assert len(validated().schema.columns) == 5


def test_this_projects_contract_describes_mnist():
    contract = load_contract(REPOSITORY / "contract.yaml")
    assert (contract.pixels.shape, contract.classes) == ((28, 28, 1), list("0123456789"))


def test_a_headerless_table_has_a_contract_by_position():
    write(NEW, header=False)
    CONTRACT.write_text(draft_contract(inspected(target=-1).dataset))
    assert validated(target=3).schema.columns == {"0": "number", "1": "number", "2": "category"}
