"""Columns that would let a model score well without having learned anything."""

import re
from collections.abc import Iterator

import numpy as np

from bakeoff.config.errors import listed
from bakeoff.data.dataset import Dataset
from bakeoff.data.validation import numeric_leaks
from bakeoff.serving.cells import Array
from bakeoff.serving.fingerprints import fingerprints
from bakeoff.serving.numerals import is_numeral

ENOUGH_ROWS = 20  # In fewer, any column may look like an id.
SAMPLE_SIZE = 2_000
FEW_VALUES = 10  # As ratings have.
LABEL_COPY = "a copy of the label"
RENAMED = f"{LABEL_COPY} under other names"
EMPTY_FOR = f"{LABEL_COPY}: it is empty just where that is"
LABEL_NAMES = ("label", "labels", "target", "class", "y")
ID_NAME = re.compile(
    r"(?i:^(unnamed: \d+|index|idx|row.?(names?|num\w*)?)$|(^|[\W_])id$)|[a-z]I[dD]$"
)
Levels = list[str] | None  # None for numbers and dates.


def find_leaks(dataset: Dataset) -> dict[str, str]:
    """Counters, ids, names and copies of the label, each with its reason."""
    leaks = {}
    sample, training = _training_rows(dataset)
    copies = _copies_quantity if dataset.schema.is_regression else _copies_classes
    for name, values, levels in _columns(dataset):
        sampled = values[sample]
        if reason := copies(name, values, levels, dataset, sample, training):
            leaks[name] = reason
        elif len(values) < ENOUGH_ROWS or dataset.schema.columns[name] not in (
            "number",
            "category",
        ):
            continue
        elif levels is not None:
            if reason := _text_reason(name, values, levels):
                leaks[name] = reason
        elif np.array_equal(sampled, sampled.round(), equal_nan=True) and _is_counter(
            name, values, sampled, dataset
        ):
            leaks[name] = "a counter or running id"
    return leaks


def suspect_notes(dataset: Dataset) -> list[str]:
    """About the columns that tell the label too well, and may yet be honest."""
    way_out = "will not be known at the time of prediction, list it in `data.ignore`."
    notes, schema = [], dataset.schema
    if separators := _separators(dataset):
        does = (
            "parts the target into ranges that never overlap"
            if schema.is_regression
            else "separates the classes perfectly"
        )
        notes.append(f"One column alone {does}: {listed(separators)}. It is kept; if it {way_out}")
    if schema.is_regression and not schema.image:
        sample, names = _training_rows(dataset)[0], schema.named("number")
        numbers = dataset.rows.numbers[sample][:, [schema.numeric.index(name) for name in names]]
        if terms := numeric_leaks.terms_of(numbers, dataset.targets[sample]):
            notes.append(
                f"The target can be computed from {listed([names[at] for at in terms])}, as a sum "
                f"or a product. Nothing is left out for that; if a column {way_out}"
            )
    return notes


