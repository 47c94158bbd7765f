"""A text file, in blocks of whole rows."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from bakeoff.config.errors import UserError
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.source import open_bytes

UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
MOST_LINES = 10_000  # Of one quoted cell, at the end of a block.


def read_blocks(path: Path, size: int, legacy: str | None) -> Iterator[tuple[str, str]]:
    """Each block, with newlines as \\n, and its encoding. `legacy` is that of non-Unicode files."""
    newlines, text, encoding = io.IncrementalNewlineDecoder(None, translate=True), "", "utf-8"
    for more, found in _decoded(path, size, legacy or "cp1252"):
        if end := _end_of_rows(text):
            yield text[:end], encoding
        refuse_beyond_limit("characters in a row", len(text) - end, path)
        text, encoding = text[end:] + newlines.decode(more), found
    if text := text + newlines.decode("", final=True):
        yield text, encoding


def _decoded(path: Path, size: int, legacy: str) -> Iterator[tuple[str, str]]:
    with open_bytes(path) as stream:
        blocks = iter(lambda: stream.read(size) + stream.readline(size), b"")
        try:
            for block in blocks:
                if block.isascii():  # It says nothing of the encoding.
                    yield block.decode(), "utf-8"
                    continue
                import chardet

                # Among all encodings, a table's few words leave it guessing: £ becomes Ł.
                among = [*UNICODE, legacy]
                found = chardet.detect(
                    block, max_bytes=len(block), include_encodings=among, compat_names=False
                )
                if (encoding := found["encoding"]) is None:
                    raise not_text(path)
                for text in codecs.iterdecode(chain([block], blocks), encoding):
                    yield text, encoding
        except UnicodeError as error:
            raise UserError(f"{path}: {error}. Save it as UTF-8, or set `data.encoding`.") from None


def not_text(path: Path) -> UserError:
    return UserError(f"{path} is not text. Expected CSV or TSV; or name it .parquet or .xlsx.")


def _end_of_rows(text: str) -> int:
    """After the last line that ends outside quotes, unless they seem never to close."""
    last = end = text.rfind("\n") + 1
    quotes = text.count('"', 0, end) if '"' in text else 0
    for _ in range(MOST_LINES):
        if quotes % 2 == 0:
            return end
        start = text.rfind("\n", 0, end - 1) + 1
        quotes, end = quotes - text.count('"', start, end), start
    return last
