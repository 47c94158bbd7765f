from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.sections import SplitParams
from bakeoff.data.split import make_split
from bakeoff.data.units import seeded_order
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.serving.parsing import parse_table
from tests.data.samples import (
    digits,
    inspected,
    params_for,
    pixel_table,
    validated,
    values_of,
    with_cell,
    write,
)
from tests.passengers import KEYS, passengers, write_features

TABLE = passengers()


def derived(body, table=TABLE, **keys):
    write(table)
    write_features(f"import numpy as np, pandas as pd\ndef derive(df):\n    {body}\n")
    return inspected(**KEYS | keys)


def column(dataset, name="x"):
    return values_of(dataset.schema, dataset.rows, name)


def refusal(*arguments, **keys):
    with pytest.raises(ValueError) as caught:
        derived(*arguments, **keys)
    assert caught.value.is_user_mistake
    return str(caught.value)


def test_derived_columns_join_the_schema_under_an_older_contract():
    write(TABLE)
    write_features()
    Path("contract.yaml").write_text(
        "columns: {age: {type: number}, fare: {type: number}, party: {type: number}}"
    )
    dataset = validated(**KEYS)
    assert dataset.schema.named("category") == ["title"]
    assert list(dataset.schema.raw.columns) == list(TABLE)[:-2]
    assert column(dataset, "title") == [name.split()[1][:-1] for name in TABLE.name]
    fares = TABLE.fare.str.replace("[$,]", "", regex=True).astype(float)
    ratios = fares / TABLE.party.where(TABLE.party > 0)
    assert np.array_equal(column(dataset, "fare_each"), ratios, equal_nan=True)
    assert column(dataset, "hour") == [int(time[-5:-3]) for time in TABLE.boarded]


@pytest.mark.slow
def test_every_file_format_gives_the_function_the_same_values():
    write_features()
    typed = TABLE.assign(
        fare=TABLE.fare.str.replace("[$,]", "", regex=True).astype(int),
        boarded=pd.to_datetime(TABLE.boarded, dayfirst=True),
    )
    files = [write(TABLE), write(typed, "a.parquet"), write(typed, "a.xlsx")]
    files.append(write(typed[::-1], "b.csv", sep=";", decimal=","))
    assert len({inspected(file.name, **KEYS).dataset.digest for file in files}) == 1


@pytest.mark.parametrize(
    "body",
    [
        "return {'x': df.party * 2}",
        "return {'x': [2 * size for size in df.party]}",
        "return pd.DataFrame({'x': df.party.to_numpy() * 2})",
        "df['x'] = df.party * 2",
        "return df.assign(x=df.party * 2).sort_values('party')",
        "return df.drop(columns='kind', errors='ignore').eval('x = party * 2')",
        "return {'x': df.apply(lambda row: row['party'] * 2, axis=1)}",
    ],
)
def test_each_way_to_return_a_column(body):
    dataset = derived(body).dataset
    assert column(dataset) == (TABLE.party * 2).tolist()
    assert dataset.schema.derivation.inputs == {"party": "number"}


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("df.age > 30", "number"),
        ("(df.party > 2).astype(object).where(df.age.notna())", "number"),
        (
            "df.boarded - pd.Timestamp('2020-01-01 00:00:07') + pd.to_timedelta(df.fare, 's')",
            "number",
        ),
        ("df.isna().sum(axis=1)", "number"),
        ("df.boarded.dt.date", "date"),
        ("df.boarded.dt.normalize()", "date"),
        ("df.name.str.split(',').str[1].str.split('.').str[0].str.strip()", "category"),
        ("df.name.str.split(',', expand=True)[1]", "category"),
        ("df.boarded.dt.month.astype(str)", "category"),
        ("pd.cut(df.age, [0, 18, 99])", "category"),
        ("np.where(df.party > 1, 'family', 'alone')", "category"),
    ],
)
@pytest.mark.slow
def test_a_derived_column_has_one_type_and_value_for_a_row_alone(expression, kind):
    dataset = derived(f"return {{'x': {expression}}}", keep=["x"]).dataset
    assert dataset.schema.columns["x"] == kind
    for row in (0, TABLE.age.isna().argmax()):
        alone = values_of(dataset.schema, parse_table(dataset.schema, TABLE.iloc[[row]]))
        np.testing.assert_array_equal(alone, column(dataset)[row : row + 1])


