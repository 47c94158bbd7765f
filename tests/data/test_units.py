from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine

from bakeoff.config.errors import UserError
from bakeoff.config.sections import SplitParams
from bakeoff.data.memory import remember
from bakeoff.data.reading.rows import hash_keys
from bakeoff.data.split import make_split
from bakeoff.data.units import independent_units
from bakeoff.serving.cells import as_text, hash_texts, loose
from bakeoff.serving.memory import Memory
from tests.data.samples import inspected, write
from tests.leaky import customers, noise, photograph, repeated, saved, spells, visits


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(table, **data):
    write(table)
    return inspected(**data)


def chosen(inspection):
    return {key: choice.column for key, choice in inspection.chosen.items()}


def split_of(dataset):
    return make_split(dataset, SplitParams(validation=0.2, test=0.2))[0]


def assert_units_are(dataset, originals, merged=0.02):
    units = pd.Series(dataset.units).groupby(np.asarray(originals))
    assert (units.nunique() > 1).mean() <= 0.005
    assert len(set(dataset.units)) >= (1 - merged) * units.ngroups


@pytest.mark.parametrize(
    ("subjects", "times", "name", "write_as"),
    [
        (400, 8, "customer_id", "C{:04}".format),
        (400, 8, "CustomerID", int),
        (30, 60, "Patient", "p{}".format),
        (900, 2, "acct_no", "{:06}".format),
        (200, 5, "kunde", "K-{}".format),
        (200, 5, "kunde", lambda number: 70_000 + 13 * number),
        (25, 80, "site_id", int),
    ],
)
@pytest.mark.parametrize("ignored", [False, True])
def test_a_repeating_id_is_the_group(subjects, times, name, write_as, ignored):
    table = visits(subjects, times, name, write_as)
    found = read(table, ignore=[name] * ignored)
    assert chosen(found) == {"group": name}
    assert name not in found.dataset.schema.columns and name not in found.left_out
    assert_units_are(found.dataset, table.index, merged=0)
    assert np.array_equal(found.dataset.groups, inspected(group=name).dataset.groups)


def test_one_line_undoes_a_choice():
    for undo in ({"group": False}, {"keep": ["customer_id"]}):
        found = read(visits(), **undo)
        assert not found.chosen and len(set(found.dataset.units)) == 3200
    assert read(spells(), time=False).dataset.times is None
    assert read(customers(100), id=False).dataset.ids is None
    assert len(set(read(repeated(noise(100), 3, 1e-3), near_copies=False).dataset.units)) == 300


def test_the_first_column_of_a_file_with_no_header_can_be_the_group():
    write(visits()[["customer_id", "x0", "kind"]], header=False)
    assert inspected(target=2, group=0).dataset.schema.group == "0"


def test_an_id_that_some_rows_lack_still_keeps_the_others_together():
    table = visits()
    table.loc[table.index < 20, "customer_id"] = None
    found = read(table)
    assert chosen(found) == {"id": "customer_id"}
    assert len(set(found.dataset.units)) == 380 + 20 * 8


def test_a_few_stores_and_a_telling_quantity_stay_features(rng):
    table = noise(3000).assign(store_id=rng.integers(40, size=3000))
    table["device"] = rng.choice([f"phone {letter}" for letter in "abcdefghijklmno"], 3000)
    table["score"] = rng.integers(100, size=3000)
    table["kind"] = np.where(table.score + rng.normal(0, 5, 3000) > 50, "yes", "no")
    found = read(table)
    assert not found.chosen and len(set(found.dataset.units)) == 3000


def test_a_value_that_gives_away_its_subject_joins_the_rows_and_stays_a_feature():
    table = visits().drop(columns="customer_id")
    found = read(table.assign(height=noise(400, seed=5).x0[table.index]))
    assert "height" in found.dataset.schema.columns
    assert_units_are(found.dataset, table.index)


def test_rows_that_are_equal_by_chance_do_not_chain_the_groups(rng):
    table = visits().assign(x0=rng.integers(110, size=3200), x1=rng.integers(110, size=3200))
    dataset = read(table[["customer_id", "x0", "x1", "kind"]]).dataset
    assert_units_are(dataset, table.index, merged=0)


@pytest.mark.parametrize(("rows", "times", "columns"), [(150, 20, 6), (60, 50, 2), (400, 3, 30)])
def test_copies_of_continuous_rows_are_no_low_cardinality_table(rows, times, columns, rng):
    table = repeated(noise(rows, columns), rng.integers(times, 2 * times, rows))
    dataset = read(table).dataset
    assert not dataset.schema.low_cardinality
    assert_units_are(dataset, table.index)


