"""From labels as they were met to classes in order."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bakeoff.config.errors import UserError, listed, place
from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.source import natural_order
from bakeoff.inference.runtime import GAPS, Array, as_text, loose

MAY_MEAN_MISSING = GAPS - {"", "none"}  # "none" is too often a class in its own right.
SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}


def whereabouts(dataset: Dataset, folder: str, rows: Array, column: str | None = None) -> str:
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
    for text in [*declared, *sorted(spellings)]:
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
    """Ask about labels that may be gaps or slips, unless the user has listed them."""
    classes, target = dataset.schema.classes, dataset.schema.target
    unlisted = [name for name in classes if name not in (declared or ())]

    def first_of(names: list[str]) -> str:
        rows = np.flatnonzero(np.isin(dataset.labels, [classes.index(name) for name in names]))
        return whereabouts(dataset, folder, rows, target)

    if gaps := [name for name in unlisted if name.casefold() in MAY_MEAN_MISSING]:
        raise UserError(
            f"{first_of(gaps)}: do the labels {listed(gaps)} mean missing? If so, fill in or "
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
