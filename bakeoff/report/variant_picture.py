"""The picture that `evaluate` draws of a variant's test rows."""

from bakeoff.report.confusion_picture import draw_confusion
from bakeoff.report.residual_picture import draw_residuals
from bakeoff.training.results import load_training


def draw_picture(name: str) -> None:
    (draw_residuals if load_training(name).goal.metric.has_unit else draw_confusion)(name)
