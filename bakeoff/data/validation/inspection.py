"""The raw files as a data set, and what stands out in it. Great Expectations is not needed."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.params import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.source import Source, find_source
from bakeoff.data.validation.collect import collect
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.labels import refuse_doubtful_classes, with_classes
from bakeoff.data.validation.leaks import find_leaks, find_separators, mostly_measures
from bakeoff.data.validation.plan import make_plan
from bakeoff.data.validation.repeats import repeats_are_natural
from bakeoff.inference.runtime import Rows, fingerprints, hash_texts, identities, loose


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset  # Not yet held to any expectation.
    left_out: dict[str, str]  # Columns that no model will see, beyond `data.ignore`, and why.
    notes: list[str]
    checked: Any  # See `Collected`.


def inspect_data(
    data: DataParams, contract: Contract | None = None, *, drafting: bool = False
) -> Inspection:
    """Read all the data. When `drafting`, ambiguous dates are left out rather than refused."""
    contract = contract or Contract()
    sources = _sources(data)
    plan = make_plan(data, contract, sources[0], drafting)
    collected = collect(data, sources, plan)
    declared = data.classes or contract.classes
    dataset = with_classes(collected.dataset, declared, ordered=bool(data.classes))
    refuse_doubtful_classes(dataset, data.folder, declared)

    leaks = {name: why for name, why in find_leaks(dataset).items() if name not in plan.keep}
    dataset, left_out = _without(dataset, leaks), plan.left_out | leaks
    schema, notes = dataset.schema, list(collected.notes)
    if not (schema.columns or schema.image):
        reasons = "".join(f"\n{name!r} is left out: {why}." for name, why in left_out.items())
        raise UserError(
            f"{data.train} has no column to learn from.{reasons}\n"
            "Check `data.ignore`; `data.keep` lists columns to use though they look leaky."
        )
    for name, levels in zip(schema.named("category"), dataset.rows.levels, strict=True):
        refuse_beyond_limit("categories", len(levels) - 1, f"{data.train}, column {name!r}")
        notes += _remarks(name, levels)
    if separators := find_separators(dataset):
        notes.append(
            f"One column alone separates the classes perfectly: {listed(separators)}. It is kept; "
            "if it will not be known at the time of prediction, list it in `data.ignore`."
        )
    dataset = _identified(dataset)
    if dataset.schema.repeats:
        notes.append(
            "Repeats are this table's nature: its columns allow few distinct rows. "
            "Equal rows count as separate cases, and may fall in different splits."
        )
    return Inspection(dataset, left_out, notes, collected.checked)


def _remarks(name: str, levels: list[str]) -> list[str]:
    if example := mostly_measures(levels):
        return [f"Column {name!r} is read as categories, though it has values such as {example!r}."]
    spellings: dict[str, str] = {}
    for level in levels[:10_000]:
        if (other := spellings.setdefault(loose(level), level)) != level:
            return [f"Column {name!r} has {other!r} and {level!r}, which count as two categories."]
    return []


def _sources(data: DataParams) -> list[Source]:
    train = find_source(data.train, Path(data.folder))
    if data.test is None:
        return [train]
    test = find_source(data.test, Path(data.folder))
    if test.form != train.form:
        raise UserError(f"{data.train} and {data.test} must be alike: tables, IDX or image files.")
    if shared := set(train.files).intersection(test.files):
        raise UserError(
            f"{min(shared)} is in both `data.train` and `data.test`: a model would be tested on "
            "its own training rows. Narrow `data.train`, or unset `data.test`."
        )
    return [train, test]


def _without(dataset: Dataset, names: dict[str, str]) -> Dataset:
    if not names:
        return dataset
    schema, rows = dataset.schema, dataset.rows
    numbers = [at for at, name in enumerate(schema.named("number", "date")) if name not in names]
    codes = [at for at, name in enumerate(schema.named("category")) if name not in names]
    columns = {name: kind for name, kind in schema.columns.items() if name not in names}
    formats = {name: form for name, form in schema.date_formats.items() if name not in names}
    kept = rows.numbers.take(numbers, axis=1), rows.codes.take(codes, axis=1)
    return replace(
        dataset,
        schema=replace(schema, columns=columns, date_formats=formats),
        rows=Rows(*kept, [rows.levels[at] for at in codes]),
    )


def _identified(dataset: Dataset) -> Dataset:
    prints = fingerprints(dataset.schema, dataset.rows)
    repeats = not dataset.schema.image and repeats_are_natural(dataset.rows, prints)
    schema = replace(dataset.schema, repeats=repeats)
    labels = hash_texts(schema.classes)[dataset.labels]
    content = np.stack([dataset.supplied_test.astype(np.uint64), labels, prints])
    digest = hashlib.sha256(content[:, np.lexsort(content)].tobytes()).hexdigest()[:32]
    own = identities(schema, prints, labels)
    return replace(dataset, schema=schema, identities=own, digest=digest)
