"""Raw rows as the page shows them. The shareable edition is given none of these."""

from dataclasses import dataclass

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.inference.runtime import Array
from bakeoff.report.outcomes import Outcomes
from bakeoff.report.suspects import Suspects
from bakeoff.report.thumbnails import thumbnail
from bakeoff.statistics.answers import Answers

MOST_COLUMNS = 8
MOST_MISTAKES, MOST_SUSPECTS = 10, 20
MOST_SAMPLE_PICTURES, MOST_SAMPLE_ROWS = 40, 9


@dataclass(frozen=True)
class Example:
    file: str
    row: int  # 0 for an image file.
    label: str
    predicted: str | None
    probability: float | None
    picture: str | None
    cells: list[str]


@dataclass(frozen=True)
class Exhibit:
    columns: list[str]
    examples: list[Example]


@dataclass(frozen=True)
class Exhibits:
    samples: Exhibit
    suspects: Exhibit
    mistakes: dict[str, Exhibit]


def collect_exhibits(outcomes: Outcomes, leader: str, suspects: Suspects) -> Exhibits:
    dataset, split = outcomes.dataset, outcomes.split
    held_out = split.held_out
    # Some images run from 0 to 16, and would look black.
    white = (
        int(dataset.rows.numbers[split.train[:64]].max(initial=1)) if dataset.schema.image else 0
    )

    def exhibit(name: str, rows: Array, answers: Answers | None = None) -> Exhibit:
        columns = _telling_columns(dataset, outcomes.finished[name].training.importance)
        return Exhibit(columns, _examples(dataset, rows, answers, columns, white))

    mistakes = {}
    for name, outcome in outcomes.finished.items():
        worst = _most_confident_mistakes(outcome.held_out[0])
        mistakes[name] = exhibit(name, held_out[worst], outcome.held_out[0].take(worst))
    first = slice(MOST_SUSPECTS)
    return Exhibits(
        samples=exhibit(leader, _sample_rows(dataset, split.train)),
        suspects=exhibit(leader, suspects.rows[first], suspects.answers.take(first)),
        mistakes=mistakes,
    )


def _most_confident_mistakes(answers: Answers) -> Array:
    wrong = np.flatnonzero(~answers.correct)
    confidence = answers.probabilities[wrong, answers.predicted[wrong]]
    return wrong[np.argsort(-confidence, kind="stable")[:MOST_MISTAKES]]


def _sample_rows(dataset: Dataset, train: Array) -> Array:
    """The same number of each class, for as many classes as fit."""
    most = MOST_SAMPLE_PICTURES if dataset.schema.image else MOST_SAMPLE_ROWS
    labels, classes = dataset.labels[train], len(dataset.schema.classes)
    each = max(1, most // classes)
    return np.concatenate([train[labels == label][:each] for label in range(min(classes, most))])


def _telling_columns(dataset: Dataset, importance: dict[str, float]) -> list[str]:
    columns = {} if dataset.schema.image else dataset.schema.columns
    if len(columns) <= MOST_COLUMNS:
        return list(columns)
    return sorted(columns, key=lambda name: -importance.get(name, 0))[:MOST_COLUMNS]


def _examples(
    dataset: Dataset, rows: Array, answers: Answers | None, columns: list[str], white: int
) -> list[Example]:
    classes, shape = dataset.schema.classes, dataset.schema.image
    cells = [_column_texts(dataset, name, rows) for name in columns]
    return [
        Example(
            file=dataset.files[dataset.file_index[row]],
            row=int(dataset.file_row[row]),
            label=classes[dataset.labels[row]],
            predicted=classes[answers.predicted[i]] if answers else None,
            probability=float(answers.probabilities[i, answers.predicted[i]]) if answers else None,
            picture=thumbnail(dataset.rows.numbers[row], shape, white) if shape else None,
            cells=[column[i] for column in cells],
        )
        for i, row in enumerate(rows)
    ]


def _column_texts(dataset: Dataset, name: str, rows: Array) -> list[str]:
    schema, kind = dataset.schema, dataset.schema.columns[name]
    if kind == "category":
        index = schema.named("category").index(name)
        return [dataset.rows.levels[index][code] for code in dataset.rows.codes[rows, index]]
    values = dataset.rows.numbers[rows, schema.named("number", "date").index(name)]
    return ["" if np.isnan(value) else _value_text(value, kind) for value in values]


def _value_text(value: np.float32, kind: str) -> str:
    if kind == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    return str(value).removesuffix(".0")
