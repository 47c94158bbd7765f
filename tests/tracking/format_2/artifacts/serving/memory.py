"""What a model remembers of the rows that made it: hashes, and no values."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self

import numpy as np

from .cells import Array, mix
from .fingerprints import identifying
from .likeness import Sketch, grid_cells, kinds_of, part_prints
from .schema import Rows, Schema
from .shingles import Signatures

RARELY = 0.02


@dataclass(frozen=True)
class View:
    """A hash of a row that outlasts a change: of some parts of its columns, or of a grid's cell."""

    chance: float  # That a new row has the hash of a remembered one.
    parts: list[int] = field(default_factory=list)
    width: float = 0.0
    salt: str = ""


@dataclass(frozen=True)
class TextMemory:
    column: str
    chance: float  # As of a `View`.
    boilerplate: Array  # The shingles that signatures leave out.
    signatures: Signatures

    @staticmethod
    def is_alone(schema: Schema) -> bool:
        """Whether rows with one text are copies, however short it is."""
        return len(schema.columns) == 1 and not schema.low_cardinality

    def matches(self, schema: Schema, rows: Rows) -> Array:
        texts, old = texts_of(schema, rows, self.column), self.signatures
        new = Signatures.of(texts, self.boilerplate, self.is_alone(schema))
        both = map(np.concatenate, zip(vars(new).values(), vars(old).values(), strict=True))
        found = np.zeros(len(rows), bool)
        for pairs in Signatures(*both).pairs():
            first, last = np.sort(pairs, axis=0)
            found[first[(first < len(rows)) & (last >= len(rows))]] = True
        return found


@dataclass(frozen=True)
class Memory:
    """Each of its own arrays is in ascending order."""

    rows: Array  # Their `identities`.
    groups: Array
    ids: Array
    sketch: Sketch
    parts: list[list[int]]
    views: list[View]
    hashes: list[Array]  # For each view.
    texts: list[TextMemory] = field(default_factory=list)

    def save(self, path: Path) -> None:
        views = list(map(asdict, self.views))
        stated = {"sketch": asdict(self.sketch), "parts": self.parts, "views": views}
        named = {"rows": self.rows, "groups": self.groups, "ids": self.ids}
        for at, text in enumerate(self.texts):
            arrays = {"boilerplate": text.boilerplate, **vars(text.signatures)}
            named |= {f"{name}_{at}": array for name, array in arrays.items()}
        terms = json.dumps(stated | {"texts": [(own.column, own.chance) for own in self.texts]})
        np.savez(path, *self.hashes, allow_pickle=False, terms=np.bytes_(terms), **named)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            terms = json.loads(stored["terms"].item())
            views = [View(**view) for view in terms["views"]]
            hashes = [stored[f"arr_{index}"] for index in range(len(views))]
            exact = stored["rows"], stored["groups"], stored["ids"]
            texts = []
            for at, (column, chance) in enumerate(terms["texts"]):
                signatures = Signatures(*(stored[f"{own.name}_{at}"] for own in fields(Signatures)))
                texts.append(TextMemory(column, chance, stored[f"boilerplate_{at}"], signatures))
        return cls(*exact, Sketch(**terms["sketch"]), terms["parts"], views, hashes, texts)

    def recognises(self, schema: Schema, rows: Rows) -> Array:
        """Whether each row is a remembered one, slightly changed. Give one of each unit.

        A view counts only if more rows match in it than chance explains.
        """
        found = np.zeros(len(rows), bool)
        if not ((self.views or self.texts) and len(rows)):
            return found
        schema, rows = identifying(schema, rows)
        prints = part_prints(schema, rows, self.parts) if self.parts else np.empty(0)
        points, kinds = self.sketch.points(schema, rows), kinds_of(schema, rows)
        for view, known in zip(self.views, self.hashes, strict=True):
            matches = among(view_hashes(view, prints, points, kinds), known)
            # A view that often matches by chance is judged only on rows that no other has found.
            tried = matches if view.chance <= RARELY else matches[~found]
            if _exceed_chance(tried, view.chance):
                found |= matches
        for text in self.texts:
            if _exceed_chance(matches := text.matches(schema, rows), text.chance):
                found |= matches
        return found


def _exceed_chance(matches: Array, chance: float) -> bool:
    expected = (chance + 0.005) * len(matches)
    return bool(matches.sum() > 1.2 * expected + 3 * math.sqrt(expected) + 1)


def texts_of(schema: Schema, rows: Rows, column: str) -> list[str]:
    at = schema.coded.index(column)
    return [rows.levels[at][code] for code in rows.codes[:, at].tolist()]


def view_hashes(view: View, prints: Array, points: Array, kinds: Array) -> Array:
    if view.parts:
        whole = sum((prints[part] for part in view.parts[1:]), prints[view.parts[0]])
    else:
        whole = grid_cells(points, view.width, view.salt) + kinds
    return mix(whole, "view").astype(np.uint32)


def among(values: Array, ascending: Array) -> Array:
    """`np.isin` would sort the seen rows again for every batch."""
    return np.searchsorted(ascending, values, "right") > np.searchsorted(ascending, values)
