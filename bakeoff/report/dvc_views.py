"""The files behind `dvc metrics show`, `dvc metrics diff` and `dvc plots show`."""

import shutil
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.escaping import plot_text
from bakeoff.config.files import write_json
from bakeoff.report.comparison import Comparison
from bakeoff.report.scatter import fit_chart
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.classification.scores import confusion_counts
from bakeoff.tasks.table import METRICS
from bakeoff.training.results import Leaderboard

MOST_POINTS = 100

# DVC's own templates colour by revision alone, and want a record for each row, not for each cell.
PLOT = {
    "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
    "data": {"values": "<DVC_METRIC_DATA>"},
    "title": "<DVC_METRIC_TITLE>",
}
CURVES_TEMPLATE = PLOT | {
    "width": 480,
    "height": 320,
    "mark": {"type": "line", "point": True, "tooltip": True},
    "encoding": {
        "x": {"field": "epoch", "type": "quantitative", "scale": {"type": "log"}},
        "y": {"field": "<DVC_METRIC_Y>", "type": "quantitative", "scale": {"zero": False}},
        "color": {"field": "variant", "sort": None, "scale": {"scheme": "category20"}},
        "strokeDash": {"field": "rev"},
    },
}
SHADES = {
    "mark": {"type": "rect", "tooltip": {"content": "data"}},
    "encoding": {
        "color": {
            "field": "rows",
            "type": "quantitative",
            "scale": {"type": "symlog", "range": ["#eef3fa", "#5b9bd9"]},
        }
    },
}
COUNTS = {"mark": "text", "encoding": {"text": {"field": "rows"}}}
AMOUNTS = {"type": "quantitative", "scale": {"zero": False}, "axis": {"tickCount": 6}}
DOTS = {
    "mark": {"type": "circle", "tooltip": {"content": "data"}},
    "encoding": {
        "x": {"field": "predicted"} | AMOUNTS,
        "y": {"field": "actual"} | AMOUNTS,
        "opacity": {
            "field": "rows",
            "type": "quantitative",
            "scale": {"type": "symlog", "range": [0.45, 1]},
            "legend": None,  # It would show fractions of a row. The tooltip has the count.
        },
    },
}
DIAGONAL = {
    # Over both columns, which gives the two axes one range.
    "transform": [{"fold": ["predicted", "actual"]}],
    "mark": {"type": "line", "color": "grey"},
    "encoding": {
        "x": {"field": "value", "title": "predicted"} | AMOUNTS,
        "y": {"field": "value", "title": "actual"} | AMOUNTS,
    },
}
SCATTER_TEMPLATE = PLOT | {
    "facet": {"column": {"field": "rev", "title": None}},
    "spec": {"width": 400, "height": 400, "layer": [DOTS, DIAGONAL]},
}


def write_scores(leaderboard: Leaderboard) -> None:
    """A file a variant, which DVC shows as one short row."""
    shutil.rmtree(layout.SCORES, ignore_errors=True)
    metric = leaderboard.metric
    for entry in leaderboard.ranked:
        exact = {
            metric: entry.score,
            "low": entry.low,
            "high": entry.high,
            "test": entry.test_score,
        }
        scores = {name: _short(metric, value) for name, value in exact.items() if value is not None}
        write_json(layout.SCORES / f"{entry.name}.json", scores)


def _short(metric: str, score: float) -> float:
    return float(f"{score:.6g}") if METRICS[metric].has_unit else round(score, 4)


def curve_measure(classes: list[str]) -> str:
    """What a learning curve holds besides the loss."""
    return "accuracy" if classes else "rmse"


def write_plots(comparison: Comparison, leaderboard: Leaderboard) -> None:
    measure = curve_measure(comparison.dataset.schema.classes)
    curves = [
        {
            "variant": entry.name,
            "epoch": point["epoch"],
            # The last key is the one that DVC plots.
            f"validation_{measure}": _short(measure, point[f"validation_{measure}"]),
        }
        for entry in leaderboard.ranked
        for point in thinned(comparison.finished[entry.name].training.curves)
    ]
    predictions = comparison.finished[leaderboard.best].held_out[0]
    if isinstance(predictions, Predictions):
        classes = [plot_text(name) for name in comparison.dataset.schema.classes]
        cells, template = _cells(predictions, classes), _confusion_template(len(classes))
    else:
        dots, template = fit_chart(predictions).dots, SCATTER_TEMPLATE
        cells = [{"actual": y, "predicted": x, "rows": int(rows)} for x, y, rows in dots]
    write_json(layout.PLOTS / "curves.json", curves, compact=True)
    write_json(layout.PLOTS / "confusion.json", cells, compact=True)
    write_json(layout.PLOTS / "curves.vega.json", CURVES_TEMPLATE)
    write_json(layout.PLOTS / "confusion.vega.json", template)


def thinned(points: list[dict[str, float]]) -> list[dict[str, float]]:
    """Evenly spaced points of a long curve, the first and the last among them."""
    kept = np.linspace(0, len(points) - 1, min(len(points), MOST_POINTS)).round().astype(int)
    return [points[position] for position in kept]


def _confusion_template(classes: int) -> dict[str, Any]:
    labels = {"sort": None, "axis": {"labelOverlap": True}}
    return PLOT | {
        "facet": {"column": {"field": "rev", "title": None}},
        "spec": {
            "width": max(400, min(25 * classes, 800)),
            "height": max(400, min(25 * classes, 800)),
            "encoding": {"x": {"field": "predicted"} | labels, "y": {"field": "actual"} | labels},
            "layer": [SHADES, COUNTS] if classes <= 30 else [SHADES],
        },
    }


def _cells(predictions: Predictions, classes: list[str]) -> list[dict[str, Any]]:
    """The diagonal comes first, which gives both axes the order of the classes."""
    counts = confusion_counts(predictions)
    diagonal = [(position, position) for position in range(len(classes))]
    mistakes = np.argwhere(counts - np.diag(counts.diagonal())).tolist()
    return [
        {"actual": classes[true], "predicted": classes[called], "rows": int(counts[true, called])}
        for true, called in diagonal + mistakes
    ]
