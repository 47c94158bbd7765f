"""For each task: how a file's labels are read, and how the scores on them are worded."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from bakeoff.config.errors import UserError
from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.rows import numeric_targets
from bakeoff.params import Params
from bakeoff.report.wording import percent
from bakeoff.serving.cells import MISSING, Array, InputError, as_text, distinct_texts, loose
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.model import Model
from bakeoff.serving.numerals import are_numbers
from bakeoff.statistics.intervals import interval
from bakeoff.statistics.metric import AnyPredictions, Metric, NumericPredictions, Predictions
from bakeoff.tasks.classification.metrics import ACCURACY
from bakeoff.tasks.regression.metrics import NUMERIC_METRICS
from bakeoff.tasks.regression.scores import r_squared

UNLABELLED, UNKNOWN = -1, -2


@dataclass(frozen=True)
class Targets:
    values: Array
    known: Array  # Whether each row can be scored.
    unknown: Array  # The cells that are neither known nor empty.


class ClassScorer:
    unknown = "labels that the model lacks"

    def __init__(self, params: Params, model: Model) -> None:
        self.classes, self.output = model.schema.classes, cast(ClassOutput, model.output)
        is_common = np.arange(len(self.classes)) != self.output.positive
        self.metric = ACCURACY  # If the project's is for other classes, or for another task.
        if params.data.task != "regression":
            with suppress(UserError):
                self.metric = params.goal(self.classes, is_common.astype(int)).metric

    def targets(self, _: Batch, cells: Any) -> Targets:
        cells = cells.astype("str").fillna("") if hasattr(cells, "fillna") else cells
        spellings, codes = np.unique(np.asarray(cells, str), return_inverse=True)
        labels = _places(self.classes, spellings.tolist())[codes]
        return Targets(labels, labels >= 0, spellings[codes[labels == UNKNOWN]])

    def kept(self, probabilities: Array) -> tuple[Array, Array]:
        kept = probabilities if self.metric.needs_probabilities else probabilities[:, :0]
        return self.output.decide(probabilities).astype(np.int32), kept

    def lines(self, true: Array, predicted: Array, kept: Array, units: Array) -> list[str]:
        if not self.metric.needs_probabilities:
            kept = np.broadcast_to(1 / len(self.classes), (len(true), len(self.classes)))
        predictions = Predictions(true, predicted, kept, self.output.floor)
        return [_line(own, predictions, units) for own in dict.fromkeys([ACCURACY, self.metric])]


class NumericScorer:
    unknown = "a target that cannot be read as a number"

    def __init__(self, model: Model) -> None:
        self.schema = model.schema

    def targets(self, batch: Batch, cells: Any) -> Targets:
        """A faulty target costs its row's score, and no prediction."""
        import pandas as pd

        schema = replace(self.schema, target=self.schema.target or "label")
        cells = pd.Series(cells, name=schema.target)
        codes, texts = distinct_texts(cells)
        numerals = cells.where(np.isin(codes, texts.index[are_numbers(texts)]))
        try:
            values = numeric_targets(replace(batch, table=numerals.to_frame(), labels=None), schema)
        except InputError:  # Numbers such as 1,234 may be read in two ways.
            values = np.full(len(cells), np.nan)
        known = np.isfinite(values)
        return Targets(values, known, texts.reindex(codes[~known]).dropna().to_numpy())

    def kept(self, outputs: Array) -> tuple[Array, Array]:
        return outputs[:, 0], outputs[:, 1:]

    def lines(self, true: Array, predicted: Array, bounds: Array, units: Array) -> list[str]:
        predictions = NumericPredictions(true, predicted, bounds)
        explained = r_squared(predictions)
        return [
            *(_line(metric, predictions, units) for metric in NUMERIC_METRICS),
            *([] if explained is None else [f"R² {explained:.4f}"]),
            f"coverage {percent(predictions.covered.mean())}: the share of targets from `low` to "
            "`high`, meant to be 90%",
        ]


Scorer = ClassScorer | NumericScorer


def scorer_for(params: Params, model: Model) -> Scorer:
    return NumericScorer(model) if model.schema.is_regression else ClassScorer(params, model)


def _line(metric: Metric, predictions: AnyPredictions, units: Array) -> str:
    score = metric.score(predictions)
    ends = " to ".join(metric.text(end, score) for end in interval(metric, predictions, units))
    return (
        f"{metric.name} {metric.text(score)} (95% interval {ends}) on {len(units):,} labelled rows"
    )


def _places(classes: Sequence[str], spellings: list[str]) -> Array:
    exact = {name: index for index, name in enumerate(classes)}
    similar: dict[str, int] = {}
    for name, index in exact.items():
        key = loose(as_text(name))
        similar[key] = UNKNOWN if key in similar else index
    similar = dict.fromkeys(MISSING, UNLABELLED) | similar
    found = [exact.get(t.strip(), similar.get(loose(as_text(t)), UNKNOWN)) for t in spellings]
    return np.array(found, np.int32)
