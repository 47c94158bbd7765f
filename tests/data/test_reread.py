from dataclasses import replace

import numpy as np
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data.reread import reread
from bakeoff.serving.fingerprints import fingerprints
from tests.data.samples import (
    digits,
    inspected,
    params_for,
    pixel_table,
    write,
    write_idx,
    write_pictures,
)
from tests.projects import flowers

ROWS = np.array([41, 3, 59, 20])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_rows_come_in_the_terms_of_an_older_schema():
    table = flowers(60).assign(bed=["a", "b", "c"] * 20)
    write(table[:30], "a.csv")
    write(table[30:].iloc[:, ::-1], "b.csv")
    old, today = inspected(group="bed").dataset, inspected(ignore=["soil", "width"]).dataset
    rows, groups, _ = reread(params_for().data, today, old.schema, ROWS)
    assert fingerprints(old.schema, rows).tolist() == old.identities[ROWS].tolist()
    assert groups.tolist() == old.groups[ROWS].tolist()
    assert len(reread(params_for().data, today, old.schema, ROWS[:0])[0]) == 0
    with pytest.raises(UserError, match="no column 'height'"):
        reread(params_for().data, today, replace(old.schema, columns={"height": "number"}), ROWS)


def test_pixels_can_be_reread_for_a_model_of_any_form():
    pixels, labels = digits(60)
    write(pixel_table(pixels, labels))
    write_pictures(pixels, labels)
    forms = [
        inspected(write_idx(pixels, labels).name).dataset,
        inspected("rows.csv", "label", image=[4, 4, 1]).dataset,
        inspected("pictures").dataset,
    ]
    for today in forms:
        for old in forms:
            rows, groups, _ = reread(params_for().data, today, old.schema, ROWS)
            assert rows.numbers.tolist() == today.rows.numbers[ROWS].tolist()
            assert not groups.any()
    smaller = inspected("pictures", image=[2, 2, 1]).dataset
    rows, *_ = reread(params_for().data, forms[2], smaller.schema, ROWS)
    assert rows.numbers.tolist() == smaller.rows.numbers[ROWS].tolist()
    with pytest.raises(UserError, match="needs the columns 'pixel0'"):
        reread(params_for().data, forms[2], replace(forms[1].schema, image=None), ROWS)
