"""Which way a model's main columns push: its mean prediction with one column set to each value."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bakeoff.report.segments import MISSING, Segment, segments_of
from bakeoff.report.wording import percent, value_text
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.explanation import cell_texts
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows
from bakeoff.serving.typical import shuffles

PREDICTIONS = 10_000
MOST_COLUMNS, MOST_VALUES = 6, 8
LEAST_SHARE = 0.01  # Of the rows, for a value to be tried.


@dataclass(frozen=True)
class Dependence:
    column: str
    kind: str  # Its column type.
    subject: str  # What it moves: the prediction, or one class's probability.
    values: list[Segment]  # Each with its median for a text.
    means: list[float]
    spread: float | None = None  # Of a numeric target.

    def text(self, mean: float) -> str:
        return percent(mean) if self.spread is None else value_text(mean, self.spread)

    def sentence(self, masked: bool) -> str:
        means, subject = np.array(self.means), self.subject
        if _is_flat(means, self.spread):
            return f"On average it hardly moves the {subject}."
        ordered = means[[each.masked_text != MISSING for each in self.values]]
        if self.kind != "category" and (verb := _direction(ordered, self.spread)):
            higher = "A later date" if self.kind == "date" else "A higher value"
            ends = f"from {self.text(ordered[0])} to {self.text(ordered[-1])}"
            return f"{higher} {verb} the {subject}, {ends}."
        high, low = (
            f"“{self.values[at].label(masked)}” ({self.text(means[at])})"
            for at in (means.argmax(), means.argmin())
        )
        return f"The {subject} is highest for {high} and lowest for {low}."


def _is_flat(means: Array, spread: float | None) -> bool:
    """Within a point, or a hundredth of the spread; for a rare class, a tenth of its mean."""
    return bool(np.ptp(means) <= (spread / 100 if spread else min(0.01, means.max() / 10)))


def _direction(means: Array, spread: float | None) -> str | None:
    """None unless they go one way, apart from wobbles of a tenth of the whole change."""
    if len(means) < 2 or _is_flat(means[[0, -1]], spread):
        return None
    change = means[-1] - means[0]
    rising = means * np.sign(change)
    if np.max(np.maximum.accumulate(rising) - rising) > abs(change) / 10:
        return None
    return "raises" if change > 0 else "lowers"


def partial_dependence(model: Model, rows: Rows, importance: dict[str, float]) -> list[Dependence]:
    """For the most important columns, on as many of the rows as `PREDICTIONS` allows."""
    # Other columns, such as texts, have no few values that stand for the rest.
    suiting = {*model.schema.numeric, *model.schema.named("category")}
    main = [name for name in importance if importance[name] > 0 and name in suiting][:MOST_COLUMNS]
    tried = {name: values for name in main if len(values := _values(model, rows, name)) > 1}
    if not tried:
        return []
    size = PREDICTIONS // sum(map(len, tried.values()))
    sample = rows.take(shuffles(1, len(rows), "dependence")[0, :size])
    found = []
    for name, values in tried.items():
        column = model.schema.features.index(name)
        changed = (
            _with_cell(sample, column, rows.take(np.array([each.middle]))) for each in values
        )
        means = np.array([model.score(each).mean(axis=0, dtype=float) for each in changed])
        about, subject, spread = _subject(model, means)
        kind = model.schema.columns[name]
        found.append(Dependence(name, kind, subject, values, means[:, about].tolist(), spread))
    return found


def _subject(model: Model, means: Array) -> tuple[int, str, float | None]:
    """Of classes, it is the positive one, or else the one that the column moves most."""
    if model.schema.is_regression:
        return 0, "prediction", model.output.spread
    positive = cast("ClassOutput", model.output).positive
    about = int(np.ptp(means, axis=0).argmax()) if positive is None else positive
    return about, f"probability of {model.schema.classes[about]}", None


def _values(model: Model, rows: Rows, name: str) -> list[Segment]:
    segments = segments_of(model.schema, rows, name)
    common = [each for each in segments if len(each.members) >= LEAST_SHARE * len(rows)]
    middles = rows.take(np.array([each.middle for each in common], int))
    texts = cell_texts(model.schema, middles, name)
    values = [replace(each, text=text or MISSING) for each, text in zip(common, texts, strict=True)]
    return values[:MOST_VALUES]


def _with_cell(rows: Rows, column: int, source: Rows) -> Rows:
    """With the one source row's value throughout this column of `Schema.features`."""
    is_number, is_code = np.split(
        np.arange(rows.numbers.shape[1] + rows.codes.shape[1]) == column, [rows.numbers.shape[1]]
    )
    numbers = np.where(is_number, source.numbers, rows.numbers)
    return replace(rows, numbers=numbers, codes=np.where(is_code, source.codes, rows.codes))