@pytest.mark.parametrize(
    ("rows", "times", "columns", "jitter"),
    [(600, 5, 6, 1e-3), (600, 5, 2, 1e-3), (80, 30, 4, 1e-2), (900, 2, 12, 0.1), (200, 3, 90, 0.1)],
)
def test_near_copies_are_one_unit_in_any_order(rows, times, columns, jitter, rng):
    table = noise(rows, columns).assign(shop=rng.choice(["a", "b", None], rows))
    table.loc[::7, "x1"] = np.nan
    table = repeated(table, times, jitter)
    dataset = read(table).dataset
    assert_units_are(dataset, table.index)
    assert np.array_equal(read(table.iloc[::-1, ::-1]).dataset.units[::-1], dataset.units)


def test_near_copies_of_a_few_rows_are_found_too():
    table = noise(2000)
    table = pd.concat([table, repeated(table[:40], 1, 1e-3)])
    assert_units_are(read(table).dataset, table.index, merged=0)


def test_two_exports_with_no_id_are_matched_by_their_other_columns(rng):
    later = customers(900, week=1).assign(usage=rng.normal(size=900).round(3))
    table = pd.concat([customers(800), later]).drop(columns="customer_id")
    table["region"] = table.index * 7919 % 40
    table["visits"] = table.index * 104_729 % 53
    assert_units_are(read(table).dataset, table.index, merged=0.05)


def test_rows_that_share_only_their_shop_stay_apart():
    table = repeated(noise(50), 40).assign(**noise(2000, 2, seed=7).to_dict("list"))
    assert len(set(read(table).dataset.units)) == 2000


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_distinct_rows_stay_apart(load):
    found = read(load(as_frame=True).frame, target="target")
    assert not found.chosen
    assert len(set(found.dataset.units)) == len(set(found.dataset.identities))


def test_tight_classes_are_not_taken_for_copies():
    table = repeated(noise(30).assign(kind=range(30)), 40, 1e-3)
    assert len(set(read(table).dataset.units)) == len(table)


def test_a_photograph_saved_again_is_one_unit():
    for number in range(60):
        for quality, side in ((95, 96), (30, 96), (75, 48), (60, 200)):
            name = f"pictures/{number % 2}/{number}-{quality}.jpg"
            write(saved(photograph(number), quality, side), name)
    dataset = inspected("pictures", None).dataset
    assert_units_are(dataset, [Path(file).name.split("-")[0] for file in dataset.files], merged=0)


def test_sub_folders_of_images_are_the_groups():
    for number in range(60):
        write(
            saved(photograph(number)), f"pictures/{number % 2}/patient {number // 4}/{number}.jpg"
        )
    found = inspected("pictures", None)
    assert chosen(found) == {"group": "folder"}
    assert_units_are(found.dataset, [Path(file).parent.name for file in found.dataset.files], 0)
    assert np.array_equal(
        inspected("pictures", None, group="folder").dataset.units, found.dataset.units
    )
    with pytest.raises(UserError, match="give it as 'folder'"):
        inspected("pictures", None, group="patient")


def test_a_subject_keeps_its_split_when_its_columns_change():
    assert chosen(read(customers(1000))) == {"id": "customer_id"}
    before = split_of(read(customers(1000), id="customer_id").dataset)
    after = split_of(read(customers(1200, week=1), id="customer_id").dataset)
    assert np.isin(after.test[after.test < 1000], before.test).mean() > 0.9


def test_an_id_that_params_do_not_name_moves_no_row():
    table = customers(500)
    found, plain = read(table).dataset, read(table.drop(columns="customer_id")).dataset
    assert found.ids is not None and np.array_equal(found.units, plain.units)


@pytest.mark.parametrize("by_label", [False, True])
def test_a_counter_that_starts_again_is_no_id(by_label):
    for seed, name in enumerate(("a.csv", "b.csv")):
        table = noise(300, seed=seed)
        write((table.sort_values("kind") if by_label else table).assign(id=range(1, 301)), name)
    assert not inspected().chosen
    given = inspected("a.csv", test="b.csv", id="id")
    assert "It is no id for those 300 rows" in " ".join(given.notes)
    assert len(set(given.dataset.units)) == 600


def test_subjects_listed_in_the_same_order_twice_are_not_a_counter():
    for week in (0, 1):
        write(customers(300, week).assign(customer_id=range(1, 301)), f"{week}.csv")
    assert len(set(inspected(id="customer_id", near_copies=False).dataset.units)) == 300


def test_a_row_number_is_never_the_id():
    assert not read(noise(100).assign(**{"Unnamed: 0": range(100)})).chosen


