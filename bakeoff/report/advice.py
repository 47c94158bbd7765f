"""What to do next. Every step follows from held-out rows, so taking it spends no test rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.config import layout
from bakeoff.config.errors import counted
from bakeoff.estimators.boosted import Boosted
from bakeoff.estimators.keras.settings import Neural
from bakeoff.estimators.variants import Blend, Ensemble, Variant
from bakeoff.params import Params
from bakeoff.report.escaping import one_line
from bakeoff.report.views import ClassView, NumericView, VariantView
from bakeoff.report.wording import joined, percent, size_text
from bakeoff.training.results import Leaderboard

MOST_STEPS = 6


@dataclass(frozen=True)
class Step:
    title: str
    why: str
    code: str = ""  # A command, a path, or a line for params.yaml.


def next_steps(
    params: Params, leaderboard: Leaderboard, leader: VariantView, suspects: int
) -> list[Step]:
    """The most pressing first: what could make the ranking wrong comes before acting on it."""
    variant = params.variants[leaderboard.best]
    steps = [*_doubts(leaderboard, leader), *_decision(leaderboard, leader)]
    if suspects:
        why = "The leader is sure of another class for these rows."
        steps.append(
            Step(f"Check {counted(suspects, 'label')}", why, layout.SUSPECT_LABELS.as_posix())
        )
    if names := [entry.name for entry in leaderboard.failed]:
        steps.append(Step(f"Mend or remove {joined(names)}", "The leaderboard gives the cause."))
    if leaderboard.beats_guessing:
        steps += _weak_spots(variant, leader, leaderboard)
        if leader.mistakes and not (variant.tuned_trials or isinstance(variant, Ensemble | Blend)):
            why = "A search never reads test rows, and adds its winner as a new variant."
            steps.append(
                Step("Tune the leader", why, f"bakeoff tune {leaderboard.best} --trials 30")
            )
    return steps[:MOST_STEPS]


def _doubts(leaderboard: Leaderboard, leader: VariantView) -> Iterator[Step]:
    if leaderboard.metric == "accuracy" and isinstance(leader, ClassView):
        commonest = max(leader.classes, key=lambda scores: scores.rows)
        if (share := commonest.rows / leaderboard.rows) >= 0.8:
            why = f"Always predicting {_quoted(commonest.name)} scores {percent(share)}."
            title = "Rank by a metric that counts rare classes"
            yield Step(title, why, "metric: balanced_accuracy")
    if (
        leaderboard.metric == "rmse"
        and isinstance(leader, NumericView)
        and leader.worst_share > 0.5
    ):
        yield Step(
            "Check the largest misses",
            f"The worst 1% of the rows make {percent(leader.worst_share, 0)} of the leader's "
            "squared error. Mend their targets if they are wrong, or let them count for less.",
            "metric: mae",
        )
    if leaderboard.question:
        yield Step(
            f"Make sure that {_quoted(leader.training.support or '')} is no leak",
            "Without it the leader is little better than a guess. A value that is only filled in "
            "once the outcome is known makes a score that new rows will not reach.",
        )


def _decision(leaderboard: Leaderboard, view: VariantView) -> Iterator[Step]:
    leader = leaderboard.ranked[0]
    if not leaderboard.beats_guessing:
        task = "tell the classes apart" if isinstance(view, ClassView) else "predict them"
        yield Step(
            "Look at the data before the models",
            f"Check that the labels belong to their rows and that the features can {task}. "
            "With few rows, cross-validation may show what one split cannot.",
        )
        return
    if tied := leaderboard.ties:
        yield _tie_breaker(leaderboard)
        smallest = min(tied, key=lambda entry: entry.bytes)
        if 2 * smallest.bytes <= leader.bytes:
            sizes = f"{size_text(smallest.bytes)}, against {size_text(leader.bytes)}"
            why = f"It ties with the leader at {sizes}."
            command = f"bakeoff promote --variant {smallest.name} --dry-run"
            yield Step(f"Consider {smallest.name}", why, command)
    why = "The gate compares it with the live model on test rows; a dry run changes nothing."
    yield Step(f"Put {leader.name} to the gate", why, "bakeoff promote --dry-run")


def _tie_breaker(leaderboard: Leaderboard) -> Step:
    title = "Settle the tie"
    if leaderboard.folds == 1:
        why = "Cross-validation ranks on the training rows too, which narrows the intervals."
        return Step(title, why, "split: {folds: 5}")
    if leaderboard.repeats < 5:
        return Step(title, "More seeds average out the luck of one fit.", "repeats: 5")
    return Step("Choose by size or simplicity", "Only more data could settle this tie.")


def _weak_spots(variant: Variant, leader: VariantView, board: Leaderboard) -> Iterator[Step]:
    if isinstance(leader, NumericView):
        yield from _overfitting(variant, leader)
    else:
        yield from _weak_class(leader, board)
        yield from _overfitting(variant, leader)
        yield from _fragility(variant, leader, board)


def _weak_class(leader: ClassView, board: Leaderboard) -> Iterator[Step]:
    weakest = min(leader.classes, key=lambda scores: scores.recall_high)
    if 1 - weakest.recall_high > 1.5 * (1 - leader.accuracy):
        rare = 2 * weakest.rows * len(leader.classes) < board.rows and board.metric == "accuracy"
        yield Step(
            f"Help class {_quoted(weakest.name)}",
            f"The leader finds {percent(weakest.recall)} of its rows, and "
            f"{percent(leader.accuracy)} of all rows. "
            f"Add examples of it{', or let every class count alike' * rare}.",
            "metric: balanced_accuracy" * rare,
        )


def _overfitting(variant: Variant, leader: VariantView) -> Iterator[Step]:
    curves = leader.training.curves
    if curves and isinstance(variant, Neural | Boosted) and not variant.early_stopping:
        best = min(curves, key=lambda point: point["validation_loss"])
        if curves[-1]["validation_loss"] > 1.2 * best["validation_loss"] + 0.01:
            why = f"The leader's held-out loss was lowest at epoch {best['epoch']:g}, then rose."
            yield Step("Stop training sooner", why, "early_stopping: 5")


def _fragility(variant: Variant, leader: ClassView, board: Leaderboard) -> Iterator[Step]:
    # Few rows show a calibration error by chance alone.
    if not variant.calibrate and leader.calibration_error > 0.03 + 1 / math.sqrt(board.rows):
        why = f"Confidence and accuracy differ by {100 * leader.calibration_error:.1f} points."
        yield Step("Calibrate the leader", why, "calibrate: true")
    shifted = leader.training.shifted
    fragile = [pixels for pixels, accuracy in shifted.items() if accuracy < shifted["0"] - 0.1]
    if fragile and isinstance(variant, Neural) and not variant.augment:
        yield Step(
            "Allow for off-centre images",
            f"A move of {counted(int(fragile[0]), 'pixel')} takes the leader from "
            f"{percent(shifted['0'])} to {percent(shifted[fragile[0]])}.",
            "augment: {shift: 0.1}",
        )


def _quoted(text: str) -> str:
    return f"“{one_line(text, 40)}”"
