"""How numbers and lists are written, the same on the console, in Markdown and on the page."""

from bakeoff.config.escaping import one_line
from bakeoff.statistics.amounts import amount_text
from bakeoff.tasks.table import METRICS

UNDEFINED = "-"


def percent(share: float | None, digits: int = 1) -> str:
    return UNDEFINED if share is None else f"{share:.{digits}%}"


def score_text(metric: str, score: float | None, like: float | None = None) -> str:
    """A score in the target's unit gets the digits of `like`."""
    return UNDEFINED if score is None else METRICS[metric].shown(score, like)


def difference_text(
    metric: str, difference: float | None, like: float | None = None, unit: str = ""
) -> str:
    """A difference of scores. `unit` follows it where it is in percentage points."""
    if difference is not None and METRICS[metric].in_percent:
        return f"{100 * difference:.2f}{unit}"
    return score_text(metric, difference, like)


def value_text(value: float, error: float) -> str:
    """A target or a prediction, to a hundredth or so of the model's typical error."""
    return amount_text(value, error, digits=3)


def size_text(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 999_500 else f"{max(1, size / 1e3):.0f} kB"


def duration_text(seconds: float | None) -> str:
    return UNDEFINED if seconds is None else f"{1000 * seconds:.{2 if seconds < 0.01 else 0}f} ms"


def quoted(text: str) -> str:
    return f"“{one_line(text, 60)}”"


def joined(names: list[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
