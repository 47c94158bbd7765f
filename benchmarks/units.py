"""What finding units costs, and what it finds in data that has no leak. Prints Markdown.

python -m benchmarks.units [PATH[=TARGET] ...]
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bakeoff.config.sections import DataParams
from bakeoff.data.identity import identified
from bakeoff.data.memory import remember
from bakeoff.data.near_copies import find_near_copies
from bakeoff.data.units import with_units
from bakeoff.data.validation.inspection import inspect_data
from benchmarks.timing import row
from benchmarks.wide import mixed_table


def inspected(path, target=None):
    return inspect_data(DataParams(folder=".", train=str(path), target=target), drafting=True)


def report(name, dataset, chosen=()):
    started = time.perf_counter()
    dataset = with_units(dataset, [find_near_copies(dataset)])
    found = time.perf_counter()
    remember(dataset, np.arange(len(dataset.labels)))
    seconds = found - started, time.perf_counter() - found
    merged = 1 - len(np.unique(dataset.units)) / len(np.unique(with_units(dataset).units))
    keys = ", ".join(f"{key}: {chosen[key].column}" for key in chosen)
    row(name, f"{len(dataset.labels):,}", f"{merged:.2%}", keys, *(f"{s:.1f}" for s in seconds))


def with_near_copies(dataset):
    """A fifth of the rows, five times each, with noise in the third decimal."""
    copies = dataset.take(np.arange(len(dataset.labels)) // 5)
    numbers = copies.rows.numbers
    numbers += np.random.default_rng(0).normal(0, 1e-3, numbers.shape)
    return identified(replace(copies, rows=replace(copies.rows, numbers=numbers)))


def main():
    row("data", "rows", "merged as near-copies", "keys chosen", "finding, s", "remembering, s")
    for given in sys.argv[1:]:
        path, _, target = given.partition("=")
        found = inspected(path, target or None)
        report(Path(path).name, found.dataset, found.chosen)
    for rows in () if sys.argv[1:] else (200_000, 2_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            mixed_table(Path(scratch, "rows.csv"), rows)
            dataset = inspected(Path(scratch, "rows.csv"), "label").dataset
        report("30 mixed columns", dataset)
        report("the same, as near-copies", with_near_copies(dataset))


if __name__ == "__main__":
    main()
