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
from bakeoff.report.views import ClassView, NumericView, VariantView
from bakeoff.report.wording import joined, percent, quoted, score_text, size_text
from bakeoff.training.results import Leaderboard

MOST_STEPS = 6
TOP_LEVEL = ()


@dataclass(frozen=True)
class Step:
    title: str
    why: str
    code: str = ""  # A command, a path, or a line for params.yaml.
    under: tuple[str, ...] | None = None  # The keys above a line for params.yaml.

    @property
    def place(self) -> str | None:
        if self.under is None:
            return None
        keys = " ".join(f"{key}:" for key in self.under)
        return f"Under `{keys}` in params.yaml" if keys else "At the top level of params.yaml"


def next_steps(
    params: Params, leaderboard: Leaderboard, leader: VariantView, suspects: int
) -> list[Step]:
    """The most pressing first: what could make the ranking wrong comes before acting on it."""
    variant = params.variants[leaderboard.best]
    steps = [*_doubts(leaderboard, leader), *_decision(params, leaderboard, leader)]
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


def can_add_folds(params: Params) -> bool:
    """The split stage refuses folds beside a supplied validation set."""
    return params.split.folds == 1 and params.data.validation is None


def _doubts(leaderboard: Leaderboard, leader: VariantView) -> Iterator[Step]:
    if leaderboard.metric == "accuracy" and isinstance(leader, ClassView):
        commonest = max(leader.classes, key=lambda scores: scores.rows)
        if commonest.rows >= 0.8 * leaderboard.rows:
            guess = score_text(leaderboard.metric, leaderboard.baseline)
            why = f"Always predicting {quoted(commonest.name)} scores {guess}."
            title = "Rank by a metric that counts rare classes"
            yield Step(title, why, "metric: balanced_accuracy", TOP_LEVEL)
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
            TOP_LEVEL,
        )
    if leaderboard.question:
        yield Step(
            f"Make sure that {quoted(leader.training.support or '')} is no leak",
            "With it shuffled, the leader is little better than a guess. A value that is only "
            "filled in once the outcome is known makes a score that new rows will not reach.",
        )


def _decision(params: Params, leaderboard: Leaderboard, view: VariantView) -> Iterator[Step]:
    leader = leaderboard.ranked[0]
    if not leaderboard.beats_guessing:
        task = "tell the classes apart" if isinstance(view, ClassView) else "predict them"
        folds = ", or cross-validation," * can_add_folds(params)
        yield Step(
            "Look at the data before the models",
            f"Check that the labels belong to their rows and that the features can {task}. "
            f"If they do, it takes more rows{folds} to show it beyond doubt.",
        )
        return
    if tied := leaderboard.ties:
        yield _tie_breaker(params, leaderboard)
        smallest = min(tied, key=lambda entry: entry.bytes)
        if 2 * smallest.bytes <= leader.bytes:
            sizes = f"{size_text(smallest.bytes)}, against {size_text(leader.bytes)}"
            why = f"It ties with the leader at {sizes}. Unless it is live, try it at the gate."
            command = f"bakeoff promote --variant {smallest.name} --dry-run"
            yield Step(f"Consider {smallest.name}", why, command)
    # DVC's outputs hold nothing of the registry, so this must be true whatever is live.
    why = (
        f"This command says what is live, and how {leader.name} compares. "
        "If it is not live yet, `bakeoff promote` puts it to the gate."
    )
    yield Step(f"See whether {leader.name} is live", why, "bakeoff status")


def _tie_breaker(params: Params, leaderboard: Leaderboard) -> Step:
    title = "Settle the tie"
    if can_add_folds(params):
        why = "Cross-validation ranks on the training rows too, which narrows the intervals."
        return Step(title, why, "folds: 5", ("split",))
    if leaderboard.repeats < 5:
        return Step(title, "More seeds average out the luck of one fit.", "repeats: 5", TOP_LEVEL)
    return Step("Choose by size or simplicity", "Only more data could settle this tie.")


def _weak_spots(variant: Variant, leader: VariantView, board: Leaderboard) -> Iterator[Step]:
    if isinstance(leader, NumericView):
        yield from _overfitting(variant, leader, board)
    else:
        yield from _weak_class(leader, board)
        yield from _overfitting(variant, leader, board)
        yield from _fragility(variant, leader, board)


def _weak_class(leader: ClassView, board: Leaderboard) -> Iterator[Step]:
    weakest = min(leader.classes, key=lambda scores: scores.recall_high)
    if 1 - weakest.recall_high > 1.5 * (1 - leader.accuracy):
        rare = 2 * weakest.rows * len(leader.classes) < board.rows and board.metric == "accuracy"
        yield Step(
            f"Help class {quoted(weakest.name)}",
            f"The leader finds {percent(weakest.recall)} of its rows, clearly less than of others. "
            f"Add examples of it{', or let every class count alike' * rare}.",
            "metric: balanced_accuracy" * rare,
            TOP_LEVEL if rare else None,
        )


def _overfitting(variant: Variant, leader: VariantView, board: Leaderboard) -> Iterator[Step]:
    curves = leader.training.curves
    if curves and isinstance(variant, Neural | Boosted) and not variant.early_stopping:
        best = min(curves, key=lambda point: point["validation_loss"])
        if curves[-1]["validation_loss"] > 1.2 * best["validation_loss"] + 0.01:
            when = f"{'round' if isinstance(variant, Boosted) else 'epoch'} {best['epoch']:g}"
            why = f"The leader's held-out loss was lowest at {when}, then rose."
            yield Step("Stop training sooner", why, "early_stopping: 5", ("variants", board.best))


def _fragility(variant: Variant, leader: ClassView, board: Leaderboard) -> Iterator[Step]:
    # Few rows show a calibration error by chance alone.
    if not variant.calibrate and leader.calibration_error > 0.03 + 1 / math.sqrt(board.rows):
        why = f"Confidence and accuracy differ by {100 * leader.calibration_error:.1f} points."
        yield Step("Calibrate the leader", why, "calibrate: true", ("variants", board.best))
    shifted = leader.training.shifted
    fragile = [pixels for pixels, accuracy in shifted.items() if accuracy < shifted["0"] - 0.1]
    if fragile and isinstance(variant, Neural) and not variant.augment:
        yield Step(
            "Allow for off-centre images",
            f"A move of {counted(int(fragile[0]), 'pixel')} takes the leader from "
            f"{percent(shifted['0'])} to {percent(shifted[fragile[0]])}.",
            "augment: {shift: 0.1}",
            ("variants", board.best),
        )