@pytest.mark.parametrize(
    "expression",
    [
        "df.fare - df.fare.mean()",
        "df.fare.rank()",
        "df.groupby('zip').fare.transform('mean')",
        "df.zip.map(df.zip.value_counts())",
        "df.fare.shift()",
        "df.fare.cumsum()",
        "df.age.fillna(df.age.median())",
        "df.age.ffill()",
        "df.fare.fillna(df.fare.median())",  # No training row lacks a fare.
        "df.fare.clip(upper=df.fare.quantile(0.997))",
        "df.zip.factorize()[0]",
        "df.zip.astype('category').cat.codes",
        "df.name.duplicated()",
        "df.index",
        "df.fare / len(df)",
        "np.random.default_rng(0).random(len(df))",
        "df.fare - globals().setdefault('mean', df.fare.mean())",
    ],
)
def test_a_column_that_depends_on_other_rows_is_refused_by_name(expression):
    message = refusal(f"return {{'fine': df.party + 1, 'x': {expression}}}")
    assert "lets 'x' depend on other rows" in message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return {'fine': df.party + 1, 'x': pd.qcut(df.fare, 4)}", "'x'.* other rows"),
        ("return pd.get_dummies(df.zip)", "(?s)depends? on other rows.*no column '"),
        ("return {'x': np.random.rand(len(df))}", "is random: 'x'"),
        ("return {'x': df['kind'] == 'lost'}", "line 3.*\n.*'kind': it is the label"),
        ("return {'x': df.kind}", "it is the label"),
        ("return {'x': df.groupby('zip')['kind'].transform('size')}", "it is the label"),
        ("return {'x': df.fare + df.get('kind', 0)}", "it is the label"),
        ("return {'x': df['Fare']}", "line 3: KeyError: 'Fare'\nIts columns are 'name'"),
        ("return {'x': 1 / 0}", "^custom/features.py, line 3: ZeroDivisionError"),
        ("raise SystemExit", "line 3: SystemExit"),
        ("return {", "custom/features.py, line 3: '{' was never closed"),
        ("return df.fare", "a DataFrame or a dict of columns; it returned a Series"),
        ("pass", "it returned nothing"),
        ("return df", "no new column"),
        ("return df.dropna().assign(x=1)", "a value for each row"),
        ("return {'x': 1}", "a value for each row"),
        ("return {'x': df.name.str.split()}", "'x' has a list"),
        ("return df.assign(age=df.age.fillna(0))", "changes the column 'age'"),
        ("return {'Age': df.age * 2}", "there is a column 'age'"),
        ("return {'kind': df.age * 2}", "there is a column 'kind'"),
        ("return pd.concat([df.age.rename('x')] * 2, axis=1)", "2 columns named 'x'"),
        ("import sklearn.impute", "line 3: it imports sklearn.impute"),
        ("from . import helpers", "which a served model lacks"),
        ("return pd.read_csv('raw/rows.csv')", r"read_csv\(\) reads"),
        ("return {'x': pd.Timestamp('today') - df.boarded}", "reads the clock"),
        ("return {'x': df.name.map(hash) % 8}", "hash"),
    ],
)
@pytest.mark.slow
def test_a_faulty_function_gets_a_short_reason(body, words):
    with pytest.raises(ValueError, match=words) as caught:
        derived(body)
    assert caught.value.is_user_mistake


def test_a_missing_text_alone_gets_what_it_gets_in_a_batch():
    schema = derived("return {'x': df.name.str.split(', ').str[1].str[:3]}").dataset.schema
    table = with_cell(TABLE[:2], 0, "name", None)
    for rows in (table[:1], table):
        assert values_of(schema, parse_table(schema, rows))[0] == ""
    assert schema.derivation.function.fillers == {"name": "Aa1Aa1, Aa. Aa Aa"}


