"""The leaderboard as text: for the console, and as Markdown."""

import textwrap
from typing import Any

from bakeoff.report.escaping import markdown_text, one_line
from bakeoff.report.verdict import Leaderboard, basis, failed, ranked, runs, ties
from bakeoff.report.wording import METRIC_NAMES, counted, gap_text, score_text, size_text

WIDTH = 100


def console_leaderboard(leaderboard: Leaderboard) -> str:
    header, *rows = table = _table(leaderboard)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    widths[0] = min(widths[0], WIDTH - sum(widths[1:]) - 2 * len(widths))

    def line(cells: list[str]) -> str:
        name, *scores, test = (
            cell.rjust(width) if column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        if len(name) > widths[0]:
            name = f"{name}\n{' ' * widths[0]}"
        return f"{'  '.join([name, *scores])} | {test}"

    rule = line(["-" * width for width in widths]).replace(" | ", "-+-")
    lines = [*_wrapped(basis(leaderboard)), "", line(header), rule, *map(line, rows)]
    for entry in failed(leaderboard):
        lines += _wrapped(f"{entry['name']} failed: {one_line(entry['cause'])}", "  ")
    lines += ["", *_wrapped(_key(leaderboard)), "", *_wrapped(leaderboard["summary"])]
    for caveat in leaderboard["caveats"]:
        lines += _wrapped(caveat)
    return "\n".join(lines)


def markdown_leaderboard(leaderboard: Leaderboard) -> str:
    header, *rows = [[markdown_text(cell) for cell in cells] for cells in _table(leaderboard)]
    alignment = [":--"] + ["--:"] * (len(header) - 1)
    paragraphs = [
        f"**{markdown_text(leaderboard['summary'])}**",
        "\n".join(f"| {' | '.join(cells)} |" for cells in (header, alignment, *rows)),
        *(markdown_text(f"{e['name']} failed: {e['cause']}") for e in failed(leaderboard)),
        f"{basis(leaderboard)}. {_key(leaderboard)}",
        # Caveats quote nothing of the user's but variant names, and their backticks are meant.
        *(caveat.replace("_", "\\_") for caveat in leaderboard["caveats"]),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _table(leaderboard: Leaderboard) -> list[list[str]]:
    """A header, then a row for each variant that finished."""
    rows = [_cells(leaderboard, entry) for entry in ranked(leaderboard)]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _cells(leaderboard: Leaderboard, entry: dict[str, Any]) -> dict[str, str]:
    metric = leaderboard["metric"]
    low, high = (score_text(metric, entry[end]) for end in ("low", "high"))
    behind = f"{'tied, ' * entry['tied_with_best']}{gap_text(metric, entry['behind'])}"
    cells = {
        "variant": entry["name"] + " (tuned)" * entry["optimistic"],
        METRIC_NAMES[metric]: score_text(metric, entry["score"]),
        f"{100 * leaderboard['confidence']:g}% interval": f"{low.rstrip('%')} to {high}",
    }
    if entry["spread"] is not None:
        cells["spread"] = gap_text(metric, entry["spread"])
    return cells | {
        "behind": "best" if entry["name"] == leaderboard["best"] else behind,
        "size": size_text(entry["bytes"]),
        "test": score_text(metric, entry["test_score"]),
    }


def _key(leaderboard: Leaderboard) -> str:
    parts = [f"Test: {counted(leaderboard['test_rows'], 'row')} that never affect the order."]
    if ties(leaderboard):
        parts.append("Tied: a paired test cannot tell it from the leader.")
    if over := runs(leaderboard):
        parts.append(f"Spread: the standard deviation over {' and '.join(over)}.")
    return " ".join(parts)


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)
