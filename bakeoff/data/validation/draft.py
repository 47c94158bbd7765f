"""A first contract, written from the data."""

import json
import math
import re

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.inference.runtime import Array, magnitudes

INTRODUCTION = (
    "# What the data must look like. `dvc repro` stops on data that does not. Edit freely."
)
KEYS = """\
# range: the least and greatest value allowed. typical: the 1%, median and 99% size of values
# other than zero; a file far from these has changed its unit. gaps: none, some (default) or any."""
EXPECTATIONS = """\
# Any Great Expectations expectation, such as
#   - {type: expect_table_row_count_to_be_between, min_value: 100}
expectations:
"""


def draft_contract(dataset: Dataset) -> str:
    """The text of a contract.yaml that this data meets, with room for ordinary new batches."""
    schema = dataset.schema
    lines = [INTRODUCTION, f"classes: [{', '.join(map(_quoted, schema.classes))}]"]
    if schema.image:
        brightest = int(dataset.rows.numbers.max())
        white = 255 if schema.image_files or brightest > 127 else brightest + brightest // 4
        lines.append(f"pixels: {{shape: {schema.image}, range: [0, {white}]}}")
    else:
        entries = _entries(dataset)
        lines += [KEYS, "columns:"]
        lines += [f"  {_quoted(name)}: {{{entries[name]}}}" for name in schema.columns]
    return "\n".join([*lines, EXPECTATIONS])


def _entries(dataset: Dataset) -> dict[str, str]:
    schema, rows = dataset.schema, dataset.rows
    starts = np.flatnonzero(np.diff(dataset.file_index, prepend=-1))
    entries, numeric = {}, len(schema.named("number", "date"))
    for index, name in enumerate(schema.named("number", "date", "category")):
        entries[name] = f"type: {schema.columns[name]}"
        if index < numeric:
            gaps = np.isnan(values := np.ascontiguousarray(rows.numbers[:, index]))
        else:
            gaps = rows.codes[:, index - numeric] == 0
        if schema.columns[name] == "number":
            entries[name] += _plausible(values[np.isfinite(values)])
        if name in schema.date_formats:
            entries[name] += f", format: {_quoted(schema.date_formats[name])}"
        if gaps.mean() > 0.5 or np.logical_and.reduceat(gaps, starts).any():
            entries[name] += ", gaps: any"
    return entries


def _plausible(values: Array) -> str:
    if not (len(values) and (least := float(values.min())) < (greatest := float(values.max()))):
        return ""  # One value says nothing of the others.
    sizes = magnitudes(values)
    # Long tails and rare values leave more room: their next extreme may be far from the last.
    stretch = 10 if sizes[4] > 10 * sizes[2] or np.count_nonzero(values) < 50 else 2
    room = stretch * max(greatest - least, sizes[2] / 2)
    low = least / 5 if least >= greatest / 5 > 0 else least - room
    typical = ", ".join(_short(size) for size in sizes[1:4])
    ends = f"{_short(_rounded_up(-low) * -1)}, {_short(_rounded_up(greatest + room))}"
    return f", range: [{ends}], typical: [{typical}]"


def _rounded_up(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(abs(value) or 1)) - 1)
    return math.ceil(value / step) * step


def _short(value: float) -> str:
    return f"{float(f'{value:.3g}') + 0:.10g}"


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z][\w.-]*|0|[1-9][0-9]{0,8}", text, re.ASCII)
    if plain and text.lower() not in ("null", "true", "false"):
        return text
    return "".join(
        letter if letter.isprintable() else f"\\U{ord(letter):08x}"
        for letter in json.dumps(text, ensure_ascii=False)
    )
