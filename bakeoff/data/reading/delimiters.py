"""The delimiter and quoting of a text table, from its first lines."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow.compute as pc

from bakeoff.data.reading.batch import Options
from bakeoff.data.reading.heading import Grid, names_known

HEAD = 1 << 16
DELIMITERS = ",;\t|"
# In a line of tabs: a cell that starts with a quote, and is not wholly inside a pair of them.
STRAY_QUOTE = r'(?m)(^|\t)"([^"\t\n]|"")*(\t|$|"[^"\t\n])'


def head_of(block: str) -> str:
    """The first lines: at least 30, and more if they are short."""
    end = 0
    for _ in range(30):
        end = block.find("\n", end) + 1 or len(block)
    return block[: block.find("\n", max(end - 1, HEAD)) + 1 or len(block)]


def grid_of(head: str, delimiter: str) -> Grid:
    return list(islice(rows_of(io.StringIO(head), head, delimiter), 500))


def rows_of(lines: io.StringIO, text: str, delimiter: str, strict: bool = False) -> Iterator[Any]:
    quoting = csv.QUOTE_MINIMAL if is_quoted(text, delimiter) else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=strict)  # type: ignore[arg-type]


def is_quoted(text: str, delimiter: str) -> bool:
    """TSV often has no quoting. Then each line is a row, and quotes pair up only by chance."""
    if delimiter != "\t" or '"' not in text:
        return True
    if not any_match([text], STRAY_QUOTE):
        return True
    with_quotes = Counter[int]()
    try:
        with_quotes.update(
            len(row) for row in csv.reader(io.StringIO(text), delimiter="\t", strict=True) if row
        )
    except csv.Error as error:  # The first lines may well end inside a cell.
        if "end of data" not in str(error) or not with_quotes:
            return False
    without = Counter(line.count("\t") for line in text.split("\n") if line)
    ragged = [widths.total() - max(widths.values()) for widths in (with_quotes, without)]
    return ragged[0] < ragged[1]


def find_delimiter(head: str, options: Options) -> str:
    """The recorded one, if it fits this file. Otherwise CleverCSV finds it."""
    recorded, known = options.delimiter or ",", options.known_names
    grid = grid_of(head, recorded)
    if known and any(names_known(row, options) > len(known) / 2 for row in grid[:20]):
        return recorded
    present = [each for each in dict.fromkeys(recorded + DELIMITERS) if each in head]
    widths = {len(row) for row in grid[-20:] if row}
    if present in ([], [recorded]) or (
        options.delimiter and not known and widths == {len(grid[0])} != {1}
    ):
        return recorded
    # Messages are full of commas, but not of equally many.
    even = [each for each in present if _divides_evenly(head, each)]
    if even == ["\t"]:
        return "\t"
    if not even and len(options.unnamed) == 1 and widths == {1}:
        return recorded
    import clevercsv

    end = head.find("\n", HEAD // 4, HEAD) + 1 or HEAD
    with suppress(clevercsv.exceptions.Error):
        if found := clevercsv.Detector().detect(head[:end], delimiters=present):
            return found.delimiter or recorded
    return recorded


def _divides_evenly(head: str, delimiter: str) -> bool:
    widths = {len(row) for row in grid_of(head, delimiter) if row}
    return len(widths) == 1 and widths != {1}


def any_match(texts: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())