def test_the_id_the_group_and_the_time_can_be_read():
    times = pd.to_datetime(TABLE.boarded, dayfirst=True)
    table = TABLE.assign(boarded=times.dt.strftime("%Y-%m-%d %H:%M+02:00"), note=TABLE.index // 3)
    keys = {"id": "name", "group": "note", "time": "boarded", "ignore": []}
    body = "return {'x': df.boarded.dt.hour + df.note % 2 + df.name.str.count('Mrs')}"
    expected = times.dt.hour + table.note % 2 + table.name.str.count("Mrs")
    assert column(derived(body, table, **keys).dataset) == expected.tolist()


def test_a_file_without_a_header_and_a_supplied_test_set():
    table = TABLE[["age", "name", "party", "kind"]]
    write(table[:200], "a.csv", header=False)
    write(table[200:], "b.csv", header=False)
    write_features("def derive(df): return {'x': df['1'].str.count('s') + df['2']}")
    dataset = inspected("a.csv", 3, test="b.csv", ignore=[1], features=KEYS["features"]).dataset
    assert column(dataset) == (table.name.str.count("s") + table.party).tolist()
    assert list(dataset.schema.raw.columns) == ["0", "1", "2"]


@pytest.mark.slow
def test_settings_that_cannot_work_are_refused():
    assert "Did you mean 'derive'?" in refusal("pass", features="features.derives")
    assert "no file custom/other.py" in refusal("pass", features="other.derive")
    assert "data.keep: neither" in refusal("return {'x': df.age + 1}", keep=["y"])
    assert "holds images" in refusal("pass", pixel_table(*digits()), image=[4, 4, 1])
    with pytest.raises(ValueError, match="no custom/ yet"):
        inspect_data(params_for(**KEYS).data, drafting=True)


def test_a_copy_of_the_label_is_withheld_too():
    table = TABLE.assign(note=TABLE.kind.str.upper())
    assert "a copy of the label" in refusal("return {'x': df.note.str.len() * df.age}", table)


@pytest.mark.slow
def test_a_faulty_unused_column_matters_only_if_it_is_read():
    table = with_cell(TABLE.assign(note=TABLE.age), 7, "note", "ask")
    assert "x" in derived("return {'x': df.age + 1}", table).dataset.schema.columns
    assert "row 9, column 'note': expected a number" in refusal("return {'x': df.note}", table)


@pytest.mark.slow
def test_a_column_that_only_a_rare_row_reads_is_needed():
    table = passengers(3000)
    cell = f"row.zip if row.name == {table.name[5]!r} else 'a'"
    body = f"return {{'x': [{cell} for row in df.itertuples()]}}"
    assert list(derived(body, table).dataset.schema.derivation.inputs) == ["name", "zip"]


@pytest.mark.slow
def test_leaky_derived_columns_are_left_out_unless_kept():
    body = "return {'x': df.name.str.split(',').str[0], 'y': df.age + 1, 'z': df.age + 2}"
    inspection = derived(body, ignore=[*KEYS["ignore"], "z"])
    assert "an id" in inspection.left_out["x"]
    assert inspection.dataset.schema.derivation.outputs == ["y"]
    assert derived(body, keep=["x"]).dataset.schema.derivation.outputs == ["x", "y", "z"]


@pytest.mark.slow
def test_a_function_changes_the_digest_and_moves_no_row():
    bodies = ["return {'x': df.age + 1}", "return {'x': df.name.str.len()}"]
    datasets = [derived(body).dataset for body in bodies]
    datasets.append(inspected(**KEYS | {"features": None}).dataset)
    assert len({dataset.digest for dataset in datasets}) == 3
    tests = {tuple(make_split(dataset, SplitParams())[0].test) for dataset in datasets}
    assert len(tests) == 1
    assert derived(f"{bodies[0]}  # Older.").dataset.digest == datasets[0].digest


@pytest.mark.slow
def test_file_order_cannot_part_rows_that_differ_only_in_what_is_derived():
    table = pd.concat([TABLE, TABLE[:30].assign(name="A, Dr. B")])
    orders = []
    for rows in (table, table[::-1]):
        dataset = derived("return {'x': df.name.str.len()}", rows).dataset
        orders.append(np.array(column(dataset))[seeded_order(dataset, 0)].tolist())
    assert orders[0] == orders[1]


@pytest.mark.parametrize("others", [[], ["member"]])
def test_derived_columns_tell_rows_apart_where_the_raw_ones_cannot(others):
    table = pd.concat([TABLE[["fare", *others, "kind"]]] * 2)
    dataset = derived("return {'x': df.fare / 7}", table, ignore=["fare"]).dataset
    assert np.array_equal(*dataset.units.reshape(2, -1))
    assert len(set(dataset.units)) > 250
