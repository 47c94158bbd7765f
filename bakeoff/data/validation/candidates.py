"""Columns that may say whose a row is, or when it was, whether or not a model learns from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.serving.cells import Array

FOLDER = "folder"  # As `data.group` of image files: the sub-folder within the class's folder.
SUBJECTS = (
    "customer|cust|client|user|patient|subject|person|participant|member|employee|student|"
    "account|acct|household|device|machine|speaker|writer|author|player|driver|animal"
)
SUBJECT_NAME = re.compile(rf"({SUBJECTS})( ?(id|no|nr|nbr|num|number|key|code|ref|name|hash))?")
ID_WORDS = re.compile(r"(.+ )?(id|uid|uuid|guid|mrn)|id .+|(record|case|order|session|row)id")
COUNTER_NAME = re.compile(r"unnamed \d+|index|idx|row ?(names?|num\w*|no|id)?|line|n|no|nr")
BIRTH_NAME = re.compile(r".*(birth|born|geburt|geboorte|naissance|nacimiento|nasci|\bdob\b).*")
EVENT_NAME = re.compile(
    r"((event|order|transaction|visit|sale|record|snapshot|observation) ?)?"
    r"(date|datetime|timestamp|time|ts|day|week)|(created|recorded|observed)( at| on)?"
)


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str  # "text", "number" or "date".
    values: Array  # Floats; for text, codes or hashes, with zero where it is missing.
    levels: list[str] | None = None  # Of the codes.

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(words_of(self.name)))

    @property
    def names_an_id(self) -> bool:
        return is_id_name(self.name)

    @property
    def is_whole(self) -> bool:
        """Whether its values could be codes."""
        if self.kind != "number":
            return self.kind == "text"
        return np.array_equal(self.values, self.values.round().clip(-1e18, 1e18), equal_nan=True)

    @cached_property
    def codes(self) -> Array:
        """From 1, in the order of the values. Zero where there is none."""
        filled = self.values != 0 if self.kind == "text" else ~np.isnan(self.values)
        codes = np.zeros(len(filled), np.int32)
        codes[filled] = np.unique(self.values[filled], return_inverse=True)[1] + 1
        return codes

    def take(self, rows: Array) -> "Candidate":
        return Candidate(self.name, self.kind, self.values[rows], self.levels)

    def hashes(self) -> Array:
        """As if the column had been read as `data.group` or `data.id`."""
        import pandas as pd

        from bakeoff.data.reading.rows import hash_keys

        if self.kind == "number":
            return hash_keys(pd.Series(self.values).astype("Int64"))
        return hash_keys(pd.Series(self.levels))[self.values] if self.levels else self.values


def is_id_name(name: str) -> bool:
    words = words_of(name)
    named = SUBJECT_NAME.fullmatch(words) or ID_WORDS.fullmatch(words)
    return bool(named and not COUNTER_NAME.fullmatch(words))


def words_of(name: str) -> str:
    """`CustomerID` and `customer_id` are both "customer id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("([a-z])([A-Z])", r"\1 \2", name).casefold()))


def feature_candidates(dataset: Dataset) -> Iterator[Candidate]:
    schema, rows = dataset.schema, dataset.rows
    if not schema.image:
        for index, name in enumerate(schema.numeric):
            yield Candidate(name, schema.columns[name], rows.numbers[:, index])
        for index, name in enumerate(schema.coded):
            if schema.columns[name] == "category":
                yield Candidate(name, "text", rows.codes[:, index], rows.levels[index])
