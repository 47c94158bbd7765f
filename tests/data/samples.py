"""Small data files, and validating them in-process."""

import gzip
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from bakeoff.data.dataset import load_dataset
from bakeoff.data.reading.batch import options_for
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import typed_rows
from bakeoff.data.reading.source import find_source
from bakeoff.data.validation.contract import load_contract
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.data.validation.validate import validate_data
from bakeoff.params import parse_params


def params_for(train="*.csv", target="kind", **data):
    data = {"folder": "raw", "train": train, "target": target, **data}
    return parse_params({"name": "test", "data": data, "variants": {"a": {"model": "mlp"}}})


def inspected(*arguments, **data):
    return inspect_data(params_for(*arguments, **data).data)


def validated(*arguments, **data):
    validate_data(params_for(*arguments, **data).data)
    return load_dataset()


def column_of(cells, name="a.csv", contract="", **options):
    """The data set whose column `x` has these cells, and that column's values."""
    count = len(cells)
    table = pd.DataFrame({"x": cells, "row": np.arange(count), "kind": np.arange(count) % 2})
    write(table, name, **options)
    Path("contract.yaml").write_text(contract and f"columns: {{x: {{{contract}}}}}")
    dataset = inspect_data(params_for(name, keep=["x", "row"]).data, load_contract()).dataset
    return dataset, values_of(dataset.schema, dataset.rows)


def values_of(schema, rows, name="x"):
    if name in schema.coded:
        at = schema.coded.index(name)
        return [rows.levels[at][code] for code in rows.codes[:, at]]
    return rows.numbers[:, schema.numeric.index(name)].tolist()


def read_for(schema, content, name="new.txt", **options):
    """The values of `x` in a later file."""
    source = find_source(write(content, name))
    batches = read_batches(source, replace(options_for(schema), **options))
    only = replace(schema, columns={"x": schema.columns["x"]})
    return [value for batch in batches for value in values_of(only, typed_rows(batch, only))]


def write(content, name="rows.csv", **options):
    """Write a DataFrame, text or bytes to raw/NAME."""
    path = Path("raw", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        method = {".xlsx": "to_excel", ".parquet": "to_parquet"}.get(path.suffix, "to_csv")
        getattr(content, method)(path, **{"index": False} | options)
    return path


def with_cell(table, row, column, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


def digits(count=100, side=4, classes=3):
    pixels = np.random.default_rng(0).integers(256, size=(count, side, side), dtype=np.uint8)
    return pixels, (np.arange(count) % classes).astype(np.uint8)


def pixel_table(pixels, labels):
    table = pd.DataFrame(pixels.reshape(len(pixels), -1)).add_prefix("pixel")
    table.insert(0, "label", labels)
    return table


def write_idx(pixels, labels, stem="train"):
    for array, name in ((labels, "labels-idx1"), (pixels, "images-idx3")):
        header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
        path = write(gzip.compress(header + array.tobytes()), f"{stem}-{name}-ubyte.gz")
    return path


def write_pictures(pixels, labels, folder="pictures"):
    for number, (picture, label) in enumerate(zip(pixels, labels, strict=True)):
        Image.fromarray(picture).save(write(b"", f"{folder}/{label}/{number}.png"))
