"""The settings that tuned models choose from the size of the data."""

from typing import Any, TypeVar

import numpy as np

from bakeoff.config.variants import Augment, Cnn, Neural, Tabular
from bakeoff.inference.runtime import Schema

Settings = TypeVar("Settings", bound=Neural)


def resolve(settings: Settings, schema: Schema, rows: int) -> Settings:
    """The same settings, with a value for each that was left unset."""
    chosen: dict[str, Any] = {"scaling": "unit" if schema.image else "standard"}
    if schema.image:
        chosen["batch_size"] = _power_of_two(rows / 50, 16, 128)
        chosen["epochs"] = int(np.clip(round(200_000 / rows), 3, 40))
    else:
        chosen["batch_size"] = _power_of_two(rows / 40, 32, 256 if rows < 200_000 else 1024)
        chosen["epochs"] = int(np.clip(round(800_000 / rows), 4, 60))
    if isinstance(settings, Cnn) and schema.image:
        chosen["filters"] = _filters(min(schema.image[:2]))
        if (settings.epochs or chosen["epochs"]) >= 8:  # Fewer passes leave nothing to overfit.
            chosen["augment"] = Augment(shift=0.07, rotate=8, zoom=0.08)
    if isinstance(settings, Tabular):
        chosen["dropout"] = 0.1
    unset = {key: value for key, value in chosen.items() if getattr(settings, key) is None}
    return settings.model_copy(update=unset)


def _power_of_two(near: float, least: int, most: int) -> int:
    return int(np.clip(2 ** round(np.log2(near)), least, most))


def _filters(side: int) -> list[int]:
    if side < 16:
        return [32, 32, 64]
    return [16, 32] if side < 32 else [16, 32, 64] if side < 64 else [16, 32, 64, 128]
