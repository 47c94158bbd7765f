"""From the cells of a table to the image files that they name.

A table writes all its paths in one way, so one rule is chosen for a column, by a sample of its
cells. Trying each rule on each cell would put another folder's `1.jpg` in place of a missing one.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from bakeoff.config.errors import UserError, listed
from bakeoff.data.reading.source import PICTURES, UNREAD_PICTURES
from bakeoff.serving.cells import as_text
from bakeoff.serving.columns.picture import is_empty

SUFFIXES = PICTURES + UNREAD_PICTURES
SAMPLE_SIZE = 100
MOST_FOLDERS = 300
ID_PLACES = 10  # This many columns at each end are tried as files' names without a suffix.


class Rule(NamedTuple):
    folder: Path
    dropped: int = 0  # Leading parts of a path, which led to the files before they were moved.


class Finder:
    """For the cells of one table. No file outside `within` is found."""

    def __init__(self, table: Path, within: Path | None) -> None:
        self._table, self._within = table, within
        self._home = Path(os.path.normpath(table.parent))
        self._listings: dict[Path, dict[str, str]] = {}
        self._rules: dict[tuple[str, bool], Rule] = {}

    def files(self, columns: Iterable[Any]) -> Any:
        """A DataFrame of each cell's `Path`, which may not exist; "" for an empty cell."""
        import pandas as pd

        found = {column.name: self._paths(column) for column in columns if column is not None}
        return pd.DataFrame(found, dtype=object)

    def _paths(self, column: Any) -> list[Path | str]:
        cells = cells_of(column)
        for leaves in {_leaves_folder(cell) for cell in cells if cell}:
            if (column.name, leaves) not in self._rules:
                alike = [cell for cell in cells if cell and _leaves_folder(cell) == leaves]
                self._rules[column.name, leaves] = self._choose(column.name, _some(alike))
        return [cell and self._path(cell, column.name) for cell in cells]

    def share_found(self, cells: list[str]) -> float:
        """By the rule that finds the most."""
        some = _some(cells)
        return max(self._share(rule, some) for tier in self._tiers(some) for rule in tier)

    def _path(self, cell: str, name: str) -> Path:
        rule = self._rules[name, _leaves_folder(cell)]
        path = self._find(rule, cell) or _place(rule, cell)
        if not self._is_allowed(path) and os.path.lexists(path):
            raise UserError(
                f"{self._table}, column {name!r}: {cell!r} lies outside `data.folder`, where DVC "
                f"would miss a change. Copy the images into {self._home}."
            )
        if self._within and self._is_allowed(path):  # What is stored must hold no absolute path.
            return self._within / absolute(path).relative_to(absolute(self._within))
        return path

    def _choose(self, name: str, cells: list[str]) -> Rule:
        """The nearest rule that finds most files; or else the one that finds the most."""
        shares: dict[Rule, float] = {}
        for tier in self._tiers(cells):
            shares |= {rule: self._share(rule, cells) for rule in tier}
            if fitting := [rule for rule in tier if shares[rule] > 0.5]:
                return self._only(name, fitting)
        return max(shares, key=shares.__getitem__)

    def _only(self, name: str, rules: list[Rule]) -> Rule:
        """Where train/ and test/ both have a 1.jpg, train.csv means the one in train/."""
        common = {rule: len(_words(rule.folder.name) & _words(self._table.stem)) for rule in rules}
        best, *others = (rule for rule in rules if common[rule] == max(common.values()))
        if others:
            raise UserError(
                f"{self._table}, column {name!r}: files of these names are in "
                f"{listed(str(rule.folder) for rule in (best, *others))}. Name the table after "
                "the right folder, or write the folder in its cells."
            )
        return best

    def _tiers(self, cells: list[str]) -> Iterator[list[Rule]]:
        yield [Rule(self._home)]
        yield self._inside(self._home)
        yield [Rule(Path())]
        for dropped in range(1, max(len(PurePosixPath(cell).parts) for cell in cells)):
            yield [Rule(self._home, dropped)]
        yield [Rule(parent := Path(os.path.normpath(self._home / "..")))]
        yield self._inside(parent)

    def _inside(self, folder: Path) -> list[Rule]:
        inner: list[Path] = []
        with suppress(OSError), os.scandir(folder) as entries:
            inner = sorted(folder / e.name for e in entries if e.name[0] != "." and e.is_dir())
        # Unpacking train.zip often gives train/train/.
        nested = [each / each.name for each in inner[:MOST_FOLDERS]]
        return list(map(Rule, [*inner[:MOST_FOLDERS], *filter(os.path.isdir, nested)]))

    def _share(self, rule: Rule, cells: list[str]) -> float:
        if not any(self._find(rule, cell) for cell in cells[:: 1 + len(cells) // 10]):
            return 0  # Most folders have none of them.
        return sum(self._find(rule, cell) is not None for cell in cells) / len(cells)

    def _find(self, rule: Rule, cell: str) -> Path | None:
        path = _place(rule, cell)
        if (folder := path.parent) not in self._listings:
            self._listings[folder] = _pictures_in(folder) if self._is_allowed(folder) else {}
        name = self._listings[folder].get(path.name)
        return folder / name if name else None

    def _is_allowed(self, path: Path) -> bool:
        return not self._within or absolute(path).is_relative_to(absolute(self._within))


def absolute(path: Path) -> Path:
    """Links are not followed: DVC may check files out as links into its cache."""
    return Path(os.path.normpath(path.absolute()))


def cells_of(column: Any) -> list[str]:
    cells = column.astype("str").fillna("").tolist()
    cells = map(as_text, cells) if column.dtype.kind == "f" else cells
    return ["" if is_empty(cell) else cell.strip().replace("\\", "/") for cell in cells]


def _leaves_folder(cell: str) -> bool:
    return bool(re.match(r"/|\.\./|[A-Za-z]:/", cell))


def _place(rule: Rule, cell: str) -> Path:
    return Path(os.path.normpath(Path(rule.folder, *PurePosixPath(cell).parts[rule.dropped :])))


def _some(cells: list[str]) -> list[str]:
    return cells[:: 1 + len(cells) // SAMPLE_SIZE]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", name.casefold()))


def _pictures_in(folder: Path) -> dict[str, str]:
    """Each image file's name, by that name, and by that name without its suffix."""
    names = []
    with suppress(OSError, ValueError):
        names = sorted(n for n in os.listdir(folder) if n.lower().endswith(SUFFIXES))  # noqa: PTH208
    return {name.rpartition(".")[0]: name for name in names} | {name: name for name in names}


def find_path_columns(table: Any, names: Collection[str], finder: Finder) -> dict[str, bool]:
    """Those of the columns that name image files, and whether the files are there."""
    found: dict[str, bool] = {}
    ids: dict[str, list[str]] = {}
    names = set(names).difference(table.columns[table.columns.duplicated()])
    for at, (name, dtype) in enumerate(table.dtypes.items()):
        may_be_ids = min(at, table.shape[1] - 1 - at) < ID_PLACES
        if name not in names or not (dtype.kind == "O" or may_be_ids):
            continue
        column = table[name].dropna()
        cells = list(filter(None, cells_of(column[column != ""].iloc[: 5 * SAMPLE_SIZE])))
        if 2 * sum(cell.lower().endswith(SUFFIXES) for cell in cells) > len(cells):
            found[name] = finder.share_found(cells) > 0
        elif may_be_ids and len(set(cells)) > 0.8 * len(cells) and all(map(_may_be_an_id, cells)):
            ids[name] = cells
    if any(found.values()):
        return found
    # A row counter may happen to name most of the files too, so the id that names the most wins.
    shares = {name: finder.share_found(cells) for name, cells in ids.items()}
    best = max(shares, key=lambda name: (shares[name], "Unnamed" not in name), default=None)
    return found | ({best: True} if best is not None and shares[best] > 0.5 else {})


def _may_be_an_id(cell: str) -> bool:
    return len(cell) < 200 and not re.fullmatch(r"-?\d+\.\d+", cell)
