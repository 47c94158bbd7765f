from itertools import combinations

import numpy as np
import pytest

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import read_typed
from bakeoff.config.sections import SplitParams
from bakeoff.data.dataset import Dataset, save_dataset
from bakeoff.data.holdout import hold_out
from bakeoff.data.identity import split_prints
from bakeoff.data.split import SplitSummary, load_split, make_split, split_data
from bakeoff.data.units import with_units
from bakeoff.params import load_params
from bakeoff.serving.cells import hash_texts
from bakeoff.serving.fingerprints import fingerprints, identities
from bakeoff.serving.schema import Rows, Schema
from tests.projects import write_params


def dataset_of(labels, values=None, *, groups=None, times=None, test=0, repeats=False):
    """One number a row; the last `test` rows are a supplied test file."""
    labels = np.asarray(labels)
    count = len(labels)
    values = np.arange(count) if values is None else np.asarray(values)
    classes = [f"c{index}" for index in range(labels.max() + 1)]
    schema = Schema(classes, "y", {"x": "number"}, {}, low_cardinality=repeats)
    rows = Rows(values.astype(np.float64)[:, None], np.empty((count, 0), np.int32), [])
    supplied = np.arange(count) >= count - test
    prints, hashes = fingerprints(schema, rows), hash_texts(classes)[labels]
    dataset = Dataset(
        schema,
        rows,
        ["train.csv", "test.csv"],
        "digest",
        labels,
        identities(schema, prints, hashes),
        identities(schema, split_prints(schema, rows, prints), hashes),
        np.empty(0),
        supplied,
        supplied.astype(int),
        np.arange(count) + 2,
        None if groups is None else hash_texts([str(group) for group in groups]),
        None if times is None else np.asarray(times, np.float64),
    )
    return with_units(dataset)


def split_of(dataset, **keys):
    return make_split(dataset, SplitParams(**keys))[0]


def parts(split):
    return [rows for fold in split.folds for rows in (fold.train, fold.validation, split.test)]


def assert_apart(dataset, *in_time_order):
    for early, late in combinations(in_time_order, 2):
        assert len(early) and len(late)
        assert not np.isin(dataset.identities[early], dataset.identities[late]).any()
        if dataset.groups is not None:
            assert not np.isin(dataset.groups[early], dataset.groups[late]).any()
        if dataset.times is not None:
            assert dataset.times[early].max() < dataset.times[late].min()


