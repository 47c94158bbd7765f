"""Estimators made of others: the mean of an ensemble's members, and one on a target's scale."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bakeoff.estimators.base import CURVE_ROWS, Estimator, FitData, Layer, derived_seed
from bakeoff.serving.cells import Array
from bakeoff.serving.schema import Rows
from bakeoff.tasks.goal import Goal
from bakeoff.tasks.regression.scales import TargetScale

if TYPE_CHECKING:
    from onnx import ModelProto


class Mean(Estimator):
    def __init__(self, members: list[Estimator], outputs: int) -> None:
        self._members, self._outputs = members, outputs
        self._names = [f"member-{at + 1}" * (len(members) > 1) for at in range(len(members))]

    def fit(self, data: FitData) -> None:
        for index, member in enumerate(self._members):
            own = data.as_part(index, len(self._members))
            member.fit(replace(own, seed=derived_seed(data.seed, index)))

    def predict(self, rows: Rows) -> Array:
        return np.asarray(np.mean([member.predict(rows) for member in self._members], axis=0))

    def layers(self) -> list[Layer]:
        return [
            replace(layer, name=f"{name} {layer.name}".strip())
            for name, member in zip(self._names, self._members, strict=True)
            for layer in member.layers()
        ]

    def export(self, stem: Path) -> "ModelProto":
        from bakeoff.estimators.graphs import join

        stems = [
            stem.with_name(stem.name.replace("model", name or "model")) for name in self._names
        ]
        pairs = zip(self._members, stems, strict=True)
        return join([member.export(own) for member, own in pairs], self._outputs)


class Rescaled(Estimator):
    """It learns a numeric target on a scale, and predicts in the target's own unit, as float64."""

    def __init__(self, inner: Estimator, goal: Goal, *, log: bool) -> None:
        self._inner, self._goal, self._log = inner, goal, log

    def fit(self, data: FitData) -> None:
        targets = data.dataset.targets
        self._scale, self._factor = TargetScale.fit(targets[data.train], log=self._log), 1.0
        self._inner.fit(replace(data, scale=self._scale))
        if self._log and self._goal.metric_name == "rmse":  # Undoing a log gives the median.
            rows = data.train[: CURVE_ROWS["validation_"]]
            if (predicted := self.predict(data.dataset.rows.take(rows)).sum()) > 0:
                self._factor = float(targets[rows].sum() / predicted)

    def predict(self, rows: Rows) -> Array:
        return self._scale.restored(self._inner.predict(rows)) * self._factor

    def layers(self) -> list[Layer]:
        prefix = "log " * self._log
        return [replace(layer, name=prefix + layer.name) for layer in self._inner.layers()]

    def export(self, stem: Path) -> "ModelProto":
        from onnx import TensorProto

        from bakeoff.estimators.graphs import double, side_by_side

        inner = self._inner.export(stem.with_name(stem.name + "-log" * self._log))
        (graph, [scaled]), scale = side_by_side([inner]), self._scale
        values = graph.add("Cast", scaled, to=TensorProto.DOUBLE)
        values = graph.add("Mul", values, double(scale.spread))
        values = graph.add("Add", values, double(scale.centre))
        if scale.shift is not None:
            values = graph.add("Exp", graph.add("Min", values, double(scale.ceiling)))
            values = graph.add("Sub", values, double(scale.shift))
        return graph.model(graph.add("Mul", values, double(self._factor)), 1, TensorProto.DOUBLE)
