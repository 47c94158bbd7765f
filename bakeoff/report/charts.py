"""Where things go in the page's SVG charts. The templates draw them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.tasks.classification.calibration import Bin

LEFT, RIGHT, TOP, BOTTOM = 44, 308, 10, 180  # The plotting area, in a 320 by 220 picture.


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]

    def place(self, value: float, start: float = 0, end: float = 100) -> float:
        return round(start + (end - start) * (value - self.low) / (self.high - self.low), 1)


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: dict[str, list[tuple[float, float]]]  # By the name of their style.
    dots: list[tuple[float, float, float]]  # With their radius.

    def across(self, value: float) -> float:
        return self.x.place(value, LEFT, RIGHT)

    def up(self, value: float) -> float:
        return self.y.place(value, BOTTOM, TOP)

    def points(self, line: str) -> str:
        return " ".join(f"{self.across(x)},{self.up(y)}" for x, y in self.lines[line])


def axis(
    values: Sequence[float], *, in_percent: bool = False, least_step: float = 1e-4, steps: int = 5
) -> Axis:
    """Round ticks that enclose the values: at most two more than `steps`."""
    low, high = min(values), max(values)
    rough = max((high - low) / steps, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
    if first == last:
        first, last = (first - 1, last) if first else (0, 1)
    ticks = [count * step for count in range(first, last + 1)]
    labels = {tick: f"{100 * tick:g}%" if in_percent else f"{tick:g}" for tick in ticks}
    return Axis(ticks[0], ticks[-1], labels)


def amount_axis(values: Sequence[float], steps: int = 5) -> Axis:
    """For values in the target's unit, of any size: 0.002, 40k, 1.5M or 2e12."""
    least = max(map(abs, values)) * (1e-9 if max(values) > min(values) else 0.1)
    round_ones = axis(values, least_step=least or 1, steps=steps)
    power = 3 * math.floor(math.log10(max(map(abs, round_ones.ticks))) / 3)
    first, second, *_ = round_ones.ticks
    if -3 <= power <= 0 or (power > 0 and second - first < 10.0**power / 100):
        power = 0
    suffix = {0: "", 3: "k", 6: "M"}.get(power, f"e{power}")
    labels = {at: f"{at / 10.0**power:,.11g}{suffix * bool(at)}" for at in round_ones.ticks}
    return Axis(round_ones.low, round_ones.high, labels)


def curve_chart(curves: list[dict[str, float]], measure: str) -> Chart:
    """Loss, accuracy or RMSE by epoch, on training and on held-out rows."""
    lines = {
        style: [(point["epoch"], point[key]) for point in curves]
        for style, key in (("training", measure), ("held-out", f"validation_{measure}"))
    }
    epochs, values = zip(*lines["training"], *lines["held-out"], strict=True)
    y = amount_axis(values) if measure == "rmse" else axis(values, in_percent=measure == "accuracy")
    return Chart(axis(epochs, least_step=1), y, lines, [(*lines["held-out"][-1], 3)])


def reliability_chart(bins: list[Bin]) -> Chart:
    whole, most = axis([0, 1], in_percent=True), max(rows for *_, rows in bins)
    dots = [(x, y, round(2.5 + 5.5 * math.sqrt(rows / most), 1)) for x, y, rows in bins]
    return Chart(whole, whole, {"ideal": [(0, 0), (1, 1)]}, dots)