def random_dataset(seed):
    """Every mix of groups and time, with copies that link groups."""
    random = np.random.default_rng(seed)
    count = int(random.integers(400, 900))
    return dataset_of(
        random.choice(3, count, p=[0.5, 0.3, 0.2]),
        random.integers(count * 15, size=count),
        groups=random.integers(count // 4, size=count) if seed & 1 else None,
        times=random.integers(200, size=count) if seed & 2 else None,
    )


@pytest.mark.parametrize("folds", [1, 4])
@pytest.mark.parametrize("seed", range(16))
def test_nothing_leaks_and_file_order_never_matters(seed, folds):
    dataset = random_dataset(seed)
    split = split_of(dataset, folds=folds, seed=seed)
    for fold in split.folds:
        assert_apart(dataset, fold.train, fold.validation, split.test)
    assert_apart(dataset, split.train, split.test)
    assert_apart(dataset, *hold_out(dataset, split.train, 0.1, seed))
    assert len(set(split.held_out)) == len(split.held_out)
    if dataset.times is None:
        assert {*split.train, *split.held_out, *split.test} == set(range(len(dataset.labels)))
    shuffled = dataset.take(np.random.default_rng(0).permutation(len(dataset.labels)))
    again = split_of(shuffled, folds=folds, seed=seed)
    for ours, theirs in zip(parts(split), parts(again), strict=True):
        assert np.array_equal(dataset.identities[ours], shuffled.identities[theirs])
        assert np.array_equal(dataset.labels[ours], shuffled.labels[theirs])


@pytest.mark.parametrize("seed", range(10))
def test_each_class_gives_its_share(seed):
    sizes = np.random.default_rng(seed).integers(10, 400, size=8)
    dataset = dataset_of(np.repeat(np.arange(8), sizes))
    split = split_of(dataset, validation=0.2, test=0.15, seed=seed)
    assert np.abs(np.bincount(dataset.labels[split.test]) - 0.15 * sizes).max() <= 1
    assert np.abs(np.bincount(dataset.labels[split.held_out]) - 0.2 * sizes).max() <= 1.5
    folded = split_of(dataset, folds=5, test=0.15, seed=seed)
    counts = [np.bincount(dataset.labels[fold.validation]) for fold in folded.folds]
    assert np.ptp(counts, axis=0).max() <= 1
    assert sorted(folded.held_out) == sorted(folded.train)
    assert np.array_equal(folded.test, split.test)


def test_the_seed_chooses_the_rows_and_a_prefix_is_a_fair_sample():
    dataset = dataset_of(np.repeat([0, 1], 1000))
    assert len({*split_of(dataset, seed=0).test} & {*split_of(dataset, seed=1).test}) < 50
    assert 0.4 < dataset.labels[split_of(dataset).train[:200]].mean() < 0.6


@pytest.mark.parametrize("seed", range(5))
def test_a_grown_data_set_moves_few_rows(seed):
    grown = dataset_of(np.random.default_rng(seed).integers(3, size=1200))
    before, after = split_of(grown.take(np.arange(1000)), seed=seed), split_of(grown, seed=seed)
    stayed = sum(np.isin(a, b).sum() for a, b in zip(parts(before), parts(after), strict=True))
    assert stayed >= 970


def test_rare_classes_are_named():
    with pytest.raises(UserError, match=r"'c2', 'c3': found 2, 1, expected at least 3.*\n.*merge"):
        split_of(dataset_of(np.repeat(range(4), [100, 100, 2, 1])))


def test_three_rows_of_a_class_reach_every_split():
    dataset = dataset_of(np.repeat(range(3), [100, 100, 3]))
    assert [(dataset.labels[rows] == 2).sum() for rows in parts(split_of(dataset))] == [1, 1, 1]


def test_copies_stay_together_and_a_conflict_is_reported():
    labels = np.r_[np.arange(100) % 2, np.arange(10) % 2]
    labels[100] = 1
    dataset = dataset_of(labels, np.r_[:100, :10])
    split, notes = make_split(dataset, SplitParams(validation=0.3, test=0.3))
    assert_apart(dataset, *parts(split))
    assert notes[0].startswith("10 rows repeat")
    assert "conflict in 1 of" in notes[1]
    assert "train.csv, row 2 ('c0') and train.csv, row 102 ('c1')" in notes[1]


@pytest.mark.parametrize("seed", range(10))
def test_a_giant_group_does_not_swallow_the_test_set(seed):
    dataset = dataset_of(np.arange(600) % 2, groups=np.r_[np.zeros(400), 1 + np.arange(200) // 20])
    assert 40 <= len(split_of(dataset, seed=seed).test) <= 80


def test_a_few_groups_of_mixed_classes_split():
    labels = np.random.default_rng(0).integers(10, size=1200)
    dataset = dataset_of(labels, groups=np.arange(1200) // 100)
    assert [len(rows) for rows in parts(split_of(dataset))] == [1000, 100, 100]


def test_a_chain_of_equal_rows_links_groups():
    values = np.r_[(np.arange(100) + 1) // 2, 100:300]
    dataset = dataset_of(np.arange(300) % 2, values, groups=np.arange(300) // 2)
    assert np.isin(np.arange(100), split_of(dataset).train).all()


def test_a_supplied_test_file_is_kept_whole():
    dataset = dataset_of(np.arange(600) % 2, np.r_[:500, 490:590], test=100)
    split, notes = make_split(dataset, SplitParams())
    assert sorted(split.test) == list(range(500, 600))
    assert sorted([*split.train, *split.held_out]) == list(range(490))
    assert any(note.startswith("10 training rows equal a test row") for note in notes)


def test_groups_of_a_supplied_test_file_leave_training():
    dataset = dataset_of(np.arange(600) % 2, groups=np.arange(600) // 30, test=100)
    split, notes = make_split(dataset, SplitParams())
    assert_apart(dataset, *parts(split))
    assert len(split.test) == 100
    assert notes[0].startswith("20 training rows share a group")


def test_training_rows_from_the_period_of_a_supplied_test_file_are_left_out():
    dataset = dataset_of(np.arange(130) % 2, times=np.r_[:100, 80:110], test=30)
    split, notes = make_split(dataset, SplitParams())
    assert sorted([*split.train, *split.held_out]) == list(range(81))
    assert len(split.test) == 30
    assert any(note.startswith("19 training rows are later than the first test") for note in notes)


def test_a_test_file_drawn_from_all_times_costs_no_rows_and_is_called_no_forecast():
    dataset = dataset_of(np.arange(125) % 2, times=np.r_[:100, 2:100:4], test=25)
    split, notes = make_split(dataset, SplitParams())
    assert sorted([*split.train, *split.held_out]) == list(range(100))
    assert any("not a later period: 97 of the 100 training rows" in note for note in notes)


def test_a_test_file_that_copies_training_stops():
    with pytest.raises(UserError, match=r"100 of the 100 rows of data\.test are copies"):
        split_of(dataset_of(np.arange(600) % 2, np.r_[:500, :100], test=100))


@pytest.mark.parametrize("test", [0, 400])
def test_a_table_of_repeats_splits(test):
    random = np.random.default_rng(0)
    labels, values = random.integers(2, size=1650), random.integers(14, size=1650)
    split, notes = make_split(dataset_of(labels, values, test=test, repeats=True), SplitParams())
    assert len(split.test) == (test or 165)
    assert sum(map(len, parts(split))) == 1650
    assert notes == []


def test_time_holds_out_the_latest_rows_and_folds_chain_forward():
    dataset = dataset_of(np.arange(1000) % 2, times=np.arange(1000))
    split = split_of(dataset)
    assert (sorted(split.held_out), sorted(split.test)) == ([*range(800, 900)], [*range(900, 1000)])
    folds = split_of(dataset, folds=2).folds
    assert [(len(f.train), min(f.validation), max(f.validation)) for f in folds] == [
        (300, 300, 599),
        (600, 600, 899),
    ]


def test_groups_that_span_all_time_are_still_kept_apart():
    rows = np.arange(3000)
    dataset = dataset_of(rows % 7 % 2, groups=rows % 30, times=rows // 30)
    split, notes = make_split(dataset, SplitParams())
    assert_apart(dataset, *parts(split))
    assert f"{3000 - sum(map(len, parts(split))):,} rows were left out" in notes[-1]


@pytest.mark.parametrize("folds", [1, 3])
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"groups": np.arange(60) // 30}, "cannot fill.*data.group"),
        ({"times": np.zeros(60)}, "cannot fill.*data.time"),
        ({"times": np.arange(60) + 100 * (np.arange(60) % 10 == 0)}, "No row of class 'c1'"),
        ({"times": np.r_[np.nan, :59]}, "train.csv, row 2: the data.time column is empty"),
    ],
)
def test_rows_that_cannot_be_split_are_explained(keys, message, folds):
    with pytest.raises(UserError, match=message):
        split_of(dataset_of((np.arange(60) % 10 == 0).astype(int), **keys), folds=folds)


def test_the_stage_writes_the_same_bytes_twice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_params(tmp_path)
    save_dataset(dataset_of(np.arange(100) % 2))
    written = []
    for _ in range(2):
        split_data(load_params().split)
        written.append({path.name: path.read_bytes() for path in layout.SPLIT.iterdir()})
    assert written[0] == written[1]
    assert len(load_split().test) == 20
    counts = {"train": [30, 30], "validation": [10, 10], "test": [10, 10]}
    assert read_typed(layout.SPLIT_SUMMARY, SplitSummary) == SplitSummary(counts, [])
