"""How `tabular` regularises itself: a short run, and a long one only if the data repays it.

A long run wins many points on a clean table, and memorises a noisy one. A slice of the training
rows, which neither run sees, tells which this is.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from onnx import ModelProto

from bakeoff.data.holdout import divide
from bakeoff.estimators import graphs
from bakeoff.estimators.base import Estimator, FitData, Layer, Point, Workload
from bakeoff.estimators.keras.estimator import KerasEstimator
from bakeoff.estimators.keras.settings import SMALL_TABLE, Tabular, short_run
from bakeoff.estimators.linear import Linear
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.schema import Rows
from bakeoff.tasks.classification.calibration import fit_calibration

SLICE_ROWS = 1_000  # At most a tenth of the rows, and at least a fiftieth.
LOW_NOISE = 0.3  # Of the baseline's loss: below it there is little noise to memorise.
NONLINEAR = 0.88  # Of a linear model's loss: below it there is more for a network to find.
SHORT_SHARE = 0.1  # Of the progress shown. A search first prunes at twice this.
MANY_CLASSES = 12  # A short run is too short for more, and a linear model slow.


class TwoRuns(Estimator):
    def __init__(self, settings: Tabular, workload: Workload) -> None:
        self._settings = settings
        self._short = KerasEstimator(short_run(settings, settings.most_rows(workload)), workload)
        self._long = KerasEstimator(settings, workload)
        self._linear = Linear(model="linear", class_weight=settings.class_weight).estimator(
            workload
        )
        self.device, self.warning = self._long.device, self._long.warning

    def fit(self, data: FitData) -> None:
        rows = data.training_rows(self._settings)
        share = float(np.clip(SLICE_ROWS / len(rows), 0.02, 0.1))
        kept, self._slice = divide(data.dataset, rows, share, f"two runs {data.seed}")
        self._data = replace(data, train=kept)
        curves: dict[Estimator, list[Point]] = {}

        def run(estimator: Estimator, rows: Array = kept) -> None:
            curves[estimator] = []
            # The long run is the one that a search may stop, so `predict` must follow it.
            self._chosen = estimator
            self._output = None if data.scale else ClassOutput(data.dataset.schema.classes)
            watch = curves[estimator].append if data.watch else None

            def progress(share: float) -> None:
                if estimator is self._long:
                    data.progress(max(share, SHORT_SHARE + share / 2))
                elif rows is kept:
                    data.progress(SHORT_SHARE * share)

            estimator.fit(replace(data, train=rows, watch=watch, progress=progress))

        if not (len(kept) and len(self._slice)):  # Too few groups or times to spare any.
            run(self._short, rows)
        else:
            run(self._short)
            results = {self._short: self._evaluated(self._short)}
            if self._is_promising(results[self._short][0]):
                run(self._long)
                results[self._long] = self._evaluated(self._long)
            best = min(results, key=lambda estimator: results[estimator][0])
            if best is self._short and len(rows) < SMALL_TABLE:
                run(best, rows)
            self._chosen, self._output = best, results[best][1]
        if data.watch:
            for point in curves[self._chosen]:
                data.watch(point)
        data.progress(1)

    def _evaluated(self, estimator: Estimator) -> tuple[float, ClassOutput | None]:
        """Its loss on the slice, and a calibration there that makes the folds comparable."""
        dataset, classes = self._data.dataset, self._data.dataset.schema.classes
        raw = estimator.predict(dataset.rows.take(self._slice))
        targets = self._data.targets(self._slice)
        if self._data.scale:
            return self._long.numeric_loss(raw[:, 0] - targets), None
        prior_shift = np.log(self._data.class_weights(self._settings, self._data.train))
        start = ClassOutput(classes, offsets=(-prior_shift).tolist())
        output = fit_calibration(start, raw, targets, self._shares())
        loss = self._data.curve_point("", output.calibrate(raw), targets)["loss"]
        # Like any estimator's, its output still shows the class weights.
        return loss, replace(output, offsets=(prior_shift + (output.offsets or 0)).tolist())

    def _shares(self) -> Array:
        sizes = np.maximum(self._data.dataset.class_counts(self._data.train), 1)
        return np.asarray(sizes / sizes.sum())

    def _baseline_loss(self) -> float:
        if self._data.scale:  # The slice's own: a few far targets can make most of a variance.
            return self._long.numeric_loss(self._data.targets(self._slice))
        shares = self._shares()
        return float(-np.sum(shares * np.log(shares)))

    def _is_promising(self, loss: float) -> bool:
        if (
            self._data.dataset.schema.outputs > MANY_CLASSES
            or loss < LOW_NOISE * self._baseline_loss()
        ):
            return True
        self._linear.fit(replace(self._data, watch=None, progress=lambda share: None))
        return loss < NONLINEAR * self._evaluated(self._linear)[0]

    def predict(self, rows: Rows) -> Array:
        raw = self._chosen.predict(rows)
        return self._output.calibrate(raw) if self._output else raw

    def settings_used(self) -> Mapping[str, object]:
        return self._chosen.settings_used()

    def layers(self) -> list[Layer]:
        return self._chosen.layers()

    def export(self, stem: Path) -> ModelProto:
        graph = self._chosen.export(stem)
        return graphs.blend([graph], [self._output], [1.0]) if self._output else graph
