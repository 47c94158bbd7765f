"""Whether the evidence lets a challenger replace the champion."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.statistics.answers import Answers, Integers
from bakeoff.statistics.bounds import growth_to_settle, unit_numbers
from bakeoff.statistics.metrics import higher_is_better, score
from bakeoff.statistics.paired import Difference, gain_over_guessing, paired_difference

LARGE_RECALL_FALL = 0.1
GUESSES = {
    "accuracy": "always guessing the commonest class",
    "log_loss": "always guessing the class shares",
}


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


def fewest_decisive_rows(metric: str, confidence: float) -> int:
    """With fewer test rows (or groups), winning on every one of them could still be luck."""
    luck = 0.75 if metric == "roc_auc" else 0.5  # AUC counts pairs, so takes more rows
    return math.floor(math.log(1 - confidence) / math.log(luck)) + 1


def judge(
    metric: str,
    challenger: Answers,
    champion: Answers | None,
    classes: Sequence[str],
    *,
    confidence: float,
    margin: float,
    floor: float | None,
    groups: Integers | None = None,
) -> Judgement:
    """Without a champion, the challenger must beat a blind guess, and no margin applies."""
    rows = len(challenger.labels)
    too_few = _too_few(metric, challenger, confidence, groups)
    if too_few and (rows == 0 or np.count_nonzero(challenger.class_sizes) < 2):
        return Judgement(False, False, too_few[0], rows, None, None, None, too_few[1])
    objection = _misses_floor(metric, challenger, floor)
    if champion is None:
        gain = gain_over_guessing(metric, challenger, confidence, groups)
        rival, margin = GUESSES.get(metric, "guessing blindly"), 0.0
    else:
        gain = paired_difference(metric, challenger, champion, confidence, groups)
        rival = "the champion"
        objection = objection or _recall_fall(challenger, champion, classes, confidence, groups)

    passed, needed = False, None
    evidence = (
        f"gain in {metric} {gain.difference:+.3g}, bounds {gain.low:+.3g} to {gain.high:+.3g}, "
        f"on {rows:,} test rows"
    )
    if too_few:
        reason, needed = too_few
    elif gain.high < -margin:
        by = f" by more than the margin of {margin:g}" if margin else ""
        reason = f"The challenger is worse than {rival}{by} ({evidence})."
    elif objection:
        reason = objection
    elif gain.low > 0:
        passed, reason = True, f"The challenger is better than {rival} ({evidence})."
    elif gain.low > -margin:
        passed = True
        reason = f"The challenger is within the margin of {margin:g} of {rival} ({evidence})."
    else:
        needed = _rows_needed(gain, margin, confidence, rows)
        outlook = "more rows are unlikely to settle it"
        if needed:
            outlook = f"about {needed:,} test rows would settle it"
        reason = f"Too close to call against {rival} ({evidence}): {outlook}."
    outright = passed and gain.low > 0
    return Judgement(passed, outright, reason, rows, gain.difference, gain.low, gain.high, needed)


def _too_few(
    metric: str, answers: Answers, confidence: float, groups: Integers | None
) -> tuple[str, int | None] | None:
    """Why these rows cannot decide, and how many could."""
    rows, fewest = len(answers.labels), fewest_decisive_rows(metric, confidence)
    units = rows if groups is None else len(np.unique(groups))
    if units < fewest:
        kind = "rows" if groups is None else "groups"
        reason = f"Too few test {kind} to judge: {units}, where the gate needs at least {fewest}."
        return reason, math.ceil(fewest * rows / units) if units else fewest
    if np.count_nonzero(answers.class_sizes) < 2:
        return f"All {rows:,} test rows are of one class, so they cannot judge a classifier.", None
    return None


def _misses_floor(metric: str, answers: Answers, floor: float | None) -> str | None:
    if floor is None:
        return None
    value = round(score(metric, answers), 12)
    if value >= floor if higher_is_better(metric) else value <= floor:
        return None
    return f"The challenger's {metric} of {value:.6g} does not meet the floor of {floor:g}."


def _recall_fall(
    challenger: Answers,
    champion: Answers,
    classes: Sequence[str],
    confidence: float,
    groups: Integers | None,
) -> str | None:
    """Names the class with the largest fall in recall that is both large and significant."""
    labels, sizes = challenger.labels, challenger.class_sizes
    now, before = (
        np.bincount(labels, answers.correct, len(sizes)) / np.maximum(sizes, 1)
        for answers in (challenger, champion)
    )
    falls = np.round(before - now, 12)
    corrected = 1 - (1 - confidence) / np.count_nonzero(sizes)
    units = unit_numbers(groups, len(labels))
    for label in np.argsort(-falls, kind="stable")[: np.count_nonzero(falls >= LARGE_RECALL_FALL)]:
        rows = np.flatnonzero(labels == label)
        pair = challenger.take(rows), champion.take(rows)
        if paired_difference("accuracy", *pair, corrected, units[rows]).high < 0:
            return (
                f"Recall of class {classes[label]!r} fell from {before[label]:.1%} to "
                f"{now[label]:.1%} on its {len(rows):,} test rows, which is more than chance."
            )
    return None


def _rows_needed(gain: Difference, margin: float, confidence: float, rows: int) -> int | None:
    """Test rows that would decide if the measured gain is the true one, to two digits."""
    gaps = [sample.mean + margin for sample in gain.samples]
    if min(gaps) < 1e-6 and max(gaps) > -1e-6:  # a dead heat, or clipping reverses the order
        return None
    growth = max(growth_to_settle(sample, -margin, 1 - confidence) for sample in gain.samples)
    needed = max(rows * growth, rows + 1)
    step = 10 ** max(0, math.floor(math.log10(needed)) - 1)
    return int(math.ceil(needed / step) * step)
