"""The decision rule that serves a metric best, given probabilities that are true.

Each rule is Bayes's: it gives the best expected score. Trying thresholds against the labels
instead would chase their noise.
"""

from dataclasses import replace

import numpy as np

from bakeoff.serving.class_output import ClassOutput
from bakeoff.statistics.metric import Floats
from bakeoff.tasks.goal import Goal

# For any other metric, the most probable class is predicted.
HAVE_A_RULE = ("balanced_accuracy", "macro_f1", "f1", "average_precision", "cost")
NEED_CALIBRATION = (*HAVE_A_RULE, "log_loss")


def with_rule(output: ClassOutput, goal: Goal, raw: Floats, shares: Floats) -> ClassOutput:
    """`raw` is the model's output on held-out rows; `shares` are the classes' in training."""
    match goal.metric_name:
        case "cost":
            return _cheapest(output, np.array(goal.costs))
        case "balanced_accuracy":
            return _weighted(output, 1 / shares)
        case "macro_f1" if len(raw):
            probabilities = output.calibrate(raw)
            rules = [_weighted(output, shares**-power) for power in np.linspace(0, 1, 11)]
            return max(rules, key=lambda rule: _expected_macro_f1(rule, probabilities))
        case "f1" | "average_precision" if len(raw):
            # The best threshold is half of the best F1 (Lipton, Elkan and Naryanaswamy, 2014).
            ranked = np.sort(output.calibrate(raw)[:, goal.positive].astype(float))[::-1]
            cut = np.max(ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum()))
            return _from_probability(output, cut if goal.positive else 1 - cut)
    return output


def _cheapest(output: ClassOutput, costs: Floats) -> ClassOutput:
    if len(costs) > 2:
        return replace(output, costs=costs.tolist())
    return _weighted(output, costs[[0, 1], [1, 0]] - costs.diagonal())


def _weighted(output: ClassOutput, weights: Floats) -> ClassOutput:
    if len(weights) == 2:
        return _from_probability(output, weights[0] / weights.sum())
    return replace(output, weights=(weights / weights.min()).round(4).tolist())


def _from_probability(output: ClassOutput, threshold: float) -> ClassOutput:
    return replace(output, threshold=round(float(threshold), 7))


def _expected_macro_f1(rule: ClassOutput, probabilities: Floats) -> float:
    predicted, classes = rule.decide(probabilities), probabilities.shape[1]
    hits = np.bincount(predicted, probabilities[np.arange(len(predicted)), predicted], classes)
    mentions = np.bincount(predicted, minlength=classes) + probabilities.sum(axis=0)
    return float(np.mean(2 * hits / np.maximum(mentions, 1e-9)))
