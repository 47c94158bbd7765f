"""The user's `data.features` function. It always runs from the text that is stored with a model."""

import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .cells import Array, InputError
from .columns.category import resemblance
from .spelling import SEVERAL


@dataclass(frozen=True)
class Function:
    file: str
    name: str
    source: str
    # For each text column, a made-up text in the shape of its values: "Aa, Aa. Aa".
    fillers: dict[str, str] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return f"{self.name}() in {self.file}"

    def define(self) -> dict[str, Any]:
        """Run the file anew, and return its names."""
        # Predictions may be going to stdout.
        names = {"__name__": "features", "print": partial(print, file=sys.stderr)}
        with self._short_errors():
            exec(compile(self.source, self.file, "exec", dont_inherit=True), names)
        return names

    def call(self, table: Any, *, fresh: bool = False) -> dict[str, Any]:
        """The columns that it returns. If `fresh`, it remembers nothing of earlier calls."""
        try:
            return self._call(table, fresh)
        except InputError:
            # pandas refuses `.str.split(",").str[1].str.strip()` unless some row has a comma. One
            # more row spares a row from failing alone where it would pass in a batch.
            if fillers := {name: text for name, text in self.fillers.items() if name in table}:
                padded = table.iloc[[*range(len(table)), 0]].reset_index(drop=True)
                padded.loc[len(table), list(fillers)] = list(fillers.values())
                with suppress(InputError):
                    return {name: own.iloc[:-1] for name, own in self._call(padded, fresh).items()}
            raise

    def _call(self, table: Any, fresh: bool) -> dict[str, Any]:
        import pandas as pd

        function: Callable[[Any], Any] = (self.define() if fresh else _defined(self))[self.name]
        given = table.copy()
        with self._short_errors(), np.errstate(all="ignore"):
            result = function(given)
        if result is None and not given.equals(table):  # It works in place.
            result = given
        if not isinstance(result, pd.DataFrame | Mapping):
            found = "nothing" if result is None else f"a {type(result).__name__}"
            raise InputError(
                f"{self} must return a DataFrame or a dict of columns; it returned {found}."
            )
        columns = [(str(name), values) for name, values in result.items()]
        for name, count in Counter(name for name, _ in columns).items():
            if count > 1:
                raise InputError(f"{self} returned {count} columns named {name!r}. Rename one.")
        return {name: self._column(name, values, table.index) for name, values in columns}

    def _column(self, name: str, values: Any, index: Any) -> Any:
        import pandas as pd

        is_column = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1
        if not is_column or len(values) != len(index):
            found = f"{len(values):,}" if is_column else f"a {type(values).__name__}"
            raise InputError(
                f"{self} must return a value for each row. For {len(index):,} rows, its column "
                f"{name!r} holds {found}."
            )
        column = pd.Series(values, name=name)
        if not column.index.equals(index) and index.isin(column.index).all():  # It sorted them.
            column = column.reindex(index)
        return column.set_axis(index)

    @contextmanager
    def _short_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_filename == self.file]
            place = f"{self.file}, line {lines[-1]}" if lines else self
            said = " ".join(str(error).split())[:300]
            raise InputError(f"{place}: {type(error).__name__}: {said}") from error


_defined = lru_cache(16)(Function.define)


@dataclass(frozen=True)
class Derivation:
    function: Function
    inputs: dict[str, str]  # The raw columns that it needs, each with its type.
    outputs: list[str]
    order: list[str]  # Of all the raw columns that the model needs, as in the training file.
    # By input, texts that a caller may well send as a number or a boolean: 042, TRUE.
    codes: dict[str, list[str]] = field(default_factory=dict)
    identifies: bool = False  # The raw columns alone do not tell rows apart.

    @classmethod
    def from_json(cls, stored: Any) -> "Derivation":
        return cls(**stored | {"function": Function(**stored["function"])})


def as_texts(values: Array, levels: list[str], codes: list[str]) -> Any:
    """A parsed category as the function sees it. `codes` get their training spelling back."""
    import pandas as pd

    if codes:
        counts = Counter(map(resemblance, codes))
        written = {key: code for code in codes if counts[key := resemblance(code)] == 1}
        levels = [written.get(resemblance(level), level) for level in levels]
    return pd.array([None, *levels[1:]], "str").take(values)


def as_times(days: Array, zone: str | None) -> Any:
    """A parsed date as the function sees it: by the clock of the column's zone, or else UTC's."""
    import pandas as pd

    times = (pd.Series(days) * 86400e6).round(-1).astype("datetime64[us]")
    if zone in (None, SEVERAL):
        return times
    return times.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
