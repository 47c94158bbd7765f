"""Columns of images. A level is a `Picture`: its key, a digest of its pixels, then its colours."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..cells import MISSING, Array, InputError, Locate, loose
from ..pictures import KEY_LENGTH, Picture, decoding, parse_picture, picture_of
from ..spelling import Spelling
from .column_type import Block, Parsed, Scaled, factorize, hash_levels

SIDE = 64  # Images that are equal at this size are one image.
GRID = 4  # The colours are the means of GRID x GRID squares.
COLOURS = GRID * GRID * 3
DIGEST = slice(KEY_LENGTH, KEY_LENGTH + 16)
MOST_FAULTS = 20


@dataclass(frozen=True)
class PictureColumn(Scaled):
    CODED = True

    @staticmethod
    def parse(column: Any, spelling: Spelling, locate: Locate) -> Parsed:
        """Only a `Path` is opened: text is base64, so that no request can name a file."""
        cells = column.astype(object).where(column.notna(), "").tolist()
        found, faults = levels_of(cells)
        if faults:
            files = {row: f"{cells[row]}: " for row in faults if isinstance(cells[row], Path)}
            lines = [
                f"{locate(row)}, column {column.name!r}: {files.get(row, '')}{why}"
                for row, why in faults.items()
            ]
            more = [f"And {len(lines) - MOST_FAULTS:,} more."] * (len(lines) > MOST_FAULTS)
            raise InputError("\n".join(lines[:MOST_FAULTS] + more))
        return Parsed(*factorize(found))

    @staticmethod
    def exact(block: Block) -> Array:
        return hash_levels(block, lambda level: level[DIGEST])

    @staticmethod
    def show(value: Any, levels: list[str]) -> str:
        return "an image" if value else ""

    @staticmethod
    def features(block: Block) -> Array:
        """Every column's first colour, then every column's second, and so on."""
        return colours(block).transpose(0, 2, 1).reshape(-1, COLOURS * len(block.names))

    def drift_columns(self, block: Block) -> Block:
        own = colours(block)
        names = [f"{what} of {name}" for what in ("brightness", "contrast") for name in block.names]
        return Block(names, np.hstack([own.mean(axis=2), own.std(axis=2)]), [])


def colours(block: Block) -> Array:
    """[row, column, colour], from 0 to 255; NaN where there is no image."""
    found = np.full((*block.values.shape, COLOURS), np.nan)
    for at, (levels, codes) in enumerate(zip(block.levels, block.values.T, strict=True)):
        digits = "".join([levels[code][DIGEST.stop :] for code in codes.tolist()])
        found[codes > 0, at] = np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, COLOURS)
    return found


def level_of(cell: Any) -> str:
    """Of a `Path`, a file's bytes or their base64, a Pillow image, or a level. "" if missing."""
    if hasattr(cell, "source"):  # It may be of another copy of this package.
        return Picture.named(cell, cell.source)
    if is_empty(cell):
        return ""
    picture = _in_file(Path(cell)) if isinstance(cell, os.PathLike) else picture_of(cell)
    with decoding():
        pixels = parse_picture(picture.open(), (SIDE, SIDE, 3))
    digest = hashlib.blake2b(pixels.tobytes(), digest_size=8).hexdigest()
    means = pixels.reshape(GRID, SIDE // GRID, GRID, SIDE // GRID, 3).mean(axis=(1, 3))
    text = picture.key + digest + means.round().astype(np.uint8).tobytes().hex()
    return Picture.named(text, picture.source)


def _in_file(path: Path) -> Picture:
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError("there is no such file")
    return Picture.of(path.read_bytes(), path)


def is_empty(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 99 and cell.strip().lower() in MISSING


def levels_of(
    cells: Sequence[Any], parse: Callable[[Any], str] = level_of
) -> tuple[list[str], dict[int, str]]:
    """Each cell's level, "" for one that has a fault; and the faults, by row."""

    def attempt(cell: Any) -> tuple[str, str]:
        try:
            return parse(cell), ""
        except ValueError as error:
            if not getattr(error, "is_user_mistake", False):
                raise
            return "", str(error)

    # Decoding releases the interpreter's lock. A Pillow image may be in two cells, and is not
    # safe to load from two threads.
    threads = 1 if any(hasattr(cell, "getpixel") for cell in cells) else 4
    with ThreadPoolExecutor(threads) as pool:
        outcomes = list(pool.map(attempt, cells))
    faults = {row: fault for row, (_, fault) in enumerate(outcomes) if fault}
    return [level for level, _ in outcomes], faults


def as_picture_table(name: str, data: Any) -> Any:
    """For a model that reads nothing else: an image, or several, as a column of this name."""
    import pandas as pd

    if isinstance(data, str | bytes | os.PathLike) or hasattr(data, "getpixel"):
        data = [data]
    if isinstance(data, pd.DataFrame):
        return data.set_axis([name], axis=1) if data.shape[1] == 1 else data
    if isinstance(data, dict) or (isinstance(data, pd.Series) and name in data.index):
        return data
    cells = data.ravel().tolist() if isinstance(data, np.ndarray) else list(data)
    if any(isinstance(cell, dict | list) for cell in cells):
        return data
    return pd.DataFrame({name: np.fromiter(cells, object)}, dtype=object)


def with_paths(table: Any, names: list[str], opens_files: bool) -> Any:
    """A caller's table, with a `Path` just where a file is to be opened."""
    import pandas as pd

    table, wanted = table.copy(deep=False), set(map(loose, names))
    for at, name in enumerate(table.columns):
        if loose(str(name)) in wanted:
            cells = map(_as_path if opens_files else _as_no_path, table.iloc[:, at].tolist())
            table.isetitem(at, pd.Series(np.fromiter(cells, object), table.index, object))
    return table


def _as_no_path(cell: Any) -> Any:
    return str(cell) if isinstance(cell, os.PathLike) else cell


def _as_path(cell: Any) -> Any:
    if not isinstance(cell, str) or is_empty(cell) or cell.startswith("data:"):
        return cell
    path = os.path.expanduser(cell.strip().replace("\\", "/"))  # noqa: PTH111
    is_base64 = len(cell) > 60 and "." not in cell and not os.path.isfile(path)  # noqa: PTH113
    return cell if is_base64 else Path(path)
