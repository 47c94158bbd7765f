"""The gate with a numeric target. benchmarks/gate_regression.py has the long simulation."""

import numpy as np
import pytest
from sklearn import metrics

from bakeoff.promotion.gate import judge
from bakeoff.statistics.intervals import interval, paired_difference
from bakeoff.tasks.regression.metrics import MAE, NUMERIC_METRICS, RMSE
from benchmarks.gate_regression import BETTER, EQUAL, NORMAL, predictions, rates

both_metrics = pytest.mark.parametrize("metric", NUMERIC_METRICS, ids=lambda metric: metric.name)


def verdict(metric, challenger, champion, margin=0):
    return judge(metric, challenger, champion, [], confidence=0.95, margin=margin, floor=None)


def test_scores_and_gains_are_scikit_learns(rng):
    one, other, _ = NORMAL(rng, 300, "rmse")
    for metric, own in (RMSE, metrics.root_mean_squared_error), (MAE, metrics.mean_absolute_error):
        scores = [own(each.targets, each.predicted) for each in (one, other)]
        low, high = interval(metric, one)
        assert low < metric.score(one) == pytest.approx(scores[0]) and scores[0] < high
        gain = paired_difference(metric, one, other, 0.95).difference
        assert gain == pytest.approx(scores[1] - scores[0])


@pytest.mark.parametrize("case", ["Equal, normal errors", "Equal, log-normal against normal"])
def test_an_equal_challenger_is_seldom_promoted(case):
    for gate, plain in rates(EQUAL[case], 200, 100).values():
        assert gate <= 0.05 and plain > 0.35


def test_a_tenth_less_error_is_found_on_2000_rows():
    assert all(
        gate >= 0.8 for gate, _ in rates(BETTER["Power: the same, independent"], 2000, 20).values()
    )


@both_metrics
def test_the_verdict_is_the_same_in_any_unit(rng, metric):
    pair = NORMAL(rng, 400, metric.name, ratio=0.8)[:2]
    plain = verdict(metric, *pair)
    for unit in 1e-9, 1e12:
        scaled = verdict(metric, *(predictions(x.targets * unit, x.predicted * unit) for x in pair))
        assert scaled.passed and scaled.low / unit == pytest.approx(plain.low, rel=1e-3)


@both_metrics
def test_a_first_champion_must_beat_the_best_constant(rng, metric):
    targets = rng.lognormal(size=500)
    for guess in targets.mean(), np.median(targets):
        assert not verdict(metric, predictions(targets, np.full(500, guess)), None, margin=9).passed
    good = verdict(metric, predictions(targets, targets + rng.normal(0, 0.3, 500)), None)
    assert good.passed and {"rmse": "the mean", "mae": "the median"}[metric.name] in good.reason


@both_metrics
def test_equal_or_exact_predictions_are_judged(rng, metric):
    one = NORMAL(rng, 100, metric.name)[0]
    exact = predictions(one.targets, one.targets)
    assert not verdict(metric, one, one).passed and not verdict(metric, exact, exact).passed
    assert verdict(metric, one, one, margin=0.01).passed and verdict(metric, exact, one).passed
