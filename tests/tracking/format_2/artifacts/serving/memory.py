"""What a model remembers of the rows that made it: hashes, and no values."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from .cells import Array, mix
from .likeness import Sketch, grid_cells, kinds_of, part_prints
from .schema import Rows, Schema, identifying

RARELY = 0.02


@dataclass(frozen=True)
class View:
    """A hash of a row that outlasts a change: of some parts of its columns, or of a grid's cell."""

    chance: float  # That a new row has the hash of a remembered one.
    parts: list[int] = field(default_factory=list)
    width: float = 0.0
    salt: str = ""


@dataclass(frozen=True)
class Memory:
    """Each array is in ascending order."""

    rows: Array  # Their `identities`.
    groups: Array
    ids: Array
    sketch: Sketch
    parts: list[list[int]]
    views: list[View]
    hashes: list[Array]  # For each view.

    def save(self, path: Path) -> None:
        views = list(map(asdict, self.views))
        terms = json.dumps({"sketch": asdict(self.sketch), "parts": self.parts, "views": views})
        named = {"rows": self.rows, "groups": self.groups, "ids": self.ids}
        np.savez(path, *self.hashes, allow_pickle=False, terms=np.bytes_(terms), **named)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            terms = json.loads(stored["terms"].item())
            views = [View(**view) for view in terms["views"]]
            hashes = [stored[f"arr_{index}"] for index in range(len(views))]
            exact = stored["rows"], stored["groups"], stored["ids"]
        return cls(*exact, Sketch(**terms["sketch"]), terms["parts"], views, hashes)

    def recognises(self, schema: Schema, rows: Rows) -> Array:
        """Whether each row is a remembered one, slightly changed. Give one of each unit.

        A view counts only if more rows match in it than chance explains.
        """
        found = np.zeros(len(rows), bool)
        if not (self.views and len(rows)):
            return found
        schema, rows = identifying(schema, rows)
        prints = part_prints(schema, rows, self.parts) if self.parts else np.empty(0)
        points, kinds = self.sketch.points(schema, rows), kinds_of(schema, rows)
        for view, known in zip(self.views, self.hashes, strict=True):
            matches = among(view_hashes(view, prints, points, kinds), known)
            # A blunt view costs new rows too, so it must explain what the sharper ones have not.
            tried = matches if view.chance <= RARELY else matches[~found]
            expected = (view.chance + 0.005) * len(tried)
            if tried.sum() > 1.2 * expected + 3 * math.sqrt(expected) + 1:
                found |= matches
        return found


def view_hashes(view: View, prints: Array, points: Array, kinds: Array) -> Array:
    if view.parts:
        whole = sum((prints[part] for part in view.parts[1:]), prints[view.parts[0]])
    else:
        whole = grid_cells(points, view.width, view.salt) + kinds
    return mix(whole, "view").astype(np.uint32)


def among(values: Array, ascending: Array) -> Array:
    """`np.isin` would sort the seen rows again for every batch."""
    return np.searchsorted(ascending, values, "right") > np.searchsorted(ascending, values)
