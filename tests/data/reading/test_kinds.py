import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data.reading import delimited
from bakeoff.data.reading.batch import Options
from bakeoff.data.reading.source import find_source
from bakeoff.data.reading.type_inference import infer_types
from tests.data.samples import inspected, with_cell, write
from tests.projects import flowers

DAYS = pd.date_range("2024-01-01", periods=60)


def kinds_of(cells, name="a.csv"):
    path = write(pd.DataFrame({"x": cells, "other": 1.5}), name)
    return infer_types(find_source(path), Options(), ["x"])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1.5, None, 3], "number"),
        ([True, False, True], "category"),
        (["1", "2", "3+"] * 10, "category"),
        (["1.2.3", "1.10.0", "2.0.1"], "category"),
        (DAYS, "date"),
        (DAYS.date, "date"),
        ([None, None], None),
    ],
)
def test_kinds(cells, kind, name):
    assert kinds_of(cells, name).columns.get("x") == kind


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y", "%Y-%m-%d"])
def test_dates_are_read_in_the_only_format_that_fits(form, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 200)  # The first block alone is ambiguous.
    write(flowers(60).assign(day=DAYS.strftime(form)))
    assert inspected().dataset.rows.numbers[:, 2].tolist() == list(range(19723, 19783))


def test_ambiguous_dates_are_never_guessed():
    write(flowers(12).assign(day=DAYS[:12].strftime("%d/%m/%Y")))
    with pytest.raises(UserError, match=r"row 3, column 'day': the date '02/01/2024' is ambiguous"):
        inspected()


def test_a_column_that_starts_empty_takes_its_kind_from_later_rows(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 100)
    assert kinds_of([None] * 100 + ["red", "blue"]).columns == {"x": "category"}


@pytest.mark.parametrize("rows", [5, 200])
def test_one_word_among_numbers_is_an_error(rows):
    write(with_cell(flowers(rows), 3, "width", "wide"))
    with pytest.raises(ValueError, match="row 5, column 'width': expected a number, found 'wide'"):
        inspected()


def test_missing_values_stay_missing():
    write(with_cell(with_cell(flowers(30), 3, "width", "NA"), 4, "soil", ""))
    rows = inspected().dataset.rows
    assert np.argwhere(np.isnan(rows.numbers)).tolist() == [[3, 1]]
    assert np.flatnonzero(rows.codes == 0).tolist() == [4]
