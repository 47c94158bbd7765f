"""A regressor's picture: its test rows, predicted against actual, and their residuals."""

from typing import Any

import numpy as np
from PIL import Image

from bakeoff.config import layout
from bakeoff.report.confusion_picture import FAINT, INK, RIGHT
from bakeoff.report.scatter import Scatter, fit_chart, residual_chart
from bakeoff.statistics.metric import NumericPredictions, Scores
from bakeoff.tasks.regression.scores import scores_text
from bakeoff.training.results import load_evaluation, load_metrics

WIDTH, HEIGHT, SIDE = 1080, 600, 420  # In pixels.
BLUE, ORANGE, RULE = tuple(part / 255 for part in RIGHT), "#c25418", "#e3e6eb"


def draw_residuals(name: str) -> None:
    predictions = load_evaluation(name).test
    assert isinstance(predictions, NumericPredictions)
    picture = residual_picture(name, predictions, load_metrics(name).test)
    picture.save(layout.VARIANT_REPORTS / name / "residuals.png", compress_level=3)


def residual_picture(title: str, predictions: NumericPredictions, scores: Scores) -> Image.Image:
    from matplotlib import style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    charts = {
        "actual": fit_chart(predictions),
        "actual less predicted, and the typical 90% interval": residual_chart(predictions),
    }
    with style.context(["default", {"text.parse_math": False, "font.size": 13}]):
        figure = Figure(((WIDTH + 0.5) / 72, (HEIGHT + 0.5) / 72), dpi=72)  # A point is a pixel.
        figure.text(20 / WIDTH, 1 - 34 / HEIGHT, title, color=INK, size=22)
        subtitle = f"{len(predictions.targets):,} test rows: {scores_text(scores)}"
        figure.text(20 / WIDTH, 1 - 62 / HEIGHT, subtitle, color=FAINT, size=15)
        for left, (up, chart) in zip((96, 630), charts.items(), strict=True):
            place = left / WIDTH, 70 / HEIGHT, SIDE / WIDTH, SIDE / HEIGHT
            _draw(figure.add_axes(place, frameon=False), chart, up)
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _draw(axes: Any, chart: Scatter, up: str) -> None:
    for own, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        own.set_ticks(list(axis.ticks), list(axis.ticks.values()))
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high), axisbelow=True)
    axes.grid(color=RULE, clip_on=False)
    axes.tick_params(length=0, pad=8, colors=INK)
    edge = f" ({chart.beyond:,} off the axes, drawn at the edge)" * bool(chart.beyond)
    axes.set_xlabel(f"predicted{edge}", color=FAINT, size=15)
    axes.set_title(up, loc="left", color=FAINT, size=15, pad=12)
    size = 60 if chart.is_sparse else 30
    for opacity, dots in chart.shaded().items():
        axes.scatter(*np.transpose(dots), size, color=BLUE, alpha=opacity, lw=0, clip_on=False)
    for style, points in chart.lines.items():
        colour, width = (INK, 1) if style == "ideal" else (ORANGE, 2)
        axes.plot(*np.transpose(points), color=colour, linewidth=width)
