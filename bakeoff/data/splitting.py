"""Splitting a data set, so that no row, copy or group is on two sides. See docs/splits.md."""

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import write_json
from bakeoff.config.params import Params, SplitParams
from bakeoff.config.process import note
from bakeoff.data import split_checks as checks
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.holding import divide, make_folds
from bakeoff.data.split import Fold, Split, save_split
from bakeoff.data.units import seeded_order
from bakeoff.inference.runtime import Array


def split_data(params: Params) -> None:
    dataset = load_dataset()
    split, notes = make_split(dataset, params.split)
    save_split(split)
    parts = {"train": split.train, "validation": split.held_out, "test": split.test}
    counts = {name: checks.class_counts(dataset, rows).tolist() for name, rows in parts.items()}
    write_json(layout.SPLIT / "summary.json", {"counts": counts, "notes": notes})
    ranking = f"{len(split.folds)} folds" if len(split.folds) > 1 else f"{len(split.held_out):,}"
    note(f"Rows: {len(split.train):,} train, {ranking} validation, {len(split.test):,} test.")
    for sentence in notes:
        note(sentence)


def make_split(dataset: Dataset, wanted: SplitParams) -> tuple[Split, list[str]]:
    """The split, and what its user should know about it."""
    checks.refuse_missing_times(dataset)
    rows = seeded_order(dataset, wanted.seed)
    notes = checks.duplicate_notes(dataset)
    share = wanted.validation
    if (supplied := dataset.supplied_test[rows]).any():
        test = rows[supplied]
        rows, overlap = checks.without_test_overlap(dataset, rows[~supplied], test)
        checks.refuse_rare_classes(dataset, rows, fewest=2)
        notes += overlap
        available = len(rows) + len(test)
    else:
        checks.refuse_rare_classes(dataset, rows, fewest=3)
        available = len(rows)
        rows, test = divide(dataset, rows, wanted.test, f"test {wanted.seed}", spare=2)
        share /= 1 - wanted.test
    if wanted.folds > 1:
        split = Split(make_folds(dataset, rows, wanted.folds, f"folds {wanted.seed}"), rows, test)
    else:
        train, validation = divide(dataset, rows, share, f"validation {wanted.seed}")
        split = Split([Fold(train, validation)], train, test)
    checks.refuse_unusable(dataset, split)
    return split, notes + checks.coverage_notes(dataset, split, available)


def hold_out(dataset: Dataset, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    """The rows kept and a slice held for early stopping, each in the order given."""
    kept, held = divide(dataset, rows, share, f"early stopping {seed}")
    if not (len(kept) and len(held)):
        raise UserError(
            f"The {len(rows):,} training rows have too few groups or times to spare some for "
            "early stopping. Set `early_stopping: null` on the variant."
        )
    return kept, held
