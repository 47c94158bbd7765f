"""The model card: a version's description in the registry."""

from bakeoff.config.errors import counted, listed
from bakeoff.config.escaping import markdown_code as code
from bakeoff.data.dataset import load_dataset
from bakeoff.data.split import load_split
from bakeoff.params import Params
from bakeoff.serving.schema import Schema
from bakeoff.statistics.metric import Metric, Scores
from bakeoff.tasks.regression.scales import log_text
from bakeoff.tasks.regression.scores import scores_text
from bakeoff.tasks.table import METRICS
from bakeoff.tracking.lineage import Lineage
from bakeoff.training.results import (
    Leaderboard,
    load_confusion,
    load_leaderboard,
    load_metrics,
    load_training,
)

LONGEST_CARD = 3800  # Of the 5,000 characters in MLflow's column. Decisions take the rest.
MOST_FILES = 5


def model_card(params: Params, lineage: Lineage) -> str:
    """With every class and input, or with as many as there is room for."""
    variant, dataset, board = lineage.variant, load_dataset(), load_leaderboard()
    schema, training, scores = dataset.schema, load_training(variant), load_metrics(variant)
    seeds = f", as a mean of {board.repeats} seeds" * (board.repeats > 1)
    facts = {
        "Data": f"{_files(params, dataset.files)}; version {code(dataset.version)}",
        "Rows": _rows(len(dataset.labels)),
        "Commit": _commit(lineage),
        f"Validation{seeds}": _scores(board, scores.validation),
        "Test": _scores(board, scores.test),
    }
    if not schema.is_regression:
        facts["Weak spots, on validation rows"] = "; ".join(_weak_spots(variant))
    for most in (10_000, 200, 100, 50, 25, 12, 3):
        about = {"Target": _target(schema, training.log_weight, most), **facts}
        about |= {"Input": _input_form(schema, most), "Output": _output_form(schema)}
        card = f"Variant {code(variant)}, with {training.parameters:,} parameters.\n\n"
        card += "\n".join(f"- **{title}:** {text}." for title, text in about.items())
        if len(card) <= LONGEST_CARD:
            break
    return card[:LONGEST_CARD]


def _target(schema: Schema, log_weight: float, most: int) -> str:
    name = f"{code(schema.target)}, " if schema.target else ""
    if schema.is_regression:
        return f"{name}a number. {log_text(log_weight)}".rstrip(". ")
    return f"{name}one of {listed(schema.classes, most, code)}"


def _files(params: Params, files: list[str]) -> str:
    named = listed(files, MOST_FILES, code) if files[MOST_FILES:] == [] else f"{len(files):,} files"
    return f"{named} in {code(params.data.folder)}"


def _rows(total: int) -> str:
    """The parts add up to the whole."""
    split = load_split()
    parts = {"train": len(split.train), "validation": len(split.held_out)}
    if len(split.folds) > 1:
        parts = {f"train, validated out of fold in {len(split.folds)} folds": len(split.train)}
    parts["test"] = len(split.test)
    parts["left out"] = total - sum(parts.values())
    return f"{total:,}: " + "; ".join(f"{n:,} {part}" for part, n in parts.items() if n)


def _commit(lineage: Lineage) -> str:
    commit = code(lineage.commit[:12]) if lineage.commit else "none"
    changes = listed(lineage.uncommitted or [], MOST_FILES, code)
    return f"{commit}; uncommitted: {changes}" if lineage.uncommitted else commit


def _input_form(schema: Schema, most: int) -> str:
    if schema.image:
        shape = "x".join(map(str, schema.image))
        return f"{shape} images, as rows of pixels, arrays, or image files in base64"
    by_kind: dict[str, list[str]] = {}
    for name, kind in schema.raw.columns.items():
        by_kind.setdefault(kind, []).append(name)
    columns = "; ".join(f"{kind} {listed(names, most, code)}" for kind, names in by_kind.items())
    if derivation := schema.derivation:
        function = derivation.function
        columns += (
            f". From them, {code(function.name)} of {code(function.file)} derives "
            f"{listed(derivation.outputs, most, code)}"
        )
    return f"raw rows, with {counted(len(schema.raw.columns), 'column')} matched by name: {columns}"


def _output_form(schema: Schema) -> str:
    if schema.is_regression:
        return "`prediction`, and `low` and `high`, the ends of its 90% interval"
    return "`prediction`, `confidence` and a `probability_` column for each class"


def score_text(metric: Metric, scores: Scores, like: float | None = None, kind: str = "") -> str:
    """Such as `accuracy 91.20% (89.01 to 93.10%)`."""
    like = like or scores[metric.name]
    score, low, high = (
        metric.shown(scores[metric.name + end] or 0, like) for end in ("", "_low", "_high")
    )
    return f"{metric.title} {score} ({kind}{low.rstrip('%')} to {high})"


def _scores(board: Leaderboard, scores: Scores) -> str:
    """The project's metric with its interval, then the others."""
    metric, like = METRICS[board.metric], board.ranked[0].score
    first = score_text(metric, scores, like, f"{100 * board.confidence:g}% interval ")
    if metric.has_unit:
        return f"{first}. {scores_text(scores, like)}"
    others = [METRICS[name] for name in ("accuracy", "balanced_accuracy", "macro_f1", "log_loss")]
    texts = [
        f"{other.title} {other.shown(value)}"
        for other in others
        if other is not metric and (value := scores[other.name]) is not None
    ]
    return ", ".join([first, *texts, f"calibration error {scores['calibration_error']:.4f}"])


def _weak_spots(variant: str) -> list[str]:
    confusion = load_confusion(variant)
    classes, counts = confusion.classes, confusion.validation.counts
    recalls = sorted((row[i] / sum(row), i) for i, row in enumerate(counts) if sum(row) > row[i])
    spots = []
    for recall, true in recalls[:3]:
        _, taken_for = max((count, i) for i, count in enumerate(counts[true]) if i != true)
        spots.append(
            f"{code(classes[true])} has recall {recall:.1%} on {sum(counts[true]):,} rows, and is "
            f"most often taken for {code(classes[taken_for])}"
        )
    if shifted := load_training(variant).shifted:
        pixels = max(shifted, key=int)
        spots.append(f"accuracy is {shifted[pixels]:.1%} on images moved by {pixels} px")
    return spots or ["no mistakes were seen"]
