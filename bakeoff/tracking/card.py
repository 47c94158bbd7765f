"""The model card: a version's description in the registry."""

import re

from bakeoff.config import layout
from bakeoff.config.errors import listed
from bakeoff.config.files import read_typed
from bakeoff.data.dataset import load_dataset
from bakeoff.data.split import SplitSummary
from bakeoff.serving.schema import Schema
from bakeoff.statistics.metric import Scores
from bakeoff.tasks.regression.scales import log_text
from bakeoff.tasks.regression.scores import scores_text
from bakeoff.training.results import Metrics, load_confusion, load_metrics, load_training

LONGEST_DESCRIPTION = 5000  # MLflow's column.


def model_card(variant: str) -> str:
    dataset, scores = load_dataset(), load_metrics(variant)
    schema, digest = dataset.schema, dataset.digest
    counts = read_typed(layout.SPLIT_SUMMARY, SplitSummary).counts
    sizes = ", ".join(f"{sum(counts[part]):,} {part}" for part in ("train", "validation", "test"))
    lines = [
        f"Variant {code(variant)}, with {load_training(variant).parameters:,} parameters.",
        "",
        f"- **Data:** {sizes} rows; digest {code(digest[:12])}.",
        *(_about_values if schema.is_regression else _about_classes)(variant, schema, scores),
    ]
    return "\n".join(lines)[:LONGEST_DESCRIPTION]


def _about_classes(variant: str, schema: Schema, scores: Metrics) -> list[str]:
    return [
        f"- **Classes:** {listed(schema.classes, 12, code)}.",
        f"- **Input:** {_input_form(schema)}.",
        "- **Output:** `prediction`, `confidence` and a `probability_` column for each class.",
        f"- **Validation:** {_scores(scores.validation)}.",
        f"- **Test:** {_scores(scores.test)}.",
        f"- **Weak spots, on validation rows:** {'; '.join(_weak_spots(variant))}.",
    ]


def _about_values(variant: str, schema: Schema, scores: Metrics) -> list[str]:
    training = load_training(variant)
    metric, target = training.goal.metric, f"{code(schema.target)}, " if schema.target else ""

    def measured(own: Scores) -> str:
        low, high = (
            metric.text(own[f"{metric.name}_{end}"] or 0, own["rmse"]) for end in ("low", "high")
        )
        return f"{scores_text(own)}. The 95% interval of {metric.title} is {low} to {high}"

    return [
        f"- **Target:** {target}a number. {log_text(training.log_weight)}".rstrip(),
        f"- **Input:** {_input_form(schema)}.",
        "- **Output:** `prediction`, and `low` and `high`, the ends of its 90% interval.",
        f"- **Validation:** {measured(scores.validation)}.",
        f"- **Test:** {measured(scores.test)}.",
    ]


def code(text: str) -> str:
    """A Markdown code span, in which a user's text stays text."""
    text = " ".join(text.split())[:60]
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _input_form(schema: Schema) -> str:
    if schema.image:
        shape = "x".join(map(str, schema.image))
        return f"{shape} images, as rows of pixels, arrays, or image files in base64"
    by_kind: dict[str, list[str]] = {}
    for name, kind in schema.raw.columns.items():
        by_kind.setdefault(kind, []).append(name)
    columns = "; ".join(f"{kind} {listed(names, 12, code)}" for kind, names in by_kind.items())
    if derivation := schema.derivation:
        function = derivation.function
        columns += (
            f". From them, {code(function.name)} of {code(function.file)} derives "
            f"{listed(derivation.outputs, 12, code)}"
        )
    return f"raw rows, with columns matched by name: {columns}"


def _scores(scores: Scores) -> str:
    others = {"balanced_accuracy": "balanced accuracy", "macro_f1": "macro F1"}
    others |= {"log_loss": "log loss", "calibration_error": "calibration error"}
    return ", ".join(
        [
            f"accuracy {scores['accuracy']:.2%} (95% interval {scores['accuracy_low']:.2%} "
            f"to {scores['accuracy_high']:.2%})",
            *(f"{words} {scores[k]:.4f}" for k, words in others.items() if scores[k] is not None),
        ]
    )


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
