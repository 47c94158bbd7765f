import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from bakeoff.data.normalize import fit_encoder
from bakeoff.data.reading import delimited
from bakeoff.project.creation.drafts import draft_contract
from bakeoff.serving.parsing import parse_table
from tests.data.samples import column_of, inspected, read_for, values_of, write

DAYS = pd.date_range("2024-01-01 09:30", periods=40, freq="9D")
FORMS = ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M\u202f%p", "%d.%m.%y %H:%M:%S", "%Y/%m/%d %H:%M"]
FORMS += ["%d %b %Y %H:%M", "%B %d, %Y %H:%M", "%d-%b-%y %H:%M", "%Y-%m-%dT%H:%M:%S.%f"]


def days(times):
    return pytest.approx(
        list((pd.DatetimeIndex(times) - pd.Timestamp(0)) / pd.Timedelta("1D")), rel=1e-12
    )


def parsed(schema, cells):
    return values_of(schema, parse_table(schema, pd.DataFrame({"x": cells, "row": 0})))


@pytest.mark.parametrize("trained", FORMS)
def test_a_later_file_may_have_any_spelling_that_training_reads(trained):
    dataset, values = column_of(DAYS.strftime(trained))
    assert values == days(DAYS)
    assert [parsed(dataset.schema, [cell])[0] for cell in DAYS[:3].strftime(trained)] == values[:3]
    for form in FORMS:
        assert (
            read_for(dataset.schema, pd.DataFrame({"x": DAYS.strftime(form), "row": 0})) == values
        )


def test_a_cell_in_a_new_spelling_must_be_clear_by_itself():
    schema = column_of(DAYS)[0].schema
    clear = ["3 SEP 2024", "3 May 2024", "31/01/2024", "Jan 5, 24", "2024-02-01"]
    assert parsed(schema, clear) == days(
        ["2024-09-03", "2024-05-03", "2024-01-31", "2024-01-05", "2024-02-01"]
    )
    with pytest.raises(ValueError, match=r"row 2, column 'x'.*day first or month first"):
        parsed(schema, ["31/01/2024", "01/02/2024"])
    with pytest.raises(ValueError, match=r"row 2.*expected a date written as %d/%m/%Y"):
        parsed(column_of(DAYS.strftime("%d/%m/%Y"))[0].schema, ["01/02/2024", "01/13/2024"])


@pytest.mark.parametrize("cell", ["now", "today", "3 Sep", "12:30"])
def test_nothing_comes_from_the_clock(cell):
    with pytest.raises(ValueError, match="expected a date"):
        parsed(column_of(DAYS)[0].schema, [cell])


@pytest.mark.parametrize(
    ("first", "last"), [(1945, 1999), (1930, 2010), (1990, 2030), (2020, 2024)]
)
def test_years_of_two_digits_stay_together(first, last, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 400)
    births = pd.to_datetime([f"{year}-07-{13 + year % 2 * 17}" for year in range(first, last + 1)])
    dataset, values = column_of(births.strftime("%d/%m/%y"))
    assert values == days(births)
    assert "first_year: " in draft_contract(dataset)
    for schema in (dataset.schema, column_of(births, "a.parquet")[0].schema):
        assert parsed(schema, births[:1].strftime("%d.%m.%y")) == values[:1]


@pytest.mark.parametrize("years", [range(1930, 1961), range(1905, 2003)])
def test_years_that_leave_the_century_open_are_asked_about(years):
    births = pd.to_datetime([f"{year}-07-30" for year in years])
    with pytest.raises(ValueError, match=r"column 'x'.*ambiguous: 19\d\d or 20\d\d.*first_year"):
        column_of(births.strftime("%d/%m/%y"))
    given = column_of(births.strftime("%d/%m/%y"), contract="type: date, first_year: 1905")
    assert given[1] == days(births)


@pytest.mark.parametrize("int96", [True, False])
def test_a_far_date_in_parquet_is_as_in_csv(int96):
    times = [
        datetime.datetime(9999, 12, 31),
        datetime.datetime(2024, 1, 5),
        datetime.datetime(1500, 1, 1),
    ]
    table = pa.table({"x": times, "kind": [*"aba"]})
    pyarrow.parquet.write_table(
        table, write("", "a.parquet"), use_deprecated_int96_timestamps=int96
    )
    found = inspected("a.parquet").dataset.rows.numbers[:, 0].tolist()
    assert found == column_of(["9999-12-31", "2024-01-05", "1500-01-01"])[1]
    assert found[0] == 2932896


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_the_same_clock_time_is_the_same_with_a_zone_or_without(name):
    zoned = DAYS.tz_localize("+05:30")
    for trained, expected in ((DAYS, DAYS), (zoned, zoned.tz_convert(None))):
        schema = column_of(trained, name)[0].schema
        for asked in (DAYS, zoned, DAYS.astype(str), zoned.astype(str)):
            assert parsed(schema, asked) == days(expected)
    assert parsed(schema, zoned.tz_convert("UTC")) == days(expected)


def test_a_time_without_a_zone_is_refused_where_training_had_several():
    local = DAYS.tz_localize("Europe/Berlin")
    dataset, values = column_of(local)
    assert values == days(local.tz_convert(None))
    for asked in (DAYS, DAYS.astype(str)):
        with pytest.raises(ValueError, match=r"row 1, column 'x'.*has no zone"):
            parsed(dataset.schema, asked)
    named = column_of(local, contract="type: date, zone: Europe/Berlin")[0].schema
    assert parsed(named, DAYS) == values


def test_times_a_second_apart_are_other_rows_and_other_inputs():
    times = pd.date_range("2024-01-01", periods=600, freq="s")
    write(pd.DataFrame({"at": times, "kind": np.arange(600) % 2}))
    dataset = inspected().dataset
    assert len(set(dataset.identities)) == len(set(dataset.split_keys)) == 600
    encoder = fit_encoder(dataset, np.arange(600))
    for form in ("trees", "standard"):
        assert len(set(encoder.encode(dataset.schema, dataset.rows, form)[:, 0])) == 600


def test_a_year_that_may_come_first_is_not_taken_for_a_day():
    with pytest.raises(ValueError, match="year first or last"):
        column_of(DAYS.strftime("%y/%m/%d"))
    told = column_of(DAYS.strftime("%y/%m/%d"), contract='type: date, format: "%y/%m/%d"')
    assert told[1] == days(DAYS.normalize())
    schema = column_of(DAYS.strftime("%Y-%m-%d"))[0].schema
    with pytest.raises(ValueError, match="'24-09-05' is ambiguous: year first or last"):
        read_for(schema, "x,row\n24-09-05,1\n")
    assert read_for(schema, pd.DataFrame({"x": DAYS.strftime("%d/%m/%y"), "row": 0})) == told[1]


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("us"), pa.timestamp("s", "+01:00")])
def test_dates_in_arrows_types(kind):
    schema = column_of(DAYS.strftime("%Y-%m-%d"))[0].schema
    cells = pa.array([datetime.datetime(2024, 5, 1)], pa.timestamp("s")).cast(kind)
    expected = "2024-05-01 01:00" if "+01:00" in str(kind) else "2024-05-01"
    assert parsed(schema, pd.arrays.ArrowExtensionArray(cells)) == days([expected])


def test_the_first_and_last_day_in_a_named_zone():
    schema = column_of(DAYS.tz_localize("America/New_York"), "a.parquet")[0].schema
    first, last = parsed(schema, ["0001-01-01 00:00", "9999-12-31 23:00"])
    assert (first, last) == pytest.approx([-719162 + 5 / 24, 2932896 + 28 / 24], abs=0.01)
