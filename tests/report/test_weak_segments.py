import numpy as np
import pandas as pd
import pytest

from bakeoff.report.segments import segments_of
from bakeoff.report.weak_segments import find_weak_segments
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.goal import Goal
from tests.workloads import dataset_of

METRICS = ("accuracy", "balanced_accuracy", "macro_f1", "f1", "log_loss", "roc_auc")
METRICS += ("average_precision", "cost")


def weak_segments(metric, seed, *, units=1500, copies=1, blind=None):
    """Class 1 is harder, and `a` sets its share. The model only guesses where `blind` holds."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(units, 4)), columns=list("abcd"))
    frame["shop"] = random.choice(list("pqrstu"), units)
    frame.loc[::8, "d"] = np.nan
    labels = (random.logistic(size=units) < 1.5 * frame.a - 1.5).to_numpy(int)
    skill = np.where(labels, 0.5, -1.5) * ~(frame.eval(blind).to_numpy() if blind else np.False_)
    chance = (1 / (1 + np.exp(-2 * (skill + random.normal(size=units))))).clip(0.001, 0.999)
    predictions = Predictions(labels, (chance > 0.5).astype(int), np.c_[1 - chance, chance], 0.001)
    rows = np.repeat(np.arange(units), copies)
    dataset, goal = dataset_of(frame.iloc[rows], labels[rows]), Goal(metric, 1, [[0, 1], [3, 0]])
    schema = dataset.schema
    return find_weak_segments(schema, dataset.rows, predictions.take(rows), goal.metric, rows).found


@pytest.mark.parametrize("metric", METRICS)
def test_a_planted_level_is_found_first(metric):
    first, *_ = weak_segments(metric, 0, units=4000, blind="shop == 'q'")
    assert (first.segment.column, first.segment.text, first.metric.name) == ("shop", "q", metric)
    assert first.low < first.score < first.high
    assert first.metric.merit(first.score) < first.metric.merit(first.others)


@pytest.mark.parametrize(
    ("blind", "expected"), [("d != d", ("d", "missing")), ("b > 0.85", ("b", "highest 20%"))]
)
def test_a_planted_range_or_missing_value_is_found(blind, expected):
    found = weak_segments("accuracy", 0, blind=blind)
    assert [(each.segment.column, each.segment.masked_text) for each in found] == [expected]


def test_neither_a_class_mix_nor_copies_of_rows_make_a_segment_weak():
    assert not weak_segments("accuracy", 0, units=10_000)
    assert not weak_segments("accuracy", 0, units=200, copies=30)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "shape"), [("accuracy", {}), ("f1", {"units": 150, "copies": 10})]
)
def test_false_alarms_are_rare(metric, shape):
    assert sum(bool(weak_segments(metric, seed, **shape)) for seed in range(100)) <= 5


def test_ranges_cover_each_row_once_and_keep_equal_values_together():
    dataset = dataset_of(pd.DataFrame({"x": [0] * 60 + [*range(1, 41), np.nan]}), np.zeros(101))
    segments = list(segments_of(dataset.schema, dataset.rows, "x"))
    assert [each.text for each in segments] == ["0", "1 to 20", "21 to 40", "missing"]
    assert np.concatenate([each.members for each in segments]).tolist() == list(range(101))


def test_a_segment_of_one_class_is_judged_by_accuracy_where_the_metric_needs_two(erring):
    labels, shop = np.r_[np.ones(50, int), np.arange(400) % 2], ["q"] * 50 + ["p"] * 400
    dataset = dataset_of(pd.DataFrame({"shop": shop}), labels)
    predictions = erring(labels, range(30), classes=2)
    weak = find_weak_segments(dataset.schema, dataset.rows, predictions, Goal("f1", 1).metric, None)
    assert [(each.metric.name, each.score, each.others) for each in weak.found] == [
        ("accuracy", 0.4, 1)
    ]
