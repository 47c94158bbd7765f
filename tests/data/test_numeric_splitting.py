import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.sections import SplitParams
from bakeoff.data.normalize import fit_encoder
from bakeoff.data.split import make_split
from tests.data.samples import inspected, write
from tests.data.test_splitting import assert_apart

TARGETS = {
    "skewed": lambda random, rows: random.lognormal(0, 1.5, rows),
    "ties": lambda random, rows: random.integers(1, 6, rows),
    "zeros": lambda random, rows: random.lognormal(size=rows) * (np.arange(rows) % 7 == 0),
    "capped": lambda random, rows: np.minimum(random.normal(size=rows), -0.5),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_of(rows, shape="skewed", seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 4))).add_prefix("x")
    return table.assign(y=TARGETS[shape](random, rows))


def read(table, **data):
    write(table)
    return inspected(target="y", task="regression", **data)


def parts_of(dataset, **keys):
    split = make_split(dataset, SplitParams(validation=0.2, test=0.2, **keys))[0]
    return split.train, split.held_out, split.test


@pytest.mark.parametrize("shape", TARGETS)
@pytest.mark.parametrize("rows", [30, 1000])
def test_each_split_has_its_share_of_the_low_and_the_high_targets(shape, rows):
    dataset = read(table_of(rows, shape)).dataset
    values = dataset.values
    levels = np.arange(1, 10) / 10 if rows > 200 else [0.5]
    for seed in range(5):
        parts = parts_of(dataset, seed=seed)
        assert sorted(np.concatenate(parts)) == list(range(rows))
        for edge in np.quantile(values, levels, method="inverted_cdf"):
            for part, share in zip(parts, (0.6, 0.2, 0.2), strict=True):
                assert abs((values[part] <= edge).sum() - share * (values <= edge).sum()) <= 1.5
    assert fit_encoder(dataset, parts[0]) == fit_encoder(dataset, parts[0][::-1])


@pytest.mark.parametrize("shape", TARGETS)
def test_rows_keep_their_split_when_the_data_is_reordered_or_grows(shape):
    def sides(table):
        dataset = read(table).dataset
        return [
            list(zip(dataset.split_keys[p], dataset.values[p], strict=True))
            for p in parts_of(dataset)
        ]

    table = table_of(1000, shape)
    table = pd.concat([table, table[:40].assign(y=table.y[:40] + 0.001)])
    before = sides(table)
    assert sides(table.sample(frac=1, random_state=0)) == before
    after = sides(pd.concat([table_of(200, shape, seed=1), table]))
    kept = sum(len(set(old) & set(new)) for old, new in zip(before, after, strict=True))
    assert kept >= 0.95 * len(table)


def test_equal_rows_stay_together_and_their_targets_are_named():
    table = table_of(100).assign(y=np.arange(100) * 37 % 100)
    dataset = read(pd.concat([table, table[1:2].assign(y=37.5)])).dataset
    assert dataset.units[1] == dataset.units[100]
    assert make_split(dataset, SplitParams())[1][1] == (
        "Targets differ in 1 of the sets of equal rows, such as rows.csv, row 3 (37.0) and "
        "rows.csv, row 102 (37.5)."
    )


def test_near_copies_are_one_unit():
    table = table_of(300)
    noise = np.random.default_rng(1).normal(0, 1e-3, table.shape)
    units = read(pd.concat([table, table + noise])).dataset.units
    assert (units[:300] == units[300:]).all() and len(set(units)) == 300


@pytest.mark.parametrize(("name", "noise"), [("patient", 0), ("kunde", 0), ("kunde", 0.1)])
def test_subjects_and_ids_are_found(name, noise):
    random = np.random.default_rng(1)
    subject = random.integers(150, size=900)
    table = table_of(900).assign(
        y=random.normal(size=150)[subject] + random.normal(0, noise, 900),
        visit_id=[f"V{number}" for number in random.permutation(900)],
        **{name: [f"K-{number}" for number in subject]},
    )
    found = read(table)
    assert {key: own.column for key, own in found.chosen.items()} == {
        "group": name,
        "id": "visit_id",
    }
    assert found.left_out == {}
    assert_apart(found.dataset, *parts_of(found.dataset))


def test_a_target_that_grows_is_split_by_its_date():
    table = table_of(400, "ties").assign(date=pd.date_range("2020-01-01", periods=400))
    found = read(table.assign(y=table.y + np.arange(400)))
    assert found.chosen["time"].column == "date"
    assert_apart(found.dataset, *parts_of(found.dataset))


def test_training_rows_that_have_one_target_are_refused():
    table = table_of(100).assign(day=range(100), y=np.arange(100) // 95)
    with pytest.raises(UserError, match=r"left to train on has the target 0\.0"):
        parts_of(read(table, time="day").dataset)
