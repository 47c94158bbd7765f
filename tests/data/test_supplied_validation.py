import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.sections import SplitParams
from bakeoff.data.split import make_split
from tests.data.samples import digits, inspected, write, write_idx
from tests.projects import flowers

ROWS = flowers(400)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dataset_of(train, validation, test=None, **data):
    parts = {"train": train, "validation": validation, "test": test}
    paths = {key: write(rows, f"{key}.csv").name for key, rows in parts.items() if rows is not None}
    return inspected(**paths, **data).dataset


def files_of(dataset, rows):
    return {dataset.files[index] for index in dataset.file_index[rows]}


def test_its_rows_rank_and_test_rows_come_from_the_training_file():
    dataset = dataset_of(ROWS[:300], ROWS[300:])
    split, _ = make_split(dataset, SplitParams(test=0.2))
    assert sorted(split.held_out) == list(range(300, 400))
    assert (len(split.train), len(split.test)) == (240, 60)
    assert files_of(dataset, split.test) == {"train.csv"}


def test_training_gives_way_to_validation_and_both_to_test():
    dataset = dataset_of(pd.concat([ROWS[:210], ROWS[397:]]), ROWS[200:305], ROWS[300:])
    split, notes = make_split(dataset, SplitParams())
    assert (len(split.train), len(split.held_out), len(split.test)) == (200, 100, 100)
    assert files_of(dataset, split.held_out) == {"validation.csv"}
    for start in (
        "3 training rows equal a test",
        "5 validation rows",
        "10 training rows equal a v",
    ):
        assert any(note.startswith(start) for note in notes)


def test_no_group_is_on_two_sides():
    rows = ROWS.assign(plot=[f"p{number // 8}" for number in range(400)])
    dataset = dataset_of(rows[:300], rows[300:], group="plot")
    split, _ = make_split(dataset, SplitParams())
    groups = [set(dataset.groups[part]) for part in (split.train, split.held_out, split.test)]
    assert sum(map(len, groups)) == len(set.union(*groups)) == 50
    assert (len(split.held_out), len(split.train) + len(split.test)) == (100, 296)


def test_the_digest_says_which_rows_were_supplied_for_what():
    first, last = ROWS[:300], ROWS[300:]
    parts = [(ROWS, None), (first, last), (first, None, last)]
    assert len({dataset_of(*each).digest for each in parts}) == 3


def test_a_leak_is_judged_on_training_rows_alone():
    rows = ROWS.assign(verdict=ROWS.kind.str.upper())
    dataset = dataset_of(rows[:300], rows[300:].assign(verdict="ROSE"))
    assert "verdict" not in dataset.schema.columns


def test_idx_files_can_be_it():
    pixels, labels = digits(90)
    train, held = write_idx(pixels[:60], labels[:60]), write_idx(pixels[60:], labels[60:], "val")
    dataset = inspected(train.name, None, validation=held.name).dataset
    assert np.array_equal(np.sort(make_split(dataset, SplitParams())[0].held_out), range(60, 90))


def test_what_cannot_rank_is_refused():
    with pytest.raises(UserError, match=r"split.folds is 3, but data.validation"):
        make_split(dataset_of(ROWS[:300], ROWS[300:]), SplitParams(folds=3))
    with pytest.raises(UserError, match=r"data.validation are copies of training rows"):
        make_split(dataset_of(ROWS, ROWS[300:]), SplitParams())
    with pytest.raises(UserError, match=r"`data.validation` needs labels"):
        dataset_of(ROWS[:300], ROWS[300:].assign(kind=""))
    with pytest.raises(UserError, match=r"in both `data.train` and `data.validation`"):
        inspected("*.csv", validation="validation.csv")
