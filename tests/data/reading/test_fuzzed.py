"""What `benchmarks/fuzz.py` has found, and a few of its cases."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from bakeoff.config.errors import UserError
from bakeoff.serving.cells import InputError, row_number
from bakeoff.serving.columns import COLUMN_TYPES
from bakeoff.serving.spelling import PLAIN
from benchmarks.fuzz import PARSERS, run_case
from tests.data.samples import column_of, inspected, read_for, values_of, write


def parsed(kind, cells):
    return COLUMN_TYPES[kind].parse(pd.Series(cells), PLAIN, row_number)


def stored(cells):
    table = pa.table({"x": cells, "kind": np.arange(len(cells)) % 2})
    pyarrow.parquet.write_table(table, write(b"", "a.parquet"))
    return inspected("a.parquet", keep=["x"]).dataset


@pytest.mark.parametrize("parser", PARSERS)
def test_nothing_but_a_users_error_comes_out(parser):
    for seed in range(6):
        run_case(parser, seed)


def test_a_line_break_in_a_date_with_a_zone():
    with pytest.raises(InputError, match=r"row 1.*expected a date"):
        parsed("date", ["2024-0\n3-31T02:30:00+01:00"])


@pytest.mark.parametrize("beside", [[], ["3 Sep 2024"]])
@pytest.mark.parametrize("odd", ["3 Sep 0024", "3 Sep 202\u0663"])
def test_an_odd_year_is_refused_in_any_batch(beside, odd):
    with pytest.raises(InputError, match=f"found '{odd}'"):
        parsed("date", [*beside, odd])


def test_bytes_among_categories():
    codes, levels = parsed("category", [b"\xff", "sand"])
    assert [levels[code] for code in codes] == ["b'\\xff'", "sand"]


def test_parquet_text_that_is_not_utf_8():
    with pytest.raises(UserError, match=r"a\.parquet.*UTF8"):
        stored(pa.array([b"1.5", b"\xff", b"a", b"b"]).view(pa.string()))


def test_half_precision_floats():
    dataset = stored(pa.array(np.float16([2, 0.5, 60000, 1])))
    assert values_of(dataset.schema, dataset.rows) == [2, 0.5, 60000, 1]


def test_a_timestamp_past_the_year_9999():
    with pytest.raises(InputError, match="row 2, column 'x': expected a date"):
        stored(pa.array([0, 2**62, 1, 2], pa.timestamp("ms")))


def test_a_row_of_missing_values_is_no_blank_row():
    schema = column_of([1.5, 2.5, 3.5, 4.5])[0].schema
    np.testing.assert_equal(read_for(schema, "x,row\n1,2\nNA,NA\n,\n3,4\n"), [1, np.nan, 3])
