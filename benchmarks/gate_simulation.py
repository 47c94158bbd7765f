"""How often the gate promotes when it should not, and when it should. Prints Markdown.

python benchmarks/gate_simulation.py [--trials N]
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from bakeoff.promotion.gate import judge
from bakeoff.serving.class_output import ClassOutput
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks import table
from bakeoff.tasks.goal import Goal

METRICS = tuple(metric.name for metric in table.TASKS["classification"].metrics)
SIZES = (50, 500, 10_000)
POPULATION = 500_000  # rows on which a true gap is measured
EVEN = (1 / 3, 1 / 3, 1 / 3)
ERRS_20, ERRS_15, ERRS_10 = 1.652, 1.908, 2.230  # skills, by percent of errors on three classes


def predictions_from(labels, logits, trained=None):
    """With the floor of a calibrated model that has `trained` on so many rows, or with none."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    floor = 1 / (logits.shape[1] * (trained + 1)) if trained else 0.0
    output = ClassOutput(list(range(logits.shape[1])), floor=floor)
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    probabilities = output.calibrate(probabilities) if trained else probabilities
    return Predictions(labels, logits.argmax(axis=1), probabilities, floor)


def models(rng, labels, classes, skills):
    """Models that share 70% of their noise. A skill is one number, or one a row."""
    shape = (len(labels), classes)
    shared = np.sqrt(0.7) * rng.normal(size=shape)
    for skill in skills:
        evidence = shared + np.sqrt(0.3) * rng.normal(size=shape)
        evidence[np.arange(len(labels)), labels] += skill
        yield predictions_from(labels, np.mean(skill) * evidence, trained=4 * len(labels))


def stated(labels, truth):
    """Predictions for two classes that give the true one these probabilities."""
    second = np.where(labels == 1, truth, 1 - truth)
    return predictions_from(labels, np.log(np.column_stack([1 - second, second])))


def pair(rng, rows, shares=EVEN, skills=(ERRS_20, ERRS_20)):
    labels = rng.choice(len(shares), rows, p=shares)
    return *models(rng, labels, len(shares), skills), None


