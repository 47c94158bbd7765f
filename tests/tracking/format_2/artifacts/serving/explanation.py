"""The columns that moved each prediction most, as sampled Shapley values.

A walk starts at a typical row and takes on the explained row's values, a column at a time. A
column's effect is the mean change in the output at its step. The walks are fixed, and each row's
are scored apart from other rows', so an explanation depends on nothing but its row.

A text's place is taken by its words: see `word_effects`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .cells import Array, InputError
from .columns import COLUMN_TYPES
from .columns.column_type import CELLS_A_BATCH, factorize
from .encoder import Encoder
from .schema import Rows, Schema
from .typical import shuffles, typical_rows
from .word_effects import word_effects

REASONS = 3
STEPS = 1024  # Of all the walks that measure one row's effects.
STEPS_WITH_TEXT = 192  # About half of them score the text, which is slow.
MOST_WALKS = 128
MOST_COLUMNS = 32  # A wider table is first narrowed down to these, for each row.
NARROWING_WALKS, GROUPS_KEPT = 8, 8


class Explainer:
    def __init__(
        self, schema: Schema, encoder: Encoder, score: Callable[[Rows], Array], spread: float
    ) -> None:
        if schema.image:
            raise InputError(
                "An explanation names a table's columns, and this model reads images. "
                "Leave out --explain (explain=True in Python or MLflow)."
            )
        self._schema, self._score, self._width = schema, score, len(schema.features)
        self._spread = spread if schema.is_regression else None
        measured = min(self._width, MOST_COLUMNS)
        self._texts = schema.named("text")
        pairs = min((STEPS_WITH_TEXT if self._texts else STEPS) // measured, MOST_WALKS) // 2
        self._starts = typical_rows(schema, encoder, pairs)
        self._narrowing_starts = typical_rows(schema, encoder, NARROWING_WALKS // 2)

    def columns(self, rows: Rows, outputs: Array, decimals: int) -> dict[str, Array]:
        """Each row's reasons, strongest first. `outputs` says which of its scores to explain."""
        count = REASONS if self._texts else min(REASONS, self._width)
        names, values = np.full((2, count, len(rows)), "", object)
        sizes = np.zeros((count, len(rows)))
        for at, output in enumerate(outputs):
            reasons = self._reasons(rows.take(slice(at, at + 1)), output)
            effects = np.array([effect for _, _, effect in reasons]).round(decimals)
            strongest = np.argsort(-np.abs(effects), kind="stable")[:count]
            for place, reason in enumerate(strongest[effects[strongest] != 0]):
                names[place, at], values[place, at], _ = reasons[reason]
                sizes[place, at] = effects[reason]
        return {
            f"reason_{place + 1}{suffix}": cells[place]
            for place in range(count)
            for suffix, cells in (("", names), ("_value", values), ("_effect", sizes))
        }

    def _reasons(self, row: Rows, output: int) -> list[tuple[str, str, float]]:
        """Columns with their values, and text columns with some of their words."""
        schema, reasons = self._schema, []
        if len(self._texts) < self._width:
            effects = self.effects(row, output)
            for at in np.flatnonzero(effects):
                if (name := schema.features[at]) not in self._texts:
                    reasons.append((name, cell_texts(schema, row, name)[0], effects[at]))
        for name in self._texts:
            score = partial(self._score_texts, row, schema.coded.index(name), output)
            words = word_effects(cell_texts(schema, row, name)[0], score, self._spread)
            reasons += [(name, word, effect) for word, effect in words.items()]
        return reasons

    def _score_texts(self, row: Rows, column: int, output: int, texts: list[str]) -> Array:
        """The row with each of these in one of its coded columns."""
        rows, levels = row.take(np.zeros(len(texts), int)), list(row.levels)
        rows.codes[:, column], levels[column] = factorize(texts)
        return self._score(replace(rows, levels=levels))[:, output]

    def effects(self, row: Rows, output: int) -> Array:
        """For each of `Schema.features`; zero for those that narrowing left out."""
        columns = np.arange(self._width)
        while len(columns) > MOST_COLUMNS:
            groups = np.array_split(columns, MOST_COLUMNS)
            # Without their signs, so that two columns of one group do not hide each other.
            sizes = np.abs(self._walk(row, output, groups, self._narrowing_starts)).mean(axis=0)
            order = np.argsort(-sizes, kind="stable")
            fitting = np.sum(np.cumsum([len(groups[at]) for at in order]) <= MOST_COLUMNS)
            columns = np.concatenate([groups[at] for at in order[: max(GROUPS_KEPT, fitting)]])
        effects = np.zeros(self._width)
        effects[columns] = self._walk(row, output, list(columns), self._starts).mean(axis=0)
        return effects

    def _walk(self, row: Rows, output: int, groups: list[Array], starts: Rows) -> Array:
        """The change at each group's step, by walk. All other columns take one step together."""
        steps = len(groups) + (self._width > MOST_COLUMNS)
        group_of = np.full(self._width, len(groups))
        for at, group in enumerate(groups):
            group_of[group] = at
        turns = shuffles(len(starts), steps, "walk")
        # Each order is also walked backwards, which shares an interaction of two columns evenly.
        turns = np.vstack([turns, steps - 1 - turns])
        at_once, parts = max(1, CELLS_A_BATCH // ((steps + 1) * self._width)), []
        for walks in np.split(np.arange(len(turns)), range(at_once, len(turns), at_once)):
            is_own = turns[walks][:, None, group_of] < np.arange(steps + 1)[:, None]
            stops = _mixed(row, starts.take(walks % len(starts)), is_own)
            parts.append(self._score(stops)[:, output].reshape(len(walks), steps + 1))
        changes = np.diff(np.vstack(parts, dtype=np.float64), axis=1)
        return np.take_along_axis(changes, turns[:, : len(groups)], axis=1)


def _mixed(row: Rows, starts: Rows, is_own: Array) -> Rows:
    """The row's values where `is_own` [start, stop, column] is true, and else the start's."""
    own_number, own_code = np.split(is_own, [row.numbers.shape[1]], axis=2)
    last = np.array([len(levels) for levels in starts.levels], np.int32)
    levels = zip(starts.levels, row.levels, row.codes[0], strict=True)
    return replace(  # Format 1 has its own class of rows.
        row,
        numbers=np.concatenate(np.where(own_number, row.numbers, starts.numbers[:, None])),
        codes=np.concatenate(np.where(own_code, last, starts.codes[:, None])),
        levels=[[*typical, own[code]] for typical, own, code in levels],
    )


def cell_texts(schema: Schema, rows: Rows, name: str) -> list[str]:
    """One column's values as people read them; empty where missing."""
    kind = COLUMN_TYPES[schema.columns[name]]
    if kind.CODED:
        at = schema.coded.index(name)
        return [kind.show(code, rows.levels[at]) for code in rows.codes[:, at]]
    values = rows.numbers[:, schema.numeric.index(name)]
    return ["" if np.isnan(value) else kind.show(value, []) for value in values]
