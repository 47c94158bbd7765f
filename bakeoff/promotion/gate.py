"""Whether the evidence lets a challenger replace the champion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.statistics.bounds import growth_to_settle
from bakeoff.statistics.intervals import Difference, gain_over_baseline, paired_difference
from bakeoff.statistics.metric import AnyPredictions, Integers, Metric, Predictions
from bakeoff.statistics.spending import error_to_spend
from bakeoff.tasks.classification.metrics import LOG_LOSS
from bakeoff.tasks.table import task_of


@dataclass(frozen=True)
class Judgement:
    """`difference` is positive when the challenger is better; `low` and `high` are one-sided."""

    passed: bool
    outright: bool  # better, not merely within the margin
    reason: str
    rows: int
    difference: float | None  # None, like its bounds, when the rows allow no score
    low: float | None
    high: float | None
    rows_needed: int | None


def fewest_decisive_rows(metric: Metric, error: float) -> int:
    """With fewer test units, winning on every one of them could still be luck."""
    return math.floor(math.log(error) / math.log(metric.luck)) + 1


def judge(
    metric: Metric,
    challenger: AnyPredictions,
    champion: AnyPredictions | None,
    classes: Sequence[str],
    *,
    confidence: float,
    margin: float,
    floor: float | None,
    units: Integers | None = None,
    earlier: float = 0.0,
) -> Judgement:
    """Without a champion, the challenger must beat a blind guess, and no margin applies.

    `earlier` counts the challengers with which this one shares the error; see `error_to_spend`.
    """
    rows, error = len(challenger.targets), error_to_spend(confidence, earlier)
    too_few = _too_few(metric, challenger, error, units)
    if too_few and len(np.unique(challenger.targets)) < 2:
        return Judgement(False, False, too_few[0], rows, None, None, None, too_few[1])
    objection = _misses_floor(metric, challenger, floor)
    if champion is None:
        gain = gain_over_baseline(metric, challenger, 1 - error, units)
        rival, margin = metric.baseline, 0.0
    else:
        gain = paired_difference(metric, challenger, champion, 1 - error, units)
        rival = "the champion"
        objection = objection or task_of(metric).objection(
            metric, challenger, champion, classes, confidence, units
        )

    passed, needed = False, None
    evidence = (
        f"gain in {metric.name} {_signed(metric, gain.difference)}, "
        f"bounds {_signed(metric, gain.low)} to {_signed(metric, gain.high)}, on {rows:,} test rows"
    )
    if units is not None:
        evidence += f" in {len(np.unique(units)):,} units"
    if too_few:
        reason, needed = too_few
    elif gain.high < -margin:
        by = f" by more than the margin of {margin:g}" if margin else ""
        reason = f"The challenger is worse than {rival}{by} ({evidence}): "
        reason += "only a better model would change that."
    elif objection:
        reason = objection
    elif gain.low > 0:
        passed, reason = True, f"The challenger is better than {rival} ({evidence})."
    elif gain.low > -margin:
        passed = True
        reason = f"The challenger is within the margin of {margin:g} of {rival} ({evidence})."
    else:
        needed = _rows_needed(gain, margin, error, rows)
        outlook = "more rows are unlikely to settle it, so it takes a better model"
        if needed:
            outlook = f"about {needed:,} test rows would settle it"
            outlook += ", likely against the challenger" * (gain.difference < -margin)
        unit = metric.score(challenger) or 1 if metric.has_unit else 1
        enough = _two_digits_up(1e-9 * unit - gain.low)
        if champion is not None and enough < 0.1 * unit:
            outlook += f"; a gate.margin of {enough:g} would accept it"
        if champion is None:
            outlook += "; to make it live all the same, pass --force --reason TEXT"
        if metric is LOG_LOSS and isinstance(challenger, Predictions) and not challenger.floor:
            outlook += "; with `calibrate: true` it would take less"
        reason = f"Too close to call against {rival} ({evidence}): {outlook}."
    outright = passed and gain.low > 0
    return Judgement(passed, outright, reason, rows, gain.difference, gain.low, gain.high, needed)


def _signed(metric: Metric, value: float) -> str:
    return metric.gain_text(value, "+,.0f" if abs(value) >= 1000 else "+.3g")


def _too_few(
    metric: Metric, predictions: AnyPredictions, error: float, units: Integers | None
) -> tuple[str, int | None] | None:
    """Why these rows cannot decide, and how many could."""
    rows, fewest = len(predictions.targets), fewest_decisive_rows(metric, error)
    count = rows if units is None else len(np.unique(units))
    if count < fewest:
        kind = "rows" if units is None else "units"
        reason = f"Too few test {kind} to judge: {count}, where the gate needs at least {fewest}."
        return reason, math.ceil(fewest * rows / count) if count else fewest
    if len(np.unique(predictions.targets)) < 2:
        alike = "have one value" if metric.has_unit else "are of one class"
        return f"All {rows:,} test rows {alike}: it takes two to judge a model.", None
    return None


def _misses_floor(metric: Metric, predictions: AnyPredictions, floor: float | None) -> str | None:
    if floor is None:
        return None
    value = metric.rounded(metric.score(predictions))
    if metric.merit(value) >= metric.merit(floor):
        return None
    return (
        f"The challenger's {metric.name} of {value:.6g} does not meet the floor of {floor:g}: "
        "it takes a better model, or another gate.floor."
    )


def _rows_needed(gain: Difference, margin: float, error: float, rows: int) -> int | None:
    """Test rows that would decide if the measured gain is the true one."""
    if abs(gain.sample.mean + margin) <= 1e-6 * min(gain.high - gain.low, 1):  # A dead heat.
        return None
    growth = growth_to_settle(gain.sample, -margin, error)
    return math.ceil(_two_digits_up(max(rows * growth, rows + 1)))


def _two_digits_up(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / step) * step:.2g}")
