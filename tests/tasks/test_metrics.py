import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle

from bakeoff.statistics.intervals import interval
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.classification.metrics import ACCURACY, LOG_LOSS, ROC_AUC
from bakeoff.tasks.classification.scores import summarize
from bakeoff.tasks.goal import Goal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


@pytest.mark.parametrize(("classes", "present"), [(2, 2), (5, 5), (6, 3)])
def test_scores_equal_scikit_learns_with_ties_and_absent_classes(rng, model, classes, present):
    labels = rng.integers(present, size=200)
    tied = model(labels, 1.2, classes).probabilities.round(1) + 0.01
    probabilities = tied / tied.sum(axis=1, keepdims=True)
    predicted = (probabilities * np.linspace(1, 2, classes)).argmax(axis=1)
    predictions = Predictions(labels, predicted, probabilities)
    sides = [(labels == label, probabilities[:, label]) for label in range(present)]
    exact = binomtest(int((labels == predicted).sum()), 200).proportion_ci()
    expected = {
        "accuracy": oracle.accuracy_score(labels, predicted),
        "balanced_accuracy": oracle.balanced_accuracy_score(labels, predicted),
        "macro_f1": oracle.f1_score(labels, predicted, labels=range(present), average="macro"),
        "kappa": oracle.cohen_kappa_score(labels, predicted),
        "log_loss": oracle.log_loss(labels, probabilities, labels=range(classes)),
        "roc_auc": np.mean([oracle.roc_auc_score(*side) for side in sides]),
        "average_precision": np.mean([oracle.average_precision_score(*side) for side in sides]),
    }
    costs = rng.integers(1, 9, (classes, classes)) * (1 - np.eye(classes))
    expected["cost"] = costs[labels, predicted].mean()
    expected["f1"] = None
    if classes == 2:
        expected["average_precision"] = oracle.average_precision_score(*sides[0])
        expected["f1"] = oracle.f1_score(labels, predicted, pos_label=0)
    summary = summarize(predictions, Goal("cost", 0 if classes == 2 else None, costs.tolist()))
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert interval(ACCURACY, predictions) == pytest.approx((exact.low, exact.high))
    assert ROC_AUC.terms(predictions).mean == pytest.approx(expected["roc_auc"])


def test_undefined_values_are_none(erring):
    summary = summarize(erring(np.zeros(4, int)), Goal())
    assert summary["kappa"] is summary["roc_auc"] is summary["average_precision"] is None
    json.dumps(summary, allow_nan=False)


def test_a_zero_probability_has_a_finite_loss(erring):
    assert LOG_LOSS.score(erring(np.arange(2), [0], sure=1)) == pytest.approx(-np.log(1e-7) / 2)


def test_intervals_hold_the_score_on_any_small_input(rng, model, metric):
    for _ in range(40):
        rows, classes = rng.integers(1, 25), rng.integers(2, 9)
        predictions = model(rng.integers(classes, size=rows), rng.choice([0, 1, 6]), classes)
        predictions = replace(
            predictions, probabilities=predictions.probabilities.astype(np.float32)
        )
        groups = rng.integers(6, size=rows).astype(np.uint64) if rng.random() < 0.5 else None
        low, high = interval(metric, predictions, groups)
        value = metric.score(predictions)
        assert 0 <= low <= value + 1e-9 and value - 1e-9 <= high < np.inf and low < high
        assert metric.as_score(metric.terms(predictions).mean) == pytest.approx(value)


def test_intervals_cover_the_truth(rng, model, metric):
    def draw(rows):
        return model(rng.choice(3, rows, p=[0.7, 0.2, 0.1]), 1.5)

    truth = metric.score(draw(100_000))
    intervals = [interval(metric, draw(100)) for _ in range(150)]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.93


def test_copies_within_a_group_add_no_certainty(model):
    predictions, rows = model(np.arange(60) % 3, 1.5), np.repeat(np.arange(60), 10)
    copied = interval(ACCURACY, predictions.take(rows), rows.astype(np.uint64) + 2**63)
    assert copied == pytest.approx(interval(ACCURACY, predictions), abs=1e-3)
