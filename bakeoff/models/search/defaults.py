"""What to search when params.yaml does not say. The length of training is left as it is."""

from typing import Any

from bakeoff.config.params import Range
from bakeoff.config.variants import Boosted, Cnn, Ensemble, Mlp, Tabular, Variant

Axes = dict[str, Range | list[Any]]


def default_axes(variant: Variant) -> Axes:
    if isinstance(variant, Ensemble):
        return {
            f"members.{index}.{key}": axis
            for index, member in enumerate(variant.members)
            for key, axis in default_axes(member).items()
        }
    if isinstance(variant, Boosted):
        return {
            "learning_rate": _log(0.02, 0.3),
            "leaves": _log(4, 128),
            "min_rows_per_leaf": _log(2, 64),
            "l2": _log(0.01, 30.0),
            "feature_share": _even(0.2, 1.0),
        }
    axes: Axes = {
        "learning_rate": _log(3e-3, 1.0) if variant.optimizer == "sgd" else _log(2e-4, 3e-2),
        "weight_decay": _log(1e-5, 1e-2) if variant.optimizer == "sgd" else _log(1e-4, 0.2),
    }
    if isinstance(variant, Mlp | Tabular) and variant.hidden != []:
        hidden = variant.hidden or [256, 256, 256]
        widths = [[max(1, int(its * by)) for its in hidden] for by in (0.5, 1, 2, 4)]
        axes |= {"hidden": widths[:3] if max(hidden) > 128 else widths, "dropout": _even(0.0, 0.4)}
    if isinstance(variant, Cnn):
        axes |= {"dense": [64, 128, 256], "dropout": _even(0.0, 0.4)}
    if isinstance(variant, Cnn | Tabular):
        return axes | {"label_smoothing": _even(0.0, 0.2)}
    return axes | {"batch_size": [32, 64, 128, 256], "schedule": ["constant", "cosine"]}


def _log(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


def _even(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=False)