def _training_rows(dataset: Dataset) -> tuple[Array, Array]:
    """A sample of them, for a quick first check; and all of them."""
    training = np.flatnonzero(dataset.supplied == 0)
    sample = training[:: 1 + len(training) // SAMPLE_SIZE]
    if dataset.schema.is_regression and not dataset.schema.image:  # Copies prove nothing.
        prints = fingerprints(dataset.schema, dataset.rows.take(sample))
        sample = sample[np.unique(prints ^ dataset.target_hashes(sample), return_index=True)[1]]
    return sample, training


def _copies_classes(
    _: str, values: Array, levels: Levels, dataset: Dataset, sample: Array, training: Array
) -> str | None:
    classes = dataset.schema.classes
    if len(np.unique(values[sample])) <= len(classes) + 1 and _recodes(
        values[training], dataset.labels[training], levels is not None
    ):
        return RENAMED
    if empty_for := _empty_for(values, levels, dataset, sample, training):
        return f"{EMPTY_FOR} {listed([classes[label] for label in empty_for], 3)}"
    return None


def _copies_quantity(
    name: str, values: Array, levels: Levels, dataset: Dataset, sample: Array, training: Array
) -> str | None:
    # In a file that is sorted by the target, a counter is in its order too.
    kind = None if ID_NAME.search(name) else dataset.schema.columns[name]
    coded, targets = levels is not None, dataset.targets
    filled = _filled(values[training], coded)
    enough = min(filled.sum(), (~filled).sum()) >= 5 and len(training) >= ENOUGH_ROWS
    if enough and (where := numeric_leaks.empty_beyond(~filled, targets[training])):
        return f"{EMPTY_FOR} {where}"
    if kind not in ("number", "category") or 2 * filled.sum() < len(filled):
        return None
    if not coded and all(numeric_leaks.follows(values[r], targets[r]) for r in (sample, training)):
        return f"{LABEL_COPY} on another scale: it puts the rows in just the same order"
    both = sample[_filled(values[sample], coded)], training[filled]
    # Any two columns without repeats match one to one, and so do all that describe one subject.
    distinct = len(np.unique(values[both[0]]))
    repeats = (coded or distinct <= FEW_VALUES) and len(both[0]) - distinct >= ENOUGH_ROWS
    if repeats and _recodes(values[training], targets[training], coded):
        return RENAMED
    if all(numeric_leaks.are_bands(values[rows], targets[rows]) for rows in both):
        return f"{LABEL_COPY}, rounded or cut into bands"
    return None


def _filled(values: Array, coded: bool) -> Array:
    return np.asarray(values != 0 if coded else ~np.isnan(values))


def _separators(dataset: Dataset) -> list[str]:
    """Columns that tell all the classes, or some ranges of a numeric target, apart."""
    sample, training = _training_rows(dataset)
    separates = _separates_ranges if dataset.schema.is_regression else _separates_classes
    return [
        name
        for name, values, levels in _columns(dataset)
        if len(training) >= ENOUGH_ROWS
        and (levels is None or len(levels) <= len(training) / 4)
        and all(
            separates(values[rows], dataset.targets[rows], levels is not None)
            for rows in (sample, training)
        )
    ]


def _columns(dataset: Dataset) -> Iterator[tuple[str, Array, Levels]]:
    if dataset.schema.image or dataset.label_count < 2:
        return
    for index, name in enumerate(dataset.schema.numeric):
        yield name, dataset.rows.numbers[:, index], None
    for index, name in enumerate(dataset.schema.coded):
        yield name, dataset.rows.codes[:, index], dataset.rows.levels[index]


def _determines(values: Array, labels: Array) -> bool:
    if len(values) > 2 * SAMPLE_SIZE and not _determines(
        values[:SAMPLE_SIZE], labels[:SAMPLE_SIZE]
    ):
        return False
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return bool((labels[first][codes] == labels).all())


def _recodes(values: Array, labels: Array, is_category: bool) -> bool:
    filled = _filled(values, is_category)
    if not is_category:
        values = np.where(filled, values, -np.inf)
    # A missing value may be one class's code, or just a hole in the copy.
    for rows in (filled | True, filled):
        own, others = values[rows], labels[rows]
        plenty = 2 * len(own) >= len(values) and np.ptp(others) > 0
        if plenty and _determines(others, own) and _determines(own, others):
            return True
    return False


def _empty_for(
    values: Array, levels: Levels, dataset: Dataset, sample: Array, training: Array
) -> list[int]:
    """The classes whose rows, and no others, have no value."""
    labels, classes = dataset.labels, len(dataset.schema.classes)
    for rows in (sample, training):
        empty = ~_filled(values[rows], levels is not None)
        lacking, having = (np.flatnonzero(np.bincount(labels[rows][s])) for s in (empty, ~empty))
        if np.isin(lacking, having).any() or not (len(lacking) or len(having) < classes):
            return []
    enough = len(empty) >= ENOUGH_ROWS and min(empty.sum(), (~empty).sum()) >= 5
    return lacking.tolist() if enough else []


def _separates_classes(values: Array, labels: Array, is_category: bool) -> bool:
    if not is_category:
        filled = ~np.isnan(values)
        if 2 * filled.sum() < len(filled):
            return False
        order = np.argsort(values[filled])
        values, labels = values[filled][order], labels[filled][order]
        if not 1 < np.count_nonzero(np.diff(labels)) + 1 == len(np.unique(labels)):
            return False
    return _determines(values, labels)


def _separates_ranges(values: Array, targets: Array, is_category: bool) -> bool:
    filled = _filled(values, is_category)
    values, targets = values[filled], targets[filled]
    is_coarse = 1 < len(np.unique(values)) <= len(values) / 4
    return is_coarse and 2 * len(values) >= len(filled) and numeric_leaks.apart(values, targets)


def _text_reason(name: str, codes: Array, levels: list[str]) -> str | None:
    filled, distinct = np.count_nonzero(codes), len(levels) - 1
    some = levels[1 :: 1 + distinct // SAMPLE_SIZE]
    wordy = bool(some) and np.mean([len(level.split()) for level in some]) >= 4
    if wordy and distinct >= max(10, filled / 3):
        return "names or free text: to learn from its words, its contract needs `type: text`"
    if filled >= ENOUGH_ROWS and distinct >= 0.8 * filled:
        if (measures := mostly_measures(levels)) and not ID_NAME.search(name):
            if is_numeral(measures):
                return f"codes such as {measures!r}: if not, its contract needs `type: number`"
            return f"text such as {measures!r}: write bare numbers to use it"
        return "an id: nearly every row has its own value"
    if ID_NAME.search(name) and distinct >= max(ENOUGH_ROWS, 0.3 * filled):
        return "an id; if rows that share it belong together, make it `data.group`"
    return None


def mostly_measures(levels: list[str]) -> str | None:
    """An example, if a category column seems to hold numbers with a unit."""
    some = levels[1 :: 1 + len(levels) // SAMPLE_SIZE]
    measures = [level for level in some if re.fullmatch(r"-?[\d.,]+ ?[^\d\s]{0,6}", level)]
    return measures[0] if len(measures) > max(ENOUGH_ROWS, len(some) / 2) else None


def _is_counter(name: str, values: Array, sampled: Array, dataset: Dataset) -> bool:
    if len(np.unique(sampled)) < max(ENOUGH_ROWS / 2, len(sampled) / 50):
        return False
    filled = ~np.isnan(values)  # An id with a few missing values is still an id.
    if filled.mean() < 0.9:
        return False
    values, files = values[filled], dataset.file_index[filled]
    distinct, steps = np.unique(values), np.diff(values)
    if not np.isfinite(distinct).all():
        return False
    share = len(distinct) / len(values)
    if ID_NAME.search(name) and share >= 0.3:
        return True
    within_file = steps[np.diff(files) == 0]
    if share >= 0.1 and len(distinct) > 31 and np.mean(within_file == 1) >= 0.9:
        return True  # It starts again in each file or batch.
    spacings = np.diff(distinct)
    evenly_spaced = np.mean(spacings == spacings.min()) >= 0.6
    return bool((share >= 0.9 and evenly_spaced) or (steps > 0).all() or (steps < 0).all())
