"""The raw files as a data set, and what stands out in it. Great Expectations is not needed."""

from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bakeoff.config.errors import UserError, listed, place
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.identity import digest_of, full_prints
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.source import SPLIT_FOLDERS, Source, find_source, natural_order
from bakeoff.data.validation.candidates import Candidate, feature_candidates
from bakeoff.data.validation.collect import collect
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.keys import Chosen, Keys, settle_keys
from bakeoff.data.validation.leaks import find_leaks, mostly_measures, suspect_notes
from bakeoff.data.validation.learning import settle_levels
from bakeoff.data.validation.numeric_target import sentinel_rows, with_bins
from bakeoff.data.validation.plan import make_plan
from bakeoff.serving.cells import MISSING, Array, as_text, loose, tidy
from bakeoff.serving.class_output import label_type_of

if TYPE_CHECKING:
    from bakeoff.data.validation.features import Derived

MAY_MEAN_MISSING = MISSING - {"", "none"}  # "none" is too often a class in its own right.
SPLIT_NAMES = {name for names in SPLIT_FOLDERS.values() for name in names}


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset  # Not yet held to any expectation.
    left_out: dict[str, str]  # Columns that no model will see, beyond `data.ignore`, and why.
    chosen: dict[str, Chosen]  # The keys of `data` that were unset, and that the data calls for.
    notes: list[str]
    checked: list[Any]  # See `Collected`.
    encoding: str | None
    kept: list[str]
    unreadable: dict[str, str]  # See `Collected`.


def inspect_data(
    data: DataParams, contract: Contract | None = None, *, drafting: bool = False
) -> Inspection:
    """Read all the data. When `drafting`, ambiguous dates are left out rather than refused."""
    contract = contract or Contract()
    if drafting and data.features:
        raise UserError(
            "A new project has no custom/ yet. Make it without `features`; then write the function "
            "there, and set `features` under `data` in params.yaml."
        )
    sources = _sources(data)
    plan = make_plan(data, contract, sources[0], drafting)
    collected = collect(data, sources, plan)
    if data.task == "regression":
        dataset = with_bins(collected.dataset, data)
    else:
        declared = data.classes or contract.classes
        dataset = with_classes(collected.dataset, declared, ordered=bool(data.classes))
        refuse_doubtful_classes(dataset, data.folder, declared)
        stated = plan.dialect.stated.get(dataset.schema.target or "") == "text"
        label_type = "text" if stated else label_type_of(dataset.schema.classes)
        dataset = replace(dataset, schema=replace(dataset.schema, label_type=label_type))
    dataset, notes = settle_levels(dataset, contract, plan.dialect)

    leaks = {name: why for name, why in find_leaks(dataset).items() if name not in plan.keep}
    candidates = [*feature_candidates(dataset), *collected.unused]
    candidates = [column for column in candidates if column.name not in plan.keep]
    if data.features:
        from bakeoff.data.validation.features import derive

        derived = derive(data, contract, sources, plan, dataset)
        keys = _settle_with(derived, dataset.without(leaks), candidates, data)
    else:
        keys = settle_keys(dataset.without(leaks), candidates, data, drafting)
    dataset, serving = keys.dataset, {chosen.column for chosen in keys.chosen.values()}
    left_out = plan.left_out | leaks | keys.left_out
    left_out = {name: why for name, why in left_out.items() if name not in serving}
    schema, notes = dataset.schema, collected.notes + notes + keys.notes
    if not (schema.columns or schema.image):
        reasons = "".join(f"\n{name!r} is left out: {why}." for name, why in left_out.items())
        raise UserError(
            f"{data.train} has no column to learn from.{reasons}\n"
            "Check `data.ignore`; `data.keep` lists columns to use though they look leaky."
        )
    for name, levels in zip(schema.coded, dataset.rows.levels, strict=True):
        if schema.columns[name] != "category":
            continue
        refuse_beyond_limit("categories", len(levels) - 1, f"{data.train}, column {name!r}")
        if example := mostly_measures(levels):
            notes.append(
                f"Column {name!r} is read as categories, though it has values such as {example!r}."
            )
    notes += suspect_notes(dataset)
    notes += [
        f"{describe_rows(dataset, data.folder, rows, schema.target)}: does the target "
        f"{dataset.targets[rows[0]]:.12g} mean missing? It is taken for a true value. If it is "
        "none, remove those rows."
        for rows in (sentinel_rows(dataset.targets) if schema.is_regression else ())
    ]
    if dataset.schema.low_cardinality:
        notes.append(
            "Repeats are expected in a low-cardinality table, whose columns allow few rows. "
            "Equal rows count as separate cases, and may fall in different splits."
        )
    return Inspection(
        dataset,
        left_out,
        keys.chosen,
        notes,
        collected.checked,
        collected.encoding,
        plan.keep,
        collected.unreadable,
    )


def _settle_with(
    derived: Derived, raw: Dataset, candidates: list[Candidate], data: DataParams
) -> Keys:
    """Units rest on the raw columns, unless only the derived ones tell the rows apart."""
    keys = settle_keys(raw, candidates, data, drafting=False)
    schema = keys.dataset.schema
    adds_nothing = derived.inputs.columns.keys() <= schema.columns.keys()
    if schema.columns and (adds_nothing or not schema.low_cardinality):
        dataset = derived.added_to(keys.dataset, identifies=False)
        keys.dataset = replace(dataset, digest=digest_of(dataset, full_prints(dataset)))
    else:
        keys = settle_keys(derived.added_to(raw, identifies=True), candidates, data, drafting=False)
    keys.left_out |= derived.left_out
    if keys.dataset.schema.derivation:
        own = derived.derivation
        inputs = listed(own.inputs) or "no column"
        keys.notes.append(f"{own.function} derives {listed(own.outputs)} from {inputs}.")
    return keys


def _sources(data: DataParams) -> list[Source]:
    paths = data.paths
    sources = {key: find_source(path, Path(data.folder)) for key, path in paths.items()}
    for one, other in combinations(sources, 2):
        if sources[one].form != sources[other].form:
            raise UserError(
                f"{paths[one]} and {paths[other]} must be alike: tables, IDX or image files."
            )
        if shared := set(sources[one].files).intersection(sources[other].files):
            raise UserError(
                f"{min(shared)} is in both `data.{one}` and `data.{other}`: a model would be "
                f"tested on rows that made it. Narrow `data.{one}`, or unset `data.{other}`."
            )
    return list(sources.values())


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
            f"The folders {listed(classes)} look like splits, not classes. Point `data.train`, "
            "`data.validation` and `data.test` at them; or, if they are classes, list them in "
            "`data.classes`."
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
