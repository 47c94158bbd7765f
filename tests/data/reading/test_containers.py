"""What is particular to workbooks, Parquet, IDX and 16-bit PNG files."""

import datetime
import gzip
import struct

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from openpyxl.chart import BarChart, Reference

import bakeoff
from bakeoff.config.errors import UserError
from bakeoff.data.validation.contract import load_contract
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.params import load_params
from bakeoff.project.creation.drafts import draft_contract
from tests.data.samples import (
    digits,
    inspected,
    params_for,
    values_of,
    write,
    write_idx,
    write_pictures,
)
from tests.projects import flowers


def test_a_workbook_with_merged_cells_durations_and_a_chart_sheet():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Sites of 2024"])
    sheet.merge_cells("A1:D1")
    sheet.append(["site", "x", "spent", "kind"])
    for at in range(8):
        sheet.append(
            [["north", "south"][at // 4], at % 3, datetime.timedelta(hours=9 * at), "ab"[at % 2]]
        )
    for cells in ("A3:A6", "A7:A10"):
        sheet.merge_cells(cells)
    chart = BarChart()
    chart.add_data(Reference(sheet, min_col=2, min_row=3, max_row=10))
    book.create_chartsheet("Chart", 0).add_chart(chart)
    book.save(write("", "a.xlsx"))
    dataset = inspected("a.xlsx").dataset
    assert values_of(dataset.schema, dataset.rows, "site") == ["north"] * 4 + ["south"] * 4
    assert values_of(dataset.schema, dataset.rows, "spent") == [9 * 3600 * at for at in range(8)]


def test_a_partitioned_folder_keeps_its_column_through_init(tmp_path, monkeypatch):
    table = flowers(120).replace({"sand": "sand/fine", "clay": None})
    table.to_parquet("parts", partition_cols=["soil"])
    monkeypatch.chdir(bakeoff.init("project", "parts", "kind").folder)
    dataset = inspect_data(load_params().data, load_contract()).dataset
    found = zip(
        *(values_of(dataset.schema, dataset.rows, n) for n in ("length", "soil")), strict=True
    )
    assert sorted(found) == sorted(zip(table.length, table.soil.fillna(""), strict=True))


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([[1, 2], None, []] * 10),
        pa.array([{"a": 1, "b": [datetime.date(2024, 1, 1)]}, None] * 15),
        pa.array([[("a", 1)]] * 30, pa.map_(pa.string(), pa.int8())),
        pa.array([[2**62]] * 30, pa.list_(pa.timestamp("ms"))),
    ],
)
def test_a_nested_column_is_left_out_with_the_reason(cells):
    table = pa.Table.from_pandas(flowers(30)).append_column("tags", cells)
    pyarrow.parquet.write_table(table, write("", "a.parquet"))
    assert "lists or records" in inspected("a.parquet").left_out["tags"]


def test_emnist_is_turned_upright():
    pixels, labels = digits()
    path = write_idx(pixels.swapaxes(1, 2), labels, "emnist-digits-train")
    assert inspected(path.name).dataset.rows.numbers.tolist() == pixels.reshape(100, -1).tolist()


def test_qmnists_labels_are_the_first_of_eight_integers():
    pixels, labels = digits()
    write_idx(pixels, labels, "qmnist-train").with_name(
        "qmnist-train-labels-idx1-ubyte.gz"
    ).unlink()
    table = np.column_stack([labels, np.full((100, 7), 70_000)]).astype(">i4")
    content = struct.pack(">4B2I", 0, 0, 0x0C, 2, 100, 8) + table.tobytes()
    write(gzip.compress(content), "qmnist-train-labels-idx2-int.gz")
    assert inspected("*").dataset.labels.tolist() == labels.tolist()


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_16_bit_pictures_keep_their_range_by_one_scale(bits):
    pixels, labels = digits(30)
    pixels[0] //= 8  # A dark image stays dark.
    deep = (pixels * ((2**bits - 1) / 255)).round().astype(np.uint16)
    write_pictures(deep, labels)
    dataset = inspected("pictures").dataset
    assert sorted(dataset.rows.numbers.tolist()) == sorted(pixels.reshape(30, -1).tolist())
    if bits < 16:
        contract = load_contract(write(draft_contract(dataset), "contract.yaml"))
        write_pictures(deep[1:2] * 4, ["1"])
        with pytest.raises(UserError, match=f"0.png: expected {bits}-bit values"):
            inspect_data(params_for("pictures").data, contract)
