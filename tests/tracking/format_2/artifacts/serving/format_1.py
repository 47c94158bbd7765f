"""Models of format 1, each of which holds its code as one file, runtime.py."""

import warnings
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from .cells import Array, Locate, Warn, loose, row_number
from .class_output import ClassOutput
from .coercion import as_frame, is_named
from .columns.category import Category
from .columns.date import Date
from .columns.image import Image
from .columns.number import Number
from .encoder import Encoder
from .loading import import_path
from .model import Model
from .schema import Rows, Schema
from .spelling import Spelling


class Format1Model(Model):
    """Its own runtime parses, checks and scores rows. Its graph holds the temperature."""

    def __init__(self, folder: Path, threads: int = 0, version: int | None = None) -> None:
        runtime = import_path(folder / "runtime.py")
        own = self._own = runtime.Model(folder, threads)
        self.folder, self.version, self.embedders = folder, version, {}
        self.schema = replace(Schema(*astuple(own.schema)), spellings={}, upright=False)
        self.output = ClassOutput(own.classes, threshold=own.threshold)
        for name in ("check", "score"):
            setattr(self, name, getattr(own, name))
        vars(self)["parse_picture"] = runtime.parse_picture
        vars(self)["parse_table"] = lambda schema, table, locate: runtime.parse_table(
            replace(own.schema, columns=schema.columns),
            _with_numbers(schema, table, locate),
            locate,
        )
        # Only drift is measured with this encoder.
        fitted = {"number": Number([], [], {}), "date": Date([], [], {})}
        category = Category(own.state.get("vocabularies", []), [])
        others = {"category": category, "pixels": Image(0, [], [], False)}
        self.encoder = Encoder({**fitted, **others}, [], own.state["drift"])

    def parse(
        self,
        data: Any,
        locate: Locate = row_number,
        warn: Warn = warnings.warn,
        spellings: dict[str, Spelling] | None = None,
    ) -> Rows:
        if is_named(data):
            data = as_frame(self.schema, data)
        if hasattr(data, "columns"):
            data = _with_numbers(self.schema.respelled(spellings), data, locate)
        rows: Rows = self._own.parse(data, locate, warn)
        return rows

    def from_pictures(self, pixels: Array, originals: Array | None, warn: Warn) -> Rows:
        rows: Rows = self._own.from_pictures(pixels, warn)
        return rows

    def has_seen(self, rows: Rows, labels: Array, groups: Array, ids: Array) -> Array:
        return np.asarray(self._own.has_seen(rows, labels, groups))

    def recognises(self, rows: Rows) -> Array:
        """It remembers only exact rows, and groups."""
        return np.zeros(len(rows), bool)


def _with_numbers(schema: Schema, table: Any, locate: Locate) -> Any:
    """Its runtime reads only bare numbers: the others were read along with the file."""
    names = {loose(name): name for name in schema.named("number")}
    table = table.copy(deep=False)
    for at, (given, dtype) in enumerate(table.dtypes.items()):
        if dtype.kind not in "biuf" and (name := names.get(loose(str(given)))):
            table.isetitem(
                at, Number.parse(table.iloc[:, at], schema.spelling(name), locate).values
            )
    return table
