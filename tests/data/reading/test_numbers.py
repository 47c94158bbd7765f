import datetime

import numpy as np
import pandas as pd
import pytest

from bakeoff.project.creation.drafts import draft_contract
from bakeoff.serving.parsing import parse_table
from tests.data.samples import column_of, inspected, read_for, values_of, write
from tests.projects import flowers


def parsed(schema, *cells):
    return values_of(schema, parse_table(schema, pd.DataFrame({"x": cells, "row": 0})))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "0,123"], [1234.5, 0.123]),
        (["16 884,924", "1 234,5"], [16884.924, 1234.5]),
        (["16 884,924", "2 000"], [16884.924, 2000]),
        (["$1,200.50", "(3.5)", "4-", "\u22125", "n/a"], [1200.5, -3.5, -4, -5, np.nan]),
        (["($4,717.00)", "$4,717", "-€5", "6 €"], [-4717, 4717, -5, 6]),
        (["$ (3.00)", "$  1,200.00", "$ -", "₹1,46,308"], [-3, 1200, 0, 146308]),
        (["25.6%", "7 %", "(1.1%)"], [0.256, 0.07, -0.011]),
        (["1.5", "#DIV/0!", "#VALUE!", "#REF!"], [1.5, np.nan, np.nan, np.nan]),
        (["43:54:00", "1 day, 0:00:01"], [158040, 86401]),
        (["0:30", "17:05"], [1800, 61500]),
        (["20000001", "20000002.25", "9007199254740"], [20000001, 20000002.25, 9007199254740]),
    ],
)
def test_numbers_as_people_write_them_in_training_and_one_by_one(cells, numbers):
    dataset, values = column_of(cells, sep=";")
    np.testing.assert_array_equal(values, numbers)
    np.testing.assert_array_equal([parsed(dataset.schema, cell)[0] for cell in cells], numbers)


@pytest.mark.parametrize("text", ["x;kind\n7;a\n1.234;b\n8;a\n", 'x,kind\n7,a\n"1,234",b\n8,a\n'])
def test_an_ambiguous_number_is_never_guessed(text):
    write(text)
    with pytest.raises(ValueError, match=r"row 3, column 'x': '1.234' is ambiguous.*data.decimal"):
        inspected()
    assert {inspected(decimal=mark).dataset.rows.numbers[1, 0] for mark in ".,"} == {1.234, 1234}


def test_a_mark_that_training_never_saw_is_not_guessed_either():
    for trained, asked in (("39.125", "39,125"), ("39,125", "39.125")):
        schema = column_of([trained, trained[:-2], "7"], sep=";")[0].schema
        assert parsed(schema, trained) + parsed(schema, asked[:-1]) == [39.125, 39.12]
        with pytest.raises(ValueError, match=f"row 1, column 'x': '{asked}' is ambiguous"):
            parsed(schema, asked, "1")


def test_a_later_file_is_read_by_its_own_evidence_or_else_as_learned():
    dataset, _ = column_of(["4,717", "950.5", "12"])
    assert 'decimal: ".", thousands: ","' in draft_contract(dataset)
    assert read_for(dataset.schema, 'x,row\n"4,717",1\n') == [4717]
    assert read_for(dataset.schema, "x;row\n4.717;1,5\n") == [4717]
    assert read_for(dataset.schema, "x;row\n4,717;1,5\n") == [4.717]
    with pytest.raises(ValueError, match="ambiguous"):
        read_for(dataset.schema, "x;row\n4.717;1\n")
    assert read_for(dataset.schema, "x;row\n4.717;1\n", decimal=",") == [4717]


def test_a_sheets_real_numbers_ignore_the_decimal_mark_of_its_text():
    others = {"text": ["1,5", "2,25", "3"], "kind": [*"aba"]}
    for cells, numbers in (([1.234, 5.678, 9], None), (["1.234", "7,5", "8"], [1234, 7.5, 8])):
        write(pd.DataFrame({"x": cells} | others), "a.xlsx")
        found = inspected("a.xlsx").dataset.rows.numbers.T.tolist()
        assert found == [numbers or cells, [1.5, 2.25, 3]]


