"""A regressor's two charts: predicted against actual, and residuals against the prediction.

Rows are counted on a grid. So a chart's size does not grow with them, and it quotes no cell.
"""

from dataclasses import dataclass

import numpy as np

from bakeoff.report.charts import Axis, Chart, amount_axis
from bakeoff.serving.cells import Array
from bakeoff.statistics.metric import NumericPredictions
from bakeoff.tasks.regression.quantiles import quantile_bins

CELLS = 80  # Along each axis.
SHADES = 6
FEW_ROWS = 300
FAR_WORSE = 3  # Times the least mean miss.
MOST_BAND_POINTS, ROWS_A_BAND_POINT, ROWS_AT_AN_END = 20, 25, 5


@dataclass(frozen=True)
class Scatter(Chart):
    """Each of its `dots` is a cell's middle, and its number of rows."""

    beyond: int  # Rows off the axes, which are drawn at the edge.

    @property
    def is_sparse(self) -> bool:
        return sum(rows for *_, rows in self.dots) <= FEW_ROWS

    def shaded(self) -> dict[float, list[tuple[float, float]]]:
        """The dots by their opacity, which grows with the logarithm of their rows."""
        most, least = max(4, *(rows for *_, rows in self.dots)), 0.6 if self.is_sparse else 0.25
        shades: dict[float, list[tuple[float, float]]] = {}
        for x, y, rows in self.dots:
            level = round((SHADES - 1) * np.log(rows) / np.log(most)) / (SHADES - 1)
            shades.setdefault(round(least + (1 - least) * level, 2), []).append((x, y))
        return dict(sorted(shades.items()))


def fit_chart(predictions: NumericPredictions) -> Scatter:
    both = _axis_of(predictions.targets, predictions.predicted)
    diagonal = {"ideal": [(both.low, both.low), (both.high, both.high)]}
    dots, beyond = _counted(both, both, predictions.predicted, predictions.targets, CELLS)
    return Scatter(both, both, diagonal, dots, beyond)


def residual_chart(predictions: NumericPredictions) -> Scatter:
    return _residuals_on(*_residual_axes([predictions]), predictions, CELLS)


def comparable_residuals(variants: dict[str, NumericPredictions]) -> dict[str, Scatter]:
    """Small charts with the same axes, which a far worse variant may not stretch."""
    misses = {name: np.abs(own.residuals).mean() for name, own in variants.items()}
    near = [variants[name] for name in misses if misses[name] <= FAR_WORSE * min(misses.values())]
    x, y = _residual_axes(near)
    return {name: _residuals_on(x, y, own, CELLS // 2) for name, own in variants.items()}


def _residual_axes(variants: list[NumericPredictions]) -> tuple[Axis, Axis]:
    bands = (np.append(_band(own)[1:-1, 1:], 0) for own in variants)
    return (
        _axis_of(*(own.predicted for own in variants)),
        _axis_of(*(own.residuals for own in variants), *bands),
    )


def _residuals_on(x: Axis, y: Axis, predictions: NumericPredictions, cells: int) -> Scatter:
    dots, beyond = _counted(x, y, predictions.predicted, predictions.residuals, cells)
    at, *sides = _band(predictions).T
    across = at.clip(x.low, x.high)
    lines = {"ideal": [(x.low, 0.0), (x.high, 0.0)]}
    for style, ends in zip(("low", "high"), sides, strict=True):
        up = np.interp(across, at, ends).clip(y.low, y.high)
        lines[style] = list(zip(across.tolist(), up.tolist(), strict=True))
    return Scatter(x, y, lines, dots, beyond)


def _axis_of(*columns: Array) -> Axis:
    """It holds all but the farthest values, which would squeeze the rest into a corner."""
    ends = []
    for values in columns:
        low, high = np.quantile(values, [0.005, 0.995], method="nearest")
        room = (high - low) or np.inf
        near = values[(low - room <= values) & (values <= high + room)]
        ends += [float(near.min()), float(near.max())]
    rounded, low, high = amount_axis(ends, steps=8), min(ends), max(ends)
    margin = (high - low) / 20 or np.inf
    low, high = max(rounded.low, low - margin), min(rounded.high, high + margin)
    return Axis(low, high, {at: text for at, text in rounded.ticks.items() if low <= at <= high})


def _counted(
    x: Axis, y: Axis, across: Array, up: Array, cells: int
) -> tuple[list[tuple[float, float, float]], int]:
    inside = across.clip(x.low, x.high), up.clip(y.low, y.high)
    cells = cells if len(across) > FEW_ROWS else 2 * cells
    counts, *edges = np.histogram2d(*inside, cells, [(x.low, x.high), (y.low, y.high)])
    xs, ys = (((each[:-1] + each[1:]) / 2).tolist() for each in edges)
    dots = [(xs[a], ys[b], float(counts[a, b])) for a, b in np.argwhere(counts)]
    return dots, int(np.sum(~np.isclose(inside, (across, up), 1e-12, 0).all(axis=0)))


def _band(predictions: NumericPredictions) -> Array:
    """For rows with like predictions: the median prediction, and its way to each end."""
    predicted = predictions.predicted
    count = int(np.clip(len(predicted) // ROWS_A_BAND_POINT, 2, MOST_BAND_POINTS))
    bins = quantile_bins(predicted, count)
    rows = np.column_stack([predicted, predictions.bounds - predicted[:, None]])
    order = np.argsort(predicted, kind="stable")  # The outermost rows carry it to the chart's ends.
    groups = [order[:ROWS_AT_AN_END], *(bins == each for each in np.unique(bins))]
    points = np.array([np.median(rows[own], axis=0) for own in (*groups, order[-ROWS_AT_AN_END:])])
    return np.asarray(points[np.argsort(points[:, 0], kind="stable")])