def test_ids_hash_alike_by_the_quick_way_and_the_slow():
    texts = ["C17", "c-17_b", "007", "7.0", " a  b ", "Straße", "0", "none"]
    expected = hash_texts([loose(as_text(text)) for text in texts]).tolist()
    assert hash_keys(pd.Series([*texts, "N/A", "", None])).tolist() == [*expected, 0, 0, 0]


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), "shuffled"])
@pytest.mark.parametrize(("rows", "days", "flipped"), [(2000, 400, 0), (400, 150, 0.1)])
def test_a_label_that_comes_in_spells_is_held_out_by_time(order, rows, days, flipped, rng):
    table = spells(rows, days)
    table.loc[rng.random(rows) < flipped, "kind"] = "yes"
    table = table.sample(frac=1, random_state=0) if order == "shuffled" else table[order]
    for ignore in ([], ["seen_on"]):
        found = read(table, ignore=ignore)
        assert chosen(found) == {"time": "seen_on"}
        split, times = split_of(found.dataset), found.dataset.times
        assert times[split.train].max() < times[split.test].min()


@pytest.mark.parametrize("name", ["date_of_birth", "DOB", "fecha"])
@pytest.mark.parametrize("in_order", [False, True])
def test_a_date_of_birth_is_not_the_time(name, in_order, rng):
    age = rng.uniform(18, 85, 2000)
    born = pd.Timestamp("2025-01-01") - pd.to_timedelta((age * 365).round(), "D")
    table = noise(2000).assign(kind=age + rng.normal(0, 3, 2000) > 60, **{name: born})
    found = read(table.sort_values(name) if in_order else table)
    assert not found.chosen and name in found.dataset.schema.columns


def test_a_date_that_says_nothing_of_the_label_stays_a_feature():
    table = spells().assign(kind=noise(2000).kind)
    assert not read(table).chosen
    assert not read(repeated(table[::4], 5, 1e-3).sort_values("seen_on")).chosen


@pytest.mark.parametrize(("start", "day"), [(45_292, 1), (1_704_067_200, 86_400)])
def test_a_date_that_was_saved_as_a_number_is_the_time_too(start, day):
    table = spells()
    table["seen_on"] = start + day * (pd.to_datetime(table.seen_on) - pd.Timestamp("2024")).dt.days
    assert chosen(read(table)) == {"time": "seen_on"}


def test_spells_are_counted_as_periods_only_if_the_features_drift(rng):
    table = spells()
    telling = read(table.assign(x0=table.x0 + 3 * (table.kind == "yes"))).dataset
    assert independent_units(telling, np.arange(2000)) is None
    drifting = read(table.assign(x0=rng.normal(size=2000).cumsum())).dataset
    assert 10 <= len(set(independent_units(drifting, np.arange(2000)))) <= 40  # Of 40 spells.


def test_classes_collected_one_after_another_lose_their_date():
    table = spells().assign(kind=["no"] * 1400 + ["yes"] * 600)
    assert "collected at different times" in read(table).left_out["seen_on"]


@pytest.mark.parametrize("filled", [lambda rows: rows.x0, lambda rows: rows.x0.gt(0).map(str)])
def test_a_column_that_is_empty_for_one_class_is_a_copy_of_the_label(filled):
    table = noise(300)
    table["refund"] = filled(table).where(table.kind == "yes")
    assert "it is empty just where that is 'no'" in read(table).left_out["refund"]
    table.loc[::9, "refund"] = None
    assert "refund" in read(table).dataset.schema.columns


CHANGES = {
    "one ticks": lambda table: table.assign(tenure_days=table.tenure_days + 7),
    "two change": lambda table: table.assign(tenure_days=table.tenure_days * 2, usage=-table.usage),
    "a category changes": lambda table: table.assign(plan="pro"),
    "all are rounded": lambda table: table.round({"usage": 2, "spend": 1, "load": 2, "age": 2}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_model_knows_its_rows_after_a_change_and_takes_few_new_ones_for_them(change):
    table = customers(3000).drop(columns="customer_id")
    table[["load", "age"]] = noise(3000)[["x0", "x1"]]
    remember(read(table).dataset, np.arange(2000)).save(Path("seen.npz"))
    later, memory = read(CHANGES[change](table)).dataset, Memory.load(Path("seen.npz"))
    known = memory.recognises(later.schema, later.rows)
    assert known[:2000].mean() > 0.99 and known[2000:].mean() < 0.1
    assert not memory.recognises(later.schema, later.rows.take(slice(2000, None))).any()


def test_a_model_knows_its_photographs_at_another_quality():
    def pictures(quality, side):
        for number in range(200):
            write(
                saved(photograph(number), quality, side), f"pictures/{number // 100}/{number}.jpg"
            )
        return inspected("pictures", None, image=[64, 64, 3]).dataset

    memory, later = remember(pictures(95, 96), np.arange(100)), pictures(50, 70)
    known = memory.recognises(later.schema, later.rows)
    assert known[:100].all() and known[100:].mean() < 0.15