def test_a_per_cent_is_on_the_scale_of_its_column():
    shares, points = [0.256, 0.5, 0.071], [25.6, 50, 7.1]
    for cells in (shares, points):
        schema = column_of(cells, "a.xlsx")[0].schema
        assert read_for(schema, "x,row\n25.6%,1\n50.0%,1\n7.1%,1\n") == cells
    written = ["25.6%", "50%", "7.1%"]
    assert read_for(column_of(written)[0].schema, pd.DataFrame({"x": shares}), "n.xlsx") == shares
    # As the first release drafted it, and as a user may ask.
    assert column_of(written, contract="type: number, typical: [7, 26, 50]")[1] == points
    assert column_of(written, contract="type: number, percent: points")[1] == points


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv"])
def test_durations_and_times_of_day_are_seconds(name):
    clocks = [datetime.time(17, 25), datetime.time(0, 0, 1), datetime.time(9)]
    assert column_of(clocks, name)[1] == [62700, 1, 32400]
    if name != "a.xlsx":  # pandas writes them there as plain days.
        assert column_of(pd.to_timedelta([158040, 5, 60], "s"), name)[1] == [158040, 5, 60]


def test_a_file_of_float32_has_the_same_rows_as_its_csv():
    table = flowers(100)
    write(table)
    write(table.astype({"length": "float32", "width": "float32"}), "a.parquet")
    assert inspected("a.parquet").dataset.digest == inspected().dataset.digest


@pytest.mark.parametrize("cells", [[0, 3, 80], [0.5, 300, 80], [1, 2, 3]])
def test_the_range_of_a_column_that_is_never_negative_stays_so(cells):
    assert "x: {type: number, range: [-" not in draft_contract(column_of(cells)[0])
    assert "x: {type: number, range: [-" in draft_contract(column_of([-1, *cells])[0])


@pytest.mark.parametrize("currency", "$£€")
def test_whole_amounts_after_a_currency_sign(currency):
    assert column_of([f"{currency}{n}" for n in ("71,473", "950") * 2])[1] == [71473, 950] * 2


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["950 €", "1.200 €", "14.500 €", "7 €"], r"'1\.200' is ambiguous"),
        (["950", "1.200", "14.500", "7"], r"'1\.200' is ambiguous"),
        (["58:10", "59:45", "1:02:05", "1:03:00"], "'58:10' is ambiguous beside times with"),
    ],
)
def test_amounts_and_times_that_read_in_two_ways(cells, message):
    with pytest.raises(ValueError, match=message):
        column_of(cells)


def test_a_batch_that_contradicts_the_learned_spelling_is_refused():
    schema = column_of(["1.234,50", "2,5", "3,5", "4,5"], sep=";")[0].schema
    with pytest.raises(ValueError, match=r"'2\.125' is ambiguous"):
        parse_table(schema, pd.DataFrame({"x": ["2.125", "13.5"], "row": 0}))


def test_a_per_cent_sign_is_refused_where_training_leaves_the_scale_open():
    schema = column_of([0.85, 2.5, 0.31, 0.4, 0.6])[0].schema
    with pytest.raises(ValueError, match=r"'2\.5%' is ambiguous"):
        read_for(schema, "x,row\n2.5%,1\n")
    schema = column_of([0.85, 2.5, 0.31, 0.4], contract="type: number, percent: points")[0].schema
    assert read_for(schema, "x,row\n2.5%,1\n") == [2.5]


def test_a_sheets_real_number_beside_a_text_with_a_decimal_comma():
    with pytest.raises(ValueError, match=r"'2\.125' is ambiguous"):
        column_of([2.125, "13,5", 3, 4], "a.xlsx")


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        ([125000000.0, 150000050.0, 175500000.0] * 10, "a.parquet"),
        ([f"{at % 200 / 10:05.1f}" for at in range(5000)], "a.csv"),
        ([*map(str, range(200)), "05"], "a.csv"),
        (["1.5", "-nan", "2.5", "3.5"], "a.csv"),
    ],
)
def test_numbers_that_look_like_codes_or_words(cells, name):
    np.testing.assert_equal(column_of(cells, name)[1], list(map(float, cells)))
