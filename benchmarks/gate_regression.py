"""How often the gate promotes a regressor when it should not, and when it should. Prints Markdown.

python -m benchmarks.gate_regression [--trials N]
"""

import argparse
import math
from functools import partial

import numpy as np

from bakeoff.promotion.gate import judge
from bakeoff.statistics.metric import NumericPredictions
from bakeoff.tasks.regression.metrics import NUMERIC_METRICS

SIZES = (50, 500, 2_000, 10_000)


def normal(draws, metric):
    """Each of these turns standard normal draws into errors whose true `metric` is 1."""
    return draws / {"rmse": 1, "mae": math.sqrt(2 / math.pi)}[metric]


def log_normal(draws, metric, sigma=1.0):
    return np.exp(sigma * draws - {"rmse": sigma**2, "mae": sigma**2 / 2}[metric])


def pair(rng, rows, metric, kinds, shared=0.7, ratio=1.0, group=1):
    """The challenger's errors are `ratio` times the champion's. A group's rows err together."""
    units = np.arange(rows) // group
    common, *own = rng.normal(size=(3, rows))
    targets, sign = rng.normal(0, 3, rows), rng.choice([-1, 1], rows)
    errors = [
        size * sign * kind(math.sqrt(shared) * common + math.sqrt(1 - shared) * z[units], metric)
        for size, kind, z in zip((ratio, 1), kinds, own, strict=True)
    ]
    return *(predictions(targets, targets - each) for each in errors), units if group > 1 else None


def constant(rng, rows, metric, kind):
    """A first champion that knows the true mean, or median, and nothing else."""
    best = {"rmse": math.exp(0.5), "mae": 1.0}[metric] if kind is np.exp else 0.0
    return predictions(kind(rng.normal(size=rows)), rng.normal(best, 0.01, rows)), None, None


def predictions(targets, predicted):
    return NumericPredictions(targets, predicted, np.empty((len(targets), 0)))


def rates(draw, rows, trials):
    """For each metric, the shares of trials in which the gate and a plain `<` promote."""
    rng, found = np.random.default_rng(rows), {}
    for metric in NUMERIC_METRICS:
        promoted = np.zeros(2)
        for _ in range(trials):
            *models, units = draw(rng, rows, metric.name)
            verdict = judge(metric, *models, [], confidence=0.95, margin=0, floor=None, units=units)
            promoted += verdict.passed, verdict.difference > 0
        found[metric.name] = promoted / trials
    return found


NORMAL, LOG_NORMAL = (
    partial(pair, kinds=(normal, normal)),
    partial(pair, kinds=(log_normal, log_normal)),
)
EQUAL = {
    "Equal, normal errors": NORMAL,
    "Equal, log-normal errors": LOG_NORMAL,
    "Equal, log-normal, independent": partial(LOG_NORMAL, shared=0),
    "Equal, log-normal, groups of 5": partial(LOG_NORMAL, group=5),
    "Equal, normal against log-normal": partial(pair, kinds=(normal, log_normal)),
    "Equal, log-normal against normal": partial(pair, kinds=(log_normal, normal)),
    "First champion, blind, normal target": partial(constant, kind=np.asarray),
    "First champion, blind, log-normal target": partial(constant, kind=np.exp),
}
BEYOND_THE_PROMISE = {
    "Equal, log-normal with sigma 2 against normal": partial(
        pair, kinds=(partial(log_normal, sigma=2.0), normal)
    )
}
BETTER = {
    "Power: 10% less error, normal": partial(NORMAL, ratio=0.9),
    "Power: the same, independent": partial(NORMAL, ratio=0.9, shared=0),
    "Power: 10% less error, log-normal": partial(LOG_NORMAL, ratio=0.9),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print("| case | metric | " + " | ".join(f"{rows:,} rows" for rows in SIZES) + " |")
    print("| --- " * (2 + len(SIZES)) + "|")
    for name, draw in (EQUAL | BEYOND_THE_PROMISE | BETTER).items():
        found = [rates(draw, rows, trials) for rows in SIZES]
        for at, metric in enumerate(found[0]):
            cells = " | ".join("{:.1f} ({:.0f})".format(*100 * own[metric]) for own in found)
            print(f"| {name * (not at)} | {metric} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
