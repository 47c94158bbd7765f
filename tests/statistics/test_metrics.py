import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle

from bakeoff.statistics.answers import Answers
from bakeoff.statistics.metrics import as_score, interval, score, summarize
from bakeoff.statistics.terms import row_terms

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


@pytest.mark.parametrize(("classes", "present"), [(2, 2), (5, 5), (6, 3)])
def test_scores_equal_scikit_learns_with_ties_and_absent_classes(rng, model, classes, present):
    labels = rng.integers(present, size=200)
    tied = model(labels, 1.2, classes).probabilities.round(1) + 0.01
    probabilities = tied / tied.sum(axis=1, keepdims=True)
    predicted = (probabilities * np.linspace(1, 2, classes)).argmax(axis=1)
    answers = Answers(labels, predicted, probabilities)
    sides = [(labels == label, probabilities[:, label]) for label in range(present)]
    exact = binomtest(int((labels == predicted).sum()), 200).proportion_ci()
    expected = {
        "accuracy": oracle.accuracy_score(labels, predicted),
        "accuracy_low": exact.low,
        "accuracy_high": exact.high,
        "balanced_accuracy": oracle.balanced_accuracy_score(labels, predicted),
        "macro_f1": oracle.f1_score(labels, predicted, labels=range(present), average="macro"),
        "kappa": oracle.cohen_kappa_score(labels, predicted),
        "log_loss": oracle.log_loss(labels, probabilities, labels=range(classes)),
        "roc_auc": np.mean([oracle.roc_auc_score(*side) for side in sides]),
        "average_precision": np.mean([oracle.average_precision_score(*side) for side in sides]),
    }
    summary = summarize(answers)
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert row_terms("roc_auc", answers).mean == pytest.approx(expected["roc_auc"])


def test_undefined_values_are_none(erring):
    summary = summarize(erring(np.zeros(4, int)))
    assert summary["kappa"] is summary["roc_auc"] is summary["average_precision"] is None
    json.dumps(summary, allow_nan=False)


def test_a_zero_probability_has_a_finite_loss(erring):
    assert score("log_loss", erring(np.arange(2), [0], sure=1)) == pytest.approx(-np.log(1e-7) / 2)


def test_intervals_hold_the_score_on_any_small_input(rng, model, metric):
    for _ in range(40):
        rows, classes = rng.integers(1, 25), rng.integers(2, 9)
        answers = model(rng.integers(classes, size=rows), rng.choice([0, 1, 6]), classes)
        answers = replace(answers, probabilities=answers.probabilities.astype(np.float32))
        groups = rng.integers(6, size=rows).astype(np.uint64) if rng.random() < 0.5 else None
        low, high = interval(metric, answers, groups)
        value = score(metric, answers)
        assert 0 <= low <= value + 1e-9 and value - 1e-9 <= high < np.inf and low < high
        assert as_score(metric, row_terms(metric, answers).mean) == pytest.approx(value)


def test_intervals_cover_the_truth(rng, model, metric):
    def draw(rows):
        return model(rng.choice(3, rows, p=[0.7, 0.2, 0.1]), 1.5)

    truth = score(metric, draw(100_000))
    intervals = [interval(metric, draw(100)) for _ in range(150)]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.93


def test_copies_within_a_group_add_no_certainty(model):
    answers, rows = model(np.arange(60) % 3, 1.5), np.repeat(np.arange(60), 10)
    copied = interval("accuracy", answers.take(rows), rows.astype(np.uint64) + 2**63)
    assert copied == pytest.approx(interval("accuracy", answers), abs=1e-3)
