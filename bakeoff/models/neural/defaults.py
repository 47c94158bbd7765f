"""The settings that tuned models choose from the size of the data. See docs/models.md."""

from typing import Any, TypeVar

import numpy as np

from bakeoff.config.variants import Augment, Cnn, Neural, Tabular
from bakeoff.inference.runtime import Schema

Settings = TypeVar("Settings", bound=Neural)
SMALL_TABLE = 2_000
SHORT_RUN = 8  # Fewer epochs leave nothing to overfit, and may leave much to learn.


def resolve(settings: Settings, schema: Schema, rows: int) -> Settings:
    """The same settings, with a value for each that was left unset."""
    chosen = _for_images(schema.image, rows) if schema.image else _for_tables(rows)
    if (settings.epochs or chosen["epochs"]) < SHORT_RUN:
        chosen.pop("augment", None)
    if not isinstance(settings, Cnn | Tabular):
        chosen = {key: chosen[key] for key in ("scaling", "batch_size", "epochs")}
    unset = {key: value for key, value in chosen.items() if getattr(settings, key) is None}
    return settings.model_copy(update=unset)


def further_epochs(given: Neural, epochs: int) -> int:
    """How long a second run may last, if a short one that we chose leaves training rows wrong."""
    is_ours = isinstance(given, Cnn) and given.epochs is None
    return 4 * epochs if is_ours and epochs < SHORT_RUN else 0


def _for_images(shape: list[int], rows: int) -> dict[str, Any]:
    side = min(shape[:2])
    filters = [32, 64, 64] if side >= 16 else [32, 32, 64]
    if 16 <= side < 32 and shape[2] == 1 and rows > 20_000:
        filters = [8, 32]
    return {
        "scaling": "unit",
        "batch_size": _power_of_two(rows / 50, 16, 128),
        "epochs": int(np.clip(round(110_000 / rows), 2, 40)),
        "filters": filters,
        "augment": Augment(shift=0.07, rotate=8, zoom=0.08),
    }


def _for_tables(rows: int) -> dict[str, Any]:
    small = rows < SMALL_TABLE
    batch = (rows / 10, 16, 64) if small else (rows / 40, 64, 256 if rows < 200_000 else 1024)
    return {
        "scaling": "standard",
        "batch_size": _power_of_two(*batch),
        "epochs": 40 if small else int(np.clip(round(700_000 / rows), 3, 60)),
        "hidden": [256, 256] if small else [256, 256, 256],
        "dropout": 0.2 if small else 0.05,
    }


def _power_of_two(near: float, least: int, most: int) -> int:
    return int(np.clip(2 ** round(np.log2(near)), least, most))
