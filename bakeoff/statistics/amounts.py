"""How a number in the target's unit is written, whatever its size."""

import math

PLAIN_POWERS = range(-4, 7)  # Of ten. Others are written with an exponent.
FLOAT_DIGITS = 12


def amount_text(
    value: float, like: float | None = None, *, digits: int = 4, signed: bool = False
) -> str:
    """27,326, 3.412, 0.0004200 or 1.200e9: to the last place that `digits` digits of `like` reach.

    So a difference, or an interval's end, matches the score that is given as `like`.
    """
    sign = "+" * signed
    if not like or not math.isfinite(like) or abs(value) > abs(like) * 10**FLOAT_DIGITS:
        like = value
    if not like or not math.isfinite(value):
        return f"{value:{sign}zg}"
    power = int(f"{like:.{digits - 1}e}".partition("e")[2])
    if power in PLAIN_POWERS:
        return f"{value:{sign}z,.{max(0, digits - 1 - power)}f}"
    return f"{value / 10.0**power:{sign}z,.{digits - 1}f}e{power}"
