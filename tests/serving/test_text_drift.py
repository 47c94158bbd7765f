import numpy as np
import pandas as pd
import pytest

from bakeoff.data.normalize import fit_encoder
from bakeoff.serving.columns import text
from bakeoff.serving.drift import DriftCheck
from bakeoff.serving.parsing import parse_table
from tests.texts import LATIN, texts
from tests.workloads import dataset_of


def drift_check(cells, units=None):
    every = np.arange(len(cells))
    dataset = dataset_of(pd.DataFrame({"size": 1.0, "x": cells}), every % 2, texts=["x"])
    schema = dataset.schema
    encoder = fit_encoder(dataset, every).with_drift_reference(schema, dataset.rows, every, units)

    def moved(batch):
        rows = parse_table(schema, pd.DataFrame({"size": 1.0, "x": batch}))
        names, numbers, codes = encoder.drift_columns(schema, rows)
        (check := DriftCheck(encoder.drift)).add(numbers, codes)
        return [names[each.column] for each in check.moved()]

    return moved


@pytest.mark.parametrize(("copies", "vocabulary"), [(1, 60_000), (3, 60_000), (1, 2_000)])
def test_new_words_are_drift_and_fresh_rows_are_not(monkeypatch, copies, vocabulary):
    monkeypatch.setattr(text, "LARGEST_VOCABULARY", vocabulary)
    training = texts(600, (80, 120))
    moved = drift_check(training * copies, np.tile(np.arange(600), copies))
    assert moved(texts(600, (80, 120), seed=1)) == moved(training) == []
    assert moved(texts(200, (80, 120), LATIN[::-1])) == ["share of unknown words in x"]


def test_length_and_missing_texts_are_told_once():
    moved = drift_check(texts(400))
    assert moved([own[: own.rindex(" ")] + " " + own for own in texts(200, seed=1)]) == [
        "length of x"
    ]
    assert moved([None] * 100 + texts(100, seed=1)) == ["length of x"]
