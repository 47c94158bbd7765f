import numpy as np
import pytest
from scipy.stats import binom

from bakeoff.statistics.bounds import lower_bound, sample_of
from bakeoff.statistics.intervals import paired_difference
from bakeoff.statistics.metric import Terms
from bakeoff.tasks.classification.metrics import ACCURACY


def test_accuracy_agrees_with_the_exact_mcnemar_test(erring):
    labels = np.arange(60) % 3
    for wins in range(20):
        for losses in range(10):
            pair = erring(labels, range(losses)), erring(labels, range(30, 30 + wins))
            exact = binom.sf(wins - 1, wins + losses, 0.5) < 0.05
            assert (paired_difference(ACCURACY, *pair, 0.95).low > 0) == exact, (wins, losses)


@pytest.mark.parametrize("rows", [5, 40, 200])
def test_the_bound_is_the_quantile_that_it_stands_for(rng, rows):
    values = rng.beta(3, 0.5, rows)
    terms = Terms(values, np.full(rows, 1 / rows), 0, 1)
    bound = lower_bound(sample_of(terms, np.zeros(rows, int), np.arange(rows)), 0.05)
    means = rng.dirichlet(np.ones(rows + 1), 40_000) @ np.append(values, 0)
    assert np.mean(means < bound) == pytest.approx(0.05, abs=0.004)


def test_positive_means_better_and_swapping_mirrors(model, metric):
    labels = np.arange(300) % 3
    good, poor = model(labels, 2.3), model(labels, 1.3)
    ahead = paired_difference(metric, good, poor, 0.95)
    behind = paired_difference(metric, poor, good, 0.95)
    gap = metric.score(good) - metric.score(poor)
    assert ahead.difference == pytest.approx(gap if metric.higher_is_better else -gap)
    assert 0 < ahead.low < ahead.difference < ahead.high
    assert (behind.low, behind.high) == pytest.approx((-ahead.high, -ahead.low))


def test_different_rows_are_refused(erring):
    with pytest.raises(ValueError, match="same rows"):
        paired_difference(ACCURACY, erring(np.arange(3)), erring(np.arange(3)[::-1]), 0.95)