def grouped(rng, rows):
    """Each model is good or bad at whole groups, of five rows on average."""
    labels, groups = rng.integers(3, size=rows), rng.integers(rows // 5, size=rows)
    skills = [ERRS_20 + rng.normal(size=rows // 5)[groups] for _ in range(2)]
    return *models(rng, labels, 3, skills), groups.astype(np.uint64)


def copied(rng, rows):
    """Each row is there 2, 5 or 10 times."""
    challenger, champion, _ = pair(rng, rows)
    originals = np.repeat(np.arange(rows), rng.choice([2, 5, 10], rows))[:rows]
    return challenger.take(originals), champion.take(originals), originals


def rare_rows(rng, rows, rate):
    """The population holds its exact share, so that the measured gap is the true one."""
    return np.arange(rows) < rate * rows if rows == POPULATION else rng.random(rows) < rate


def rarely_worse(rng, rows, rate):
    labels = rng.integers(2, size=rows)
    truth = rng.uniform(0.9, 0.999, rows)
    worse = np.where(rare_rows(rng, rows, rate), 1e-3, truth)
    return stated(labels, worse), stated(labels, truth), None


def confident_errors(rng, rows, rate, error, doubt):
    """A bolder challenger, whose rare errors cost exactly what its boldness gains."""
    labels = rng.integers(2, size=rows)
    bold = np.where(rare_rows(rng, rows, rate), error, 1 - doubt)
    steady = np.full(rows, error**rate * (1 - doubt) ** (1 - rate))
    return replace(stated(labels, bold), floor=error), stated(labels, steady), None


def blind(rng, rows):
    labels = rng.integers(3, size=rows)
    return predictions_from(labels, 0.1 * rng.normal(size=(rows, 3))), None, None


def metric_of(name, predictions):
    """The second class is the positive one. Missing it costs 10, and any other mistake 1."""
    costs = 1 - np.eye(predictions.probabilities.shape[1])
    costs[1] *= 10
    return Goal(name, 1, costs.tolist()).metric


def gain(metric, challenger, champion):
    gap = metric.score(challenger) - metric.score(champion)
    return gap if metric.higher_is_better else -gap


def rates(draw, rows, trials, metrics=METRICS, at_margin=False, earlier=0):
    """For each metric, the shares of trials in which the gate and a plain `>` promote."""
    rng = np.random.default_rng(rows)
    margins = dict.fromkeys(metrics, 0.0)
    if at_margin:
        challenger, champion, _ = draw(rng, POPULATION)
        margins = {
            metric: -gain(metric_of(metric, champion), challenger, champion) for metric in metrics
        }
    promoted = {metric: np.zeros(2) for metric in metrics}
    for _ in range(trials):
        challenger, champion, groups = draw(rng, rows)
        names = [str(label) for label in range(challenger.probabilities.shape[1])]
        for metric, margin in margins.items():
            options = {"confidence": 0.95, "margin": margin, "floor": None, "units": groups}
            verdict = judge(
                metric_of(metric, challenger),
                challenger,
                champion,
                names,
                earlier=earlier,
                **options,
            )
            promoted[metric] += verdict.passed, (verdict.difference or 0) > -margin
    return {metric: counts / trials for metric, counts in promoted.items()}


def in_turn(rows, trials, metrics=METRICS, challengers=52):
    """Like `rates`, for any of many equal challengers that meet one champion on the same rows."""
    rng = np.random.default_rng(rows)
    promoted = {metric: np.zeros(2) for metric in metrics}
    options = {"confidence": 0.95, "margin": 0.0, "floor": None}
    for _ in range(trials):
        champion, *others = models(
            rng, rng.integers(3, size=rows), 3, [ERRS_20] * (challengers + 1)
        )
        for name in metrics:
            metric = metric_of(name, champion)
            ahead = [pair for pair in enumerate(others) if gain(metric, pair[1], champion) > 0]
            verdicts = (
                judge(metric, one, champion, "abc", earlier=at, **options) for at, one in ahead
            )
            promoted[name] += any(verdict.passed for verdict in verdicts), bool(ahead)
    return {metric: counts / trials for metric, counts in promoted.items()}


def scenarios(rows):
    # The hardest case: just under 3% of samples show none of the rare rows.
    rate = 3.55 / rows
    many = 1 / np.arange(1, 9)
    loss = {"metrics": ["log_loss"]}
    return {
        "Equal models": (pair, {}),
        "Equal, one class of 5%": (partial(pair, shares=(0.95, 0.05)), {}),
        "Equal, groups": (grouped, {}),
        "Equal, copies": (copied, {}),
        "At the margin, 8 uneven classes": (
            partial(pair, shares=many / many.sum(), skills=(2.3, 2.4)),
            {"at_margin": True},
        ),
        "At the margin, rarely disagrees": (partial(rarely_worse, rate=rate), {"at_margin": True}),
        "Equal loss, rare errors at 0.001": (
            partial(confident_errors, rate=rate, error=1e-3, doubt=1e-3),
            loss,
        ),
        "Equal loss, always sure to 1e-7": (
            partial(confident_errors, rate=rate, error=1e-7, doubt=1e-7),
            loss,
        ),
        "Equal loss, sure to 0.001, rare errors at 1e-7": (
            partial(confident_errors, rate=rate / 2, error=1e-7, doubt=1e-3),
            loss,
        ),
        "First champion, blind": (blind, {}),
        "Power: errors fall from 20% to 15%": (partial(pair, skills=(ERRS_15, ERRS_20)), {}),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="a quarter as many at 10,000 rows")
    trials = parser.parse_args().trials
    print("| case | rows | " + " | ".join(METRICS) + " |\n" + "| --- " * (2 + len(METRICS)) + "|")
    for name in scenarios(SIZES[0]):
        for rows in sorted({*SIZES, 2000} if name.startswith("Power") else SIZES):
            draw, options = scenarios(rows)[name]
            found = rates(draw, rows, trials if rows < 10_000 else trials // 4, **options)
            print_row(name if rows == SIZES[0] else "", rows, found)
    better = partial(pair, skills=(ERRS_15, ERRS_20))
    print_row("Power: the same, as the twentieth", 2000, rates(better, 2000, trials, earlier=19))
    for rows in (500, 2000):
        print_row(
            "Any of 52 equal models in turn" * (rows == 500), rows, in_turn(rows, trials // 2)
        )


def print_row(title, rows, found):
    cells = ["{:.1f} ({:.0f})".format(*100 * found[m]) if m in found else "" for m in METRICS]
    print(f"| {title} | {rows:,} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
