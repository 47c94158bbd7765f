"""The validated data set: typed arrays on disk, memory-mapped by every later stage."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import read_json, write_json
from bakeoff.inference.runtime import Array, Rows, Schema

ROW_ARRAYS = ("labels", "identities", "supplied_test", "file_index", "file_row", "groups", "times")


@dataclass(frozen=True)
class Dataset:
    """All rows, in file order: those of `data.train`, then those of `data.test`."""

    schema: Schema
    rows: Rows
    files: list[str]  # Relative to `data.folder`.
    digest: str  # Of the rows' contents and labels, whatever their order and file format.
    labels: Array  # Positions in `schema.classes`.
    identities: Array  # uint64; see `runtime.identities`.
    supplied_test: Array  # Whether the row came from `data.test`.
    file_index: Array
    file_row: Array  # The row's number in its file, as its user would count; 0 for an image file.
    groups: Array | None = None  # uint64 hashes of the `data.group` column.
    times: Array | None = None  # float64 values of the `data.time` column.

    def groups_of(self, rows: Array) -> Array | None:
        return None if self.groups is None else self.groups[rows]


def save_dataset(dataset: Dataset, folder: Path = layout.VALIDATED) -> None:
    description = {
        "schema": asdict(dataset.schema),
        "levels": dataset.rows.levels,
        "files": dataset.files,
        "digest": dataset.digest,
    }
    write_json(folder / "dataset.json", description, compact=True)
    arrays = {name: getattr(dataset, name) for name in ROW_ARRAYS}
    arrays |= {"numbers": dataset.rows.numbers, "codes": dataset.rows.codes}
    for name, array in arrays.items():
        if array is not None:
            np.save(folder / f"{name}.npy", np.ascontiguousarray(array))


def load_dataset(folder: Path = layout.VALIDATED) -> Dataset:
    description = read_json(folder / "dataset.json")
    arrays = {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
    rows = Rows(arrays.pop("numbers"), arrays.pop("codes"), description["levels"])
    schema = Schema(**description["schema"])
    return Dataset(schema, rows, description["files"], description["digest"], **arrays)
