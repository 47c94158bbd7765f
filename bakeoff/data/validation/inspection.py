"""The raw files as a data set, and what stands out in it. Great Expectations is not needed."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed, place
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.source import Source, find_source, natural_order
from bakeoff.data.units import split_prints
from bakeoff.data.validation.collect import collect
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.leaks import find_leaks, find_separators, mostly_measures
from bakeoff.data.validation.learning import settle_levels
from bakeoff.data.validation.plan import make_plan
from bakeoff.serving.cells import MISSING, Array, as_text, hash_texts, loose, mix, tidy
from bakeoff.serving.class_output import label_type_of
from bakeoff.serving.schema import Rows, fingerprints, identities

MAY_MEAN_MISSING = MISSING - {"", "none"}  # "none" is too often a class in its own right.
SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset  # Not yet held to any expectation.
    left_out: dict[str, str]  # Columns that no model will see, beyond `data.ignore`, and why.
    notes: list[str]
    checked: list[Any]  # See `Collected`.
    encoding: str | None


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

    stated = plan.dialect.stated.get(dataset.schema.target or "") == "text"
    label_type = "text" if stated else label_type_of(dataset.schema.classes)
    dataset = replace(dataset, schema=replace(dataset.schema, label_type=label_type))
    dataset, notes = settle_levels(dataset, contract, plan.dialect)

    leaks = {name: why for name, why in find_leaks(dataset).items() if name not in plan.keep}
    dataset, left_out = _without(dataset, leaks), plan.left_out | leaks
    schema, notes = dataset.schema, collected.notes + notes
    if not (schema.columns or schema.image):
        reasons = "".join(f"\n{name!r} is left out: {why}." for name, why in left_out.items())
        raise UserError(
            f"{data.train} has no column to learn from.{reasons}\n"
            "Check `data.ignore`; `data.keep` lists columns to use though they look leaky."
        )
    for name, levels in zip(schema.coded, dataset.rows.levels, strict=True):
        refuse_beyond_limit("categories", len(levels) - 1, f"{data.train}, column {name!r}")
        if example := mostly_measures(levels):
            notes.append(
                f"Column {name!r} is read as categories, though it has values such as {example!r}."
            )
    if separators := find_separators(dataset):
        notes.append(
            f"One column alone separates the classes perfectly: {listed(separators)}. It is kept; "
            "if it will not be known at the time of prediction, list it in `data.ignore`."
        )
    dataset = _identified(dataset)
    if dataset.schema.low_cardinality:
        notes.append(
            "Repeats are expected in a low-cardinality table, whose columns allow few rows. "
            "Equal rows count as separate cases, and may fall in different splits."
        )
    return Inspection(dataset, left_out, notes, collected.checked, collected.encoding)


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
    numbers = [at for at, name in enumerate(schema.numeric) if name not in names]
    codes = [at for at, name in enumerate(schema.coded) if name not in names]
    columns = {name: kind for name, kind in schema.columns.items() if name not in names}
    spellings = {name: own for name, own in schema.spellings.items() if name not in names}
    ranges = {name: ends for name, ends in schema.ranges.items() if name not in names}
    kept = rows.numbers.take(numbers, axis=1), rows.codes.take(codes, axis=1)
    return replace(
        dataset,
        schema=replace(schema, columns=columns, spellings=spellings, ranges=ranges),
        rows=Rows(*kept, [rows.levels[at] for at in codes]),
    )


def _identified(dataset: Dataset) -> Dataset:
    prints = fingerprints(dataset.schema, dataset.rows)
    low = not dataset.schema.image and _is_low_cardinality(dataset.rows, prints)
    schema = replace(dataset.schema, low_cardinality=low)
    labels = hash_texts(schema.classes)[dataset.labels]
    content = mix(mix(prints, "row") ^ labels, "label") ^ dataset.supplied_test
    digest = hashlib.sha256(np.sort(content).data).hexdigest()[:32]
    own = identities(schema, prints, labels)
    keys = identities(schema, split_prints(schema, dataset.rows, prints), labels)
    return replace(dataset, schema=schema, identities=own, split_keys=keys, digest=digest)


def _is_low_cardinality(rows: Rows, prints: Array) -> bool:
    """Whether many rows repeat, and chance explains it: the columns allow few distinct rows."""
    repeated = np.count_nonzero(np.diff(np.sort(prints)) == 0) / len(prints)
    if repeated < 0.2:
        return False
    _, first, counts = np.unique(prints, return_index=True, return_counts=True)
    if len(counts) <= len(prints) / 20:
        return True
    # Copying a whole data set multiplies every count, and says nothing about its columns.
    if (copies := np.gcd.reduce(counts)) > 1 and 1 - copies * len(counts) / len(prints) < 0.2:
        return False
    # Were the columns independent, how often would two rows be equal?
    distinct = rows.take(first)
    chance_of_equal = 1.0
    for column in (*distinct.numbers.T, *distinct.codes.T):
        shares = np.bincount(np.unique(column, return_inverse=True)[1], counts) / len(prints)
        chance_of_equal *= float(shares @ shares)
        if chance_of_equal * len(prints) < repeated / 2:
            return False
    return True


def describe_rows(dataset: Dataset, folder: str, rows: Array, column: str | None = None) -> str:
    """The place of the first of these rows, and how many more there are."""
    file = Path(folder, dataset.files[dataset.file_index[rows[0]]])
    where = place(file, dataset.file_row[rows[0]]) + (f", column {column!r}" if column else "")
    return where + (f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else "")


def with_classes(dataset: Dataset, declared: list[str] | None, ordered: bool) -> Dataset:
    """Put the classes in order. `1` and `1.0` are one class, unless both are declared.

    If `ordered`, the declared classes come first, also those without rows.
    """
    declared = declared or []
    if len(set(declared)) < len(declared):
        raise UserError(f"The classes {listed(declared, 30)} hold one twice. Quote such as '01'.")
    spellings = dataset.schema.classes
    chosen: dict[str, str] = {}
    for text in [*declared, *sorted(spellings, key=lambda text: (text != tidy(text), text))]:
        chosen.setdefault(as_text(text), text)
    names = [text if text in declared else chosen[as_text(text)] for text in spellings]
    first = declared if ordered else []
    classes = first + _in_order(set(names).difference(first))
    position = {name: at for at, name in enumerate(classes)}
    labels = np.array([position[name] for name in names], np.int32)[dataset.labels]
    return replace(dataset, schema=replace(dataset.schema, classes=classes), labels=labels)


def _in_order(names: set[str]) -> list[str]:
    ordered = sorted(names, key=natural_order)
    try:
        numeric = all(np.isfinite(float(name)) for name in names)
    except ValueError:
        return ordered
    return sorted(ordered, key=float) if numeric else ordered


def refuse_doubtful_classes(dataset: Dataset, folder: str, declared: list[str] | None) -> None:
    """Ask about labels that may be missing values or typos, unless the user has listed them."""
    classes, target = dataset.schema.classes, dataset.schema.target
    unlisted = [name for name in classes if name not in (declared or ())]

    def first_of(names: list[str]) -> str:
        rows = np.flatnonzero(np.isin(dataset.labels, [classes.index(name) for name in names]))
        return describe_rows(dataset, folder, rows, target)

    if missing := [name for name in unlisted if name.casefold() in MAY_MEAN_MISSING]:
        raise UserError(
            f"{first_of(missing)}: do the labels {listed(missing)} mean missing? If so, fill in or "
            "remove those rows. If they are classes, list all classes in `data.classes`."
        )
    if dataset.schema.image_files and len(SPLIT_NAMES & set(map(loose, unlisted))) > 1:
        raise UserError(
            f"The folders {listed(classes)} look like splits, not classes. Point `data.train` and "
            "`data.test` at them; or, if they are classes, list them in `data.classes`."
        )
    alike: dict[str, list[str]] = {}
    for name in classes:
        alike.setdefault(" ".join(name.casefold().split()), []).append(name)
    for names in alike.values():
        # Single letters are left alone: upper and lower case are classes in character data.
        if len(names) > 1 and len(names[0]) > 1 and not declared:
            rarest = min(names, key=lambda name: (dataset.labels == classes.index(name)).sum())
            raise UserError(
                f"{first_of([rarest])}: are the labels {listed(names)} one class? If so, spell "
                "them alike. If not, list all classes in `data.classes`."
            )
