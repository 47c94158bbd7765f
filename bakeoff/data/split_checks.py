"""What a split must refuse, and what it must tell."""

import numpy as np

from bakeoff.config.errors import UserError, listed, place
from bakeoff.data.dataset import Dataset
from bakeoff.data.split import Split
from bakeoff.inference.runtime import Array


def class_counts(dataset: Dataset, rows: Array) -> Array:
    return np.bincount(dataset.labels[rows], minlength=len(dataset.schema.classes))


def classes_missing_from(dataset: Dataset, rows: Array) -> list[str]:
    return [dataset.schema.classes[i] for i in np.flatnonzero(class_counts(dataset, rows) == 0)]


def place_of(dataset: Dataset, row: int) -> str:
    return place(dataset.files[dataset.file_index[row]], dataset.file_row[row])


def without_test_overlap(dataset: Dataset, rows: Array, test: Array) -> tuple[Array, list[str]]:
    """The training rows that share neither content nor group with a supplied test set."""
    copies = int(np.isin(dataset.identities[test], dataset.identities[rows]).sum())
    if copies > len(test) / 2:
        raise UserError(
            f"{copies:,} of the {len(test):,} rows of data.test are copies of training rows, so "
            "it cannot tell how a model does on new ones.\nSupply other test rows, or remove "
            "data.test from params.yaml to have some held out."
        )
    notes = []
    for keys, relation in ((dataset.identities, "equal"), (dataset.groups, "share a group with")):
        if keys is not None and (shared := np.isin(keys[rows], keys[test])).any():
            if shared.all():
                raise UserError(
                    f"All training rows {relation} rows of data.test.\nRemove data.test from "
                    "params.yaml to have whole groups held out, or remove data.group."
                )
            rows = rows[~shared]
            notes.append(
                f"{shared.sum():,} training rows {relation} a test row, and were left out of "
                "training. The test set is whole."
            )
    if dataset.times is not None and (
        later := (dataset.times[rows] > dataset.times[test].min()).sum()
    ):
        notes.append(f"data.test is not the latest: {later:,} training rows follow its first row.")
    return rows, notes


def refuse_rare_classes(dataset: Dataset, rows: Array, fewest: int) -> None:
    counts = class_counts(dataset, rows)
    if rare := [dataset.schema.classes[index] for index in np.flatnonzero(counts < fewest)]:
        raise UserError(
            f"Too few rows to split for class {listed(rare)}: found "
            f"{listed(counts[counts < fewest].tolist())}, expected at least {fewest} each.\n"
            "Add rows of these classes, merge them into another class, or remove their rows."
        )


def refuse_missing_times(dataset: Dataset) -> None:
    if dataset.times is not None and len(gaps := np.flatnonzero(np.isnan(dataset.times))):
        raise UserError(
            f"{place_of(dataset, gaps[0])}: the data.time column is empty ({len(gaps):,} rows in "
            "all), so the row cannot be put in order. Fill it in, or remove the row."
        )


def refuse_unusable(dataset: Dataset, split: Split) -> None:
    together = ["Equal rows"]
    together += ["rows of one data.group"] * (dataset.groups is not None)
    together += ["rows of one data.time"] * (dataset.times is not None)
    why = f"{' and '.join(together)} stay in one split"
    why += ", and the latest are held out." if dataset.times is not None else "."
    fewer = "split.folds" if len(split.folds) > 1 else "split.validation and split.test"
    way_out = f"{why}\nAdd more varied rows, lower {fewer}, or choose another column."
    if not (len(split.test) and all(len(f.train) and len(f.validation) for f in split.folds)):
        raise UserError(f"The rows cannot fill training, validation and test. {way_out}")
    for fold in split.folds:
        if missing := classes_missing_from(dataset, fold.train):
            raise UserError(f"No row of class {listed(missing)} is left to train on. {way_out}")


def duplicate_notes(dataset: Dataset) -> list[str]:
    order = np.argsort(dataset.identities)
    identities, labels = dataset.identities[order], dataset.labels[order]
    repeated = identities[1:] == identities[:-1]
    if not repeated.any():
        return []
    notes = [f"{repeated.sum():,} rows repeat another row. Equal rows stay in one split."]
    if len(conflicts := np.flatnonzero(repeated & (labels[1:] != labels[:-1]))):
        equal = np.flatnonzero(dataset.identities == identities[conflicts[0]])
        other = equal[dataset.labels[equal] != dataset.labels[equal[0]]][0]
        example = " and ".join(
            f"{place_of(dataset, row)} ({dataset.schema.classes[dataset.labels[row]]!r})"
            for row in (equal[0], other)
        )
        count = len(np.unique(identities[conflicts]))
        notes.append(f"Labels conflict in {count:,} of the sets of equal rows, such as {example}.")
    return notes


def coverage_notes(dataset: Dataset, split: Split, available: int) -> list[str]:
    """`available` counts the rows that could have been used."""
    notes = [
        f"No {name} row has class {listed(missing)}, so {name} scores say nothing about it."
        for name, rows in (("validation", split.held_out), ("test", split.test))
        if (missing := classes_missing_from(dataset, rows))
    ]
    used = len(split.train) + len(split.test) + len(split.held_out) * (len(split.folds) == 1)
    if used < available:
        notes.append(
            f"{available - used:,} rows were left out, since their group or an equal row lies "
            "on the other side of a cut in time."
        )
    return notes
