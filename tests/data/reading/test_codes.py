"""Codes, ids and levels."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.data.normalize import fit_encoder
from bakeoff.project.creation.drafts import draft_contract
from bakeoff.serving.parsing import parse_table
from tests.data.samples import column_of, inspected, write
from tests.projects import flowers

LONG = [str(4006381333900 + 7 * at) for at in range(6)]


def slots(dataset, cells):
    encoder = fit_encoder(dataset, np.arange(len(dataset.rows)))
    rows = parse_table(dataset.schema, pd.DataFrame({"x": cells, "row": 0}))
    return encoder.encode(dataset.schema, rows, "trees")[:, -1].tolist()


@pytest.mark.parametrize(
    "codes",
    [
        ["042", "250.00", "250.0", "038.1", "038.10", "008.45"],
        ["10001", "90210", "00501"],
        LONG,
        ["9007199254740993", "9007199254740992"],
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
def test_codes_stay_as_written(codes, name):
    dataset, values = column_of(codes * 10, name)
    assert values == codes * 10
    assert len(set(slots(dataset, codes)) - {0}) == len(codes)


def test_a_leading_zero_counts_far_below_the_first_rows():
    assert column_of(["10001", "90210"] * 10_000 + ["00501"])[1][-2:] == ["90210", "00501"]


@pytest.mark.parametrize("start", [20_000_000, 4006381333900, 9007199254740993])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_long_running_id_is_left_out(start, name):
    ids = pd.array(start + np.random.default_rng(0).permutation(200))
    ids[7] = None
    write(flowers(200).assign(order=ids), name)
    assert list(inspected(name).left_out) == ["order"]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "2", "3"] * 10, "category"),
        (pd.Categorical([1, 2, 3] * 10), "category"),
        (pd.Categorical(["2024-01-01", "2024-01-02"] * 15), "category"),
        ([1, 2, 3] * 10, "number"),
        ([int(code) for code in LONG] * 5, "category"),
        # pandas leaves these as text only because it cannot read them.
        (["$5", "$7.50", "$9"] * 10, "number"),
        (["1", "?", "3"] * 10, "number"),
        (["2024-01-01", "2024-01-02"] * 15, "date"),
    ],
)
def test_the_types_of_parquet_are_believed(cells, kind):
    assert column_of(cells, "a.parquet")[0].schema.columns["x"] == kind


def test_na_is_a_level_among_codes_or_by_the_contract():
    regions = ["EMEA", "NA", "", "APAC"] * 5
    dataset, values = column_of(regions)
    assert (values, "levels: [NA]" in draft_contract(dataset)) == (regions, True)
    assert len(set(slots(dataset, regions))) == 4
    for others in (["Europe", "Asia"], ["MALE", "FEMALE"]):
        cells = [*others, "NA", ""] * 5
        assert column_of(cells)[1][:4] == [*others, "", ""]
        assert column_of(cells, contract="type: category, levels: [NA]")[1] == cells


def test_letter_case_makes_no_level_unless_the_contract_lists_both():
    cells = ["sand", "Sand", "sand", "clay", "SAND", "Sand", "sand", "clay"]
    assert set(column_of(cells)[1]) == {"sand", "clay"}
    dataset, values = column_of(cells, contract="type: category, levels: [Sand, sand]")
    assert values[:2] == cells[:2]
    assert len(set(slots(dataset, ["Sand", "sand", "clay"])) - {0}) == 3


def test_bits_and_words_are_the_same_truths():
    dataset, _ = column_of([True, True, False] * 5)
    expected = slots(dataset, [True, False])
    assert 0 not in expected
    for cells in ([1, 0], ["1", "0"], [1.0, 0.0], ["TRUE", "false"]):
        assert slots(dataset, cells) == expected


def test_a_number_stands_for_a_code_only_if_it_can_be_no_other():
    dataset, _ = column_of(["250.10", "250.1", "401.90", "042", "V58"] * 5)
    assert slots(dataset, [401.9, 42]) == slots(dataset, ["401.90", "042"])
    with pytest.raises(ValueError, match=r"row 2, column 'x'.*'250.1' or '250.10'.*in JSON"):
        slots(dataset, [42, 250.1])
    with pytest.raises(ValueError, match="lost its last digits"):
        slots(dataset, [9007199254740993.0])


def test_a_rare_code_is_not_taken_for_its_common_twin():
    dataset, _ = column_of(["042", "V58"] * 5 + ["42"])
    common, rare = slots(dataset, ["042", "42"])
    assert (common > 0, rare) == (True, 0)


def test_rows_keep_their_identity_and_side_when_saved_with_fewer_digits():
    table = flowers(200).assign(length=np.random.default_rng(0).normal(10, 1, 200))
    found = []
    for digits in (17, 15, 12):
        write(table, float_format=f"%.{digits}g")
        found.append(inspected().dataset)
    assert len({dataset.digest for dataset in found}) == 1
    assert len({dataset.split_keys.tobytes() for dataset in found}) == 1


@pytest.mark.parametrize(
    ("classes", "label_type"),
    [
        (["0", "1"], "int"),
        (["-1", "1"], "int"),
        (["FALSE", "TRUE"], "bool"),
        (["0.5", "1.0"], "float"),
        (["01", "02"], "text"),
        (["1.1", "1.10"], "text"),
        (["1", "a"], "text"),
    ],
)
def test_the_labels_type(classes, label_type):
    write(flowers(20).assign(kind=classes * 10))
    assert inspected().dataset.schema.label_type == label_type
    write(flowers(20).assign(kind=classes * 10), "a.parquet")
    assert inspected("a.parquet").dataset.schema.label_type == "text"


def test_a_list_in_a_cell_is_refused_by_its_column():
    schema = column_of(["a", "b", "c"] * 2)[0].schema
    with pytest.raises(ValueError, match="'x' has a list"):
        parse_table(schema, pd.DataFrame({"x": [["a"]], "row": 0}))
