"""The split stage: no unit is on two sides. See docs/splits.md."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed, place
from bakeoff.config.files import mark_generated, write_typed
from bakeoff.config.process import note
from bakeoff.config.sections import SplitParams
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.holdout import Fold, divide, make_folds
from bakeoff.data.memory import remember
from bakeoff.data.units import seeded_order
from bakeoff.serving.cells import Array

TOO_FEW_ROWS = "Too few rows to split for class"


@dataclass(frozen=True)
class Split:
    """Positions in the data set, each array in a seeded order that file order cannot change."""

    folds: list[Fold]  # One validation split is the one-fold case.
    train: Array  # Trains the exported model: the one fold's rows, or all but the test rows.
    test: Array

    @property
    def held_out(self) -> Array:
        """The rows that rank the variants, fold after fold."""
        return np.concatenate([fold.validation for fold in self.folds])

    @property
    def held_out_folds(self) -> Array:
        """The fold of each of `held_out`."""
        return np.repeat(np.arange(len(self.folds)), [len(f.validation) for f in self.folds])


@dataclass(frozen=True)
class SplitSummary:
    counts: dict[str, list[int]]  # For train, validation and test: by `Dataset.labels`.
    notes: list[str]


def save_split(split: Split, folder: Path = layout.SPLIT) -> None:
    arrays = {"train": split.train, "test": split.test}
    for index, fold in enumerate(split.folds):
        arrays |= {f"train_{index}": fold.train, f"validation_{index}": fold.validation}
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "rows.npz", allow_pickle=False, **arrays)


def load_split(folder: Path = layout.SPLIT) -> Split:
    with np.load(folder / "rows.npz") as arrays:
        count = sum(name.startswith("validation_") for name in arrays)
        folds = [Fold(arrays[f"train_{i}"], arrays[f"validation_{i}"]) for i in range(count)]
        return Split(folds, arrays["train"], arrays["test"])


def split_data(wanted: SplitParams) -> None:
    dataset = load_dataset()
    split, notes = make_split(dataset, wanted)
    mark_generated(layout.SPLIT)
    save_split(split)
    # Validation rows count as seen: they choose the model and its temperature.
    seen = split.train if len(split.folds) > 1 else np.concatenate([split.train, split.held_out])
    remember(dataset, seen).save(layout.SEEN)
    parts = {"train": split.train, "validation": split.held_out, "test": split.test}
    counts = {name: dataset.class_counts(rows).tolist() for name, rows in parts.items()}
    write_typed(layout.SPLIT_SUMMARY, SplitSummary(counts, notes))
    ranking = f"{len(split.folds)} folds" if len(split.folds) > 1 else f"{len(split.held_out):,}"
    note(f"Rows: {len(split.train):,} train, {ranking} validation, {len(split.test):,} test.")
    for sentence in notes:
        note(sentence)


def make_split(dataset: Dataset, wanted: SplitParams) -> tuple[Split, list[str]]:
    """The split, and what its user should know about it."""
    _refuse_missing_times(dataset)
    order = seeded_order(dataset, wanted.seed)
    supplied = dataset.supplied[order]
    rows, test, validation = (order[supplied == mark] for mark in range(3))
    if len(validation) and wanted.folds > 1:
        raise UserError(
            f"split.folds is {wanted.folds}, but data.validation supplies the rows that rank the "
            "variants. Remove one of the two from params.yaml."
        )
    notes = _duplicate_notes(dataset)
    rows, overlap = _without_overlap(dataset, rows, "training", test, "test")
    notes += overlap
    validation, overlap = _without_overlap(dataset, validation, "validation", test, "test")
    notes += overlap
    rows, overlap = _without_overlap(dataset, rows, "training", validation, "validation")
    notes += overlap
    _refuse_rare_classes(dataset, rows, fewest=2 if len(test) else 3)
    available, share = len(rows) + len(validation) + len(test), wanted.validation
    if not len(test):
        rows, test = divide(dataset, rows, wanted.test, f"test {wanted.seed}", spare=2)
        share /= 1 - wanted.test
    if wanted.folds > 1:
        split = Split(make_folds(dataset, rows, wanted.folds, f"folds {wanted.seed}"), rows, test)
    else:
        if not len(validation):
            rows, validation = divide(dataset, rows, share, f"validation {wanted.seed}")
        split = Split([Fold(rows, validation)], rows, test)
    _refuse_unusable(dataset, split)
    return split, notes + _coverage_notes(dataset, split, available)


def _classes_missing_from(dataset: Dataset, rows: Array) -> list[str]:
    pairs = zip(dataset.schema.classes, dataset.class_counts(rows), strict=False)
    return [name for name, count in pairs if not count]


def _place_of(dataset: Dataset, row: int | np.integer) -> str:
    return place(dataset.files[dataset.file_index[row]], dataset.file_row[row])


def _without_overlap(
    dataset: Dataset, rows: Array, name: str, held: Array, key: str
) -> tuple[Array, list[str]]:
    """Those of the rows called `name` that share no unit with `held`, the rows of `data.KEY`."""
    if not (len(rows) and len(held)):
        return rows, []
    copies = int(np.isin(dataset.identities[held], dataset.identities[rows]).sum())
    if copies > len(held) / 2:
        raise UserError(
            f"{copies:,} of the {len(held):,} rows of data.{key} are copies of {name} rows, so "
            f"it cannot tell how a model does on new ones.\nSupply other {key} rows, or remove "
            f"data.{key} from params.yaml to have some held out."
        )
    notes = []
    rules = {
        "equal": dataset.split_keys,
        "share a group with": dataset.groups,
        "share an id with": dataset.ids,
        "belong with": dataset.units,
    }
    for relation, keys in rules.items():
        if keys is not None and (shared := np.isin(keys[rows], keys[held][keys[held] != 0])).any():
            if shared.all():
                raise UserError(
                    f"All {name} rows {relation} rows of data.{key}.\nRemove data.{key} from "
                    "params.yaml to have whole groups held out, or set data.group or data.id to "
                    "`false`."
                )
            rows = rows[~shared]
            notes.append(
                f"{shared.sum():,} {name} rows {relation} a {key} row, and were left out of "
                f"{name}.{' The test set is whole.' * (key == 'test')}"
            )
    rows, later = _without_later(dataset, rows, name, held, key)
    return rows, notes + later


def _without_later(
    dataset: Dataset, rows: Array, name: str, held: Array, key: str
) -> tuple[Array, list[str]]:
    """Rows from after the start of `held` would tell a model about the period that it forecasts."""
    if dataset.times is None:
        return rows, []
    later = dataset.times[rows] > dataset.times[held].min()
    if not (count := int(later.sum())):
        return rows, []
    if count > len(rows) / 2:  # Then `held` was not cut by time, and no cut would leave enough.
        return rows, [
            f"data.{key} is not a later period: {count:,} of the {len(rows):,} {name} rows follow "
            "its first row. Its scores do not tell how a model does on later rows. For that, "
            f"remove data.{key} from params.yaml to have the latest rows held out."
        ]
    return rows[~later], [
        f"{count:,} {name} rows are later than the first {key} row, and were left out of {name}."
    ]


def _refuse_rare_classes(dataset: Dataset, rows: Array, fewest: int) -> None:
    counts = dataset.class_counts(rows)[: len(dataset.schema.classes)]
    if rare := [dataset.schema.classes[index] for index in np.flatnonzero(counts < fewest)]:
        from bakeoff.data.quantities import kind_of_target  # It loads pandas.

        sizes = dict(zip(dataset.schema.classes, counts.tolist(), strict=True))
        way_out = (
            "The labels look like a quantity. To predict one, set `data.task: regression` in "
            "params.yaml, with `metric: rmse` or none."
            if kind_of_target(dataset.schema.target or "", sizes).is_quantity
            else "Add rows of these classes, merge them into another class, or remove their rows."
        )
        raise UserError(
            f"{TOO_FEW_ROWS} {listed(rare)}: found "
            f"{listed(counts[counts < fewest].tolist())}, expected at least {fewest} each.\n"
            f"{way_out}"
        )


def _refuse_missing_times(dataset: Dataset) -> None:
    if dataset.times is not None and len(missing := np.flatnonzero(np.isnan(dataset.times))):
        raise UserError(
            f"{_place_of(dataset, missing[0])}: the data.time column is empty "
            f"({len(missing):,} rows in all), so the row cannot be put in order. "
            "Fill it in, remove the row, or set data.time to `false`."
        )


def _refuse_unusable(dataset: Dataset, split: Split) -> None:
    together = ["Equal or nearly equal rows"]
    together += ["rows of one data.id"] * (dataset.ids is not None)
    together += ["rows of one data.group"] * (dataset.groups is not None)
    together += ["rows of one data.time"] * (dataset.times is not None)
    why = f"{' and '.join(together)} stay in one split"
    why += ", and the latest are held out." if dataset.times is not None else "."
    fewer = "split.folds" if len(split.folds) > 1 else "split.validation and split.test"
    way_out = f"{why}\nAdd more varied rows, lower {fewer}, or set such a key to `false`."
    if not (len(split.test) and all(len(f.train) and len(f.validation) for f in split.folds)):
        raise UserError(f"The rows cannot fill training, validation and test. {way_out}")
    for fold in split.folds:
        if missing := _classes_missing_from(dataset, fold.train):
            raise UserError(f"No row of class {listed(missing)} is left to train on. {way_out}")
        if dataset.schema.is_regression and not np.ptp(dataset.targets[fold.train]):
            only = dataset.target_of(fold.train[0])
            raise UserError(f"Every row that is left to train on has the target {only}. {way_out}")


def _duplicate_notes(dataset: Dataset) -> list[str]:
    order = np.argsort(dataset.identities)
    targets = dataset.target_hashes()
    identities, labels = dataset.identities[order], targets[order]
    repeated = identities[1:] == identities[:-1]
    if not repeated.any():
        return []
    notes = [f"{repeated.sum():,} rows repeat another row. Equal rows stay in one split."]
    if len(conflicts := np.flatnonzero(repeated & (labels[1:] != labels[:-1]))):
        equal = np.flatnonzero(dataset.identities == identities[conflicts[0]])
        other = equal[targets[equal] != targets[equal[0]]][0]
        example = " and ".join(
            f"{_place_of(dataset, row)} ({dataset.target_of(row)!r})" for row in (equal[0], other)
        )
        count = len(np.unique(identities[conflicts]))
        differ = "Targets differ" if dataset.schema.is_regression else "Labels conflict"
        notes.append(f"{differ} in {count:,} of the sets of equal rows, such as {example}.")
    return notes


def _coverage_notes(dataset: Dataset, split: Split, available: int) -> list[str]:
    """`available` counts the rows that could have been used."""
    notes = [
        f"No {name} row has class {listed(missing)}, so {name} scores say nothing about it."
        for name, rows in (("validation", split.held_out), ("test", split.test))
        if (missing := _classes_missing_from(dataset, rows))
    ]
    used = len(split.train) + len(split.test) + len(split.held_out) * (len(split.folds) == 1)
    if used < available:
        notes.append(
            f"{available - used:,} rows were left out, since a row that they belong with lies "
            "on the other side of a cut in time."
        )
    return notes
