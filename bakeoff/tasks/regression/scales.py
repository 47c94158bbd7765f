"""The scales on which a model learns a numeric target: standardised, or logged first."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bakeoff.statistics.metric import Floats

SKEWED = 0.75


def may_repay_a_log(targets: Floats) -> bool:
    if targets.min() < 0 or not np.ptp(targets):
        return False
    return bool(np.mean(((targets - targets.mean()) / targets.std()) ** 3) > SKEWED)


def log_text(weight: float) -> str:
    """What `Training.log_weight` means. Empty if it is zero."""
    if weight >= 0.995:
        return "It learned the target's logarithm, and predicts in the target's own unit."
    text = f"{weight:.0%} of each prediction comes from a fit to the target's logarithm."
    return text * (weight >= 0.005)


@dataclass(frozen=True)
class TargetScale:
    centre: float
    spread: float
    shift: float | None = None  # Added before the logarithm. None: there is none.
    ceiling: float = np.inf  # Of a logarithm, since a far row's could be astronomical.

    @classmethod
    def fit(cls, targets: Floats, *, log: bool) -> Self:
        if not log:
            return cls(float(targets.mean()), float(targets.std()) or 1.0)
        positive = targets[targets > 0]
        shift = 0.0 if len(positive) == len(targets) else float(np.quantile([*positive] or 1, 0.1))
        logs = np.log(targets + shift)
        spread = float(logs.std()) or 1.0
        return cls(float(logs.mean()), spread, shift, float(logs.max()) + spread / 2)

    def scaled(self, targets: Floats) -> Floats:
        if self.shift is not None:  # A held-out target may lie below all of training's.
            targets = np.log(
                np.maximum(targets + self.shift, np.exp(self.centre - 9 * self.spread))
            )
        return (targets - self.centre) / self.spread

    def restored(self, scaled: Floats) -> Floats:
        values = scaled.astype(np.float64) * self.spread + self.centre
        if self.shift is None:
            return values
        return np.asarray(np.exp(np.minimum(values, self.ceiling)) - self.shift)

    def curve_point(self, predicted: Floats, targets: Floats) -> dict[str, float]:
        """From scaled values: their mean squared error, and the RMSE in the target's unit."""
        rmse = np.sqrt(np.mean((self.restored(predicted) - self.restored(targets)) ** 2))
        loss = np.mean((predicted - targets) ** 2, dtype=np.float64)
        return {"loss": round(float(loss), 6), "rmse": float(f"{rmse:.6g}")}
