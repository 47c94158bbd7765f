"""A stored model, and the one way of a row through it: parse, check, encode, score, decide."""

import json
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .cells import Array, InputError, Locate, Warn, row_number
from .class_output import ClassOutput, typed_classes
from .coercion import arrays_as_pictures, as_rows
from .columns.picture import level_of
from .drift import DriftColumns
from .embedding import FOLDER, Backbone, Embed, Embedder
from .encoder import Encoder
from .explanation import Explainer
from .fingerprints import fingerprints, identities
from .inputs import feeds
from .memory import Memory, among
from .numeric_output import NAMES, NumericOutput
from .parsing import parse_table
from .pictures import parse_picture
from .schema import Rows, Schema, numeric_rows
from .session import open_session
from .spelling import Spelling

FORMAT = 2
OUTPUTS = {"classification": ClassOutput, "regression": NumericOutput}  # By task.
Output = ClassOutput | NumericOutput


class Model:
    """`predict` and `predict_proba` take a DataFrame, an array, records or images."""

    # Files are read for a model with the parsers that it was stored with.
    parse_table = staticmethod(parse_table)
    picture_level = staticmethod(level_of)
    opens_files = True  # Whether a cell may be an image's path. A server turns this off.

    def __init__(self, folder: Path, threads: int = 0, version: int | None = None) -> None:
        self.folder, self.version = folder, version  # A version is a number in the registry.
        stored = json.loads((folder / "model.json").read_bytes())
        self.schema = Schema.from_json(stored["schema"])
        self.encoder = Encoder.from_json(stored["encoder"])
        self.output: Output = OUTPUTS[self.schema.task](**stored["output"])
        self._session = open_session(str(folder / "model.onnx"), threads)
        self.embedders = {  # By the name of the graph's input.
            name: Embedder(Backbone(**keys), folder / FOLDER, threads)
            for name, keys in stored["backbones"].items()
        }
        self.embed: dict[str, Embed] = dict(self.embedders)  # A project puts its cache here.

    @property
    def classes(self) -> list[Any]:
        return list(typed_classes(self.schema.classes, self.schema.label_type).tolist())

    def predict_proba(self, data: Any, *, force: bool = False) -> Array:
        """A row for each row and a column for each of `classes`. `force` waives the contract."""
        if self.schema.is_regression:
            raise InputError(
                "This model predicts a quantity, so it has no probabilities. `predict_frame` gives "
                "each prediction with its interval."
            )
        return self.score(self._checked(data, force))

    def predict(self, data: Any, *, force: bool = False) -> Array:
        """Each row's class, in the label's own type; or its value."""
        return self.columns(self.score(self._checked(data, force)))["prediction"]

    def predict_frame(self, data: Any, *, force: bool = False, explain: bool = False) -> Any:
        """`columns`, and any `reasons`, as a DataFrame with the index of the one that was given."""
        import pandas as pd

        rows = self._checked(data, force)
        outputs = self.score(rows)
        columns = self.columns(outputs)
        if explain:
            columns |= self.reasons(rows, outputs)
        return pd.DataFrame(columns, data.index if isinstance(data, pd.DataFrame) else None)

    def _checked(self, data: Any, force: bool) -> Rows:
        rows = self.parse(data)
        self.check(rows, force=force)
        return rows

    def parse(
        self,
        data: Any,
        locate: Locate = row_number,
        warn: Warn = warnings.warn,
        spellings: dict[str, Spelling] | None = None,
    ) -> Rows:
        """Type a DataFrame, an array, or Pillow images or image files' bytes (base64 too)."""
        schema = self.schema.respelled(spellings)
        if self.embedders and schema.image_files:
            data = arrays_as_pictures(data)
        return as_rows(schema, self.encoder, data, locate, warn, self.opens_files)

    def parse_picture(self, picture: Any, shape: Sequence[int]) -> Array:
        return parse_picture(picture, shape, self.schema.bits)

    def from_pictures(self, pixels: Array, originals: Array | None, warn: Warn) -> Rows:
        return numeric_rows(self.encoder.image.adapt(pixels, warn), originals)

    def check(
        self,
        rows: Rows,
        locate: Locate = row_number,
        warn: Warn = warnings.warn,
        *,
        force: bool = False,
    ) -> None:
        """Hold rows to what training saw: refuse a change of unit, and warn of lesser things."""
        faults = self.encoder.faults(self.schema, rows, locate, warn)
        if faults and not force:
            way_out = "If this is intended, pass --force (force=True in Python or MLflow)."
            raise InputError("\n".join([*faults[:10], way_out]))
        for fault in faults:
            warn(fault)

    def score(self, rows: Rows) -> Array:
        """The outputs of typed rows: calibrated probabilities, or a value and its interval."""
        forms = [given.name for given in self._session.get_inputs()]
        embed = {
            name: (own.backbone.kind, self.embed[name]) for name, own in self.embedders.items()
        }
        parts = [np.empty((0, len(self.schema.classes) or len(NAMES)), np.float32)]
        for batch in feeds(self.schema, self.encoder, embed, rows, forms):
            raw = [self._session.run(None, feed)[0] for feed in batch]
            parts.append(self.output.calibrate(np.concatenate(raw)))
        return np.concatenate(parts)

    def columns(self, outputs: Array, *, as_written: bool = False) -> dict[str, Array]:
        """What `bakeoff predict`, Python and HTTP all give for these outputs."""
        columns = self.output.columns(outputs, "text" if as_written else self.schema.label_type)
        if self.version is not None:
            columns["model_version"] = np.full(len(outputs), self.version)
        return columns

    def reasons(self, rows: Rows, outputs: Array, *, as_written: bool = False) -> dict[str, Array]:
        """The columns that moved each row's value, or its probability of one class."""
        label_type = "text" if as_written else self.schema.label_type
        towards, named = self.output.explained(outputs, label_type)
        return named | self.explainer.columns(rows, towards, self.output.decimals)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.schema, self.encoder, self.score, self.output.spread)

    def drift_columns(self, rows: Rows) -> DriftColumns:
        return self.encoder.drift_columns(self.schema, rows)

    def has_seen(self, rows: Rows, labels: Array, groups: Array, ids: Array) -> Array:
        """Whether each row, its group or its id helped to make this model. See `identities`."""
        memory = self._memory
        own = identities(self.schema, fingerprints(self.schema, rows), labels)
        return np.asarray(
            among(own, memory.rows) | among(groups, memory.groups) | among(ids, memory.ids)
        )

    def recognises(self, rows: Rows) -> Array:
        """Of rows that it has not seen, whether each is a slightly changed one that it has."""
        return self._memory.recognises(self.schema, rows)

    @cached_property
    def _memory(self) -> Memory:
        return Memory.load(self.folder / "seen.npz")
