"""How numbers and lists are written, the same on the console, in Markdown and on the page."""

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro F1",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
}
IN_PERCENT = ("accuracy", "balanced_accuracy")
UNDEFINED = "-"


def percent(share: float | None, digits: int = 1) -> str:
    return UNDEFINED if share is None else f"{share:.{digits}%}"


def score_text(metric: str, score: float | None) -> str:
    if score is None or metric in IN_PERCENT:
        return percent(score, 2)
    return f"{score:.4f}"


def gap_text(metric: str, gap: float | None, unit: str = "") -> str:
    """A difference of scores. `unit` follows it where it is in percentage points."""
    if gap is None:
        return UNDEFINED
    return f"{100 * gap:.2f}{unit}" if metric in IN_PERCENT else f"{gap:.4f}"


def size_text(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 999_500 else f"{max(1, size / 1e3):.0f} kB"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def joined(names: list[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
