"""What a first look at the data can tell: its label, and whether its columns are pixels."""

import math
import re
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.reading.batch import Batch, find_name, options_of
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.inspection import SPLIT_NAMES
from bakeoff.data.validation.leaks import ID_NAME, LABEL_NAMES
from bakeoff.serving.cells import Array, distinct_texts, loose
from bakeoff.serving.numerals import are_numbers

PIXEL_NAME = re.compile(r"(pixel|px)[\W_]?\d+([\W_]\d+)*|\d+x\d+", re.IGNORECASE)
NAMELESS = re.compile(r"Unnamed: \d+")
NEARLY_EMPTY = 0.05  # The share of rows that have a value.
GLANCE = 2_000


def surveyed(data: DataParams, source: Source) -> tuple[DataParams, dict[str, str]]:
    """`data` with its target and image size filled in, and columns to leave out, with reasons."""
    if source.form != "table":
        if data.target is not None:
            raise UserError(f"--target names a column, but {data.train} holds images.")
        if source.labels and set(map(loose, source.labels)) <= SPLIT_NAMES:
            raise UserError(
                f"The folders {listed(sorted(set(source.labels)))} in {data.train} look like "
                "splits, not classes. Each needs a folder for each class. Give them as --data, "
                "--validation and --test."
            )
        return data, {}
    from bakeoff.data.reading.type_inference import sample

    first = sample(source, options_of(data, [str(data.target or "")]))
    names: list[str] = first.table.columns.tolist()

    def named(key: int | str) -> int | str:
        """A name, or in a file with no header a position. Validation explains a wrong one."""
        name = find_name(str(key), names)
        if (
            name is None
            and re.fullmatch(r"-?\d+", str(key))
            and -len(names) <= int(key) < len(names)
        ):
            name = names[int(key)]
        return key if name is None else int(name) if first.headerless else name

    target = guess_target(first, data.task == "regression") if data.target is None else data.target
    keys: dict[str, Any] = {"target": target, "id": data.id, "group": data.group, "time": data.time}
    keys = {key: named(own) for key, own in keys.items() if own is not None and own is not False}
    ignore = [named(key) for key in data.ignore]
    taken = set(map(str, [*keys.values(), *ignore]))
    features = [name for name in names if name not in taken]
    kept = {named(key) for key in data.keep}
    spilled = [name for name in _spilled_columns(first) if name in features and name not in kept]
    features = [name for name in features if name not in spilled]
    pixels = [name for name in features if PIXEL_NAME.fullmatch(name)]
    by_name = len(pixels) > len(features) / 2
    pixels = pixels if by_name else [name for name in features if not ID_NAME.search(name)]
    image = data.image or pixel_shape(first.table[pixels], by_name)
    others = sorted(set(features).difference(pixels)) if image else []
    reasons = dict.fromkeys(others, "not a pixel")
    reasons |= dict.fromkeys(spilled, "no name, and hardly any values")
    keys |= {"image": image, "ignore": [*ignore, *reasons]}
    return data.model_copy(update=keys), reasons


def _spilled_columns(first: Batch) -> list[str]:
    """What stray delimiters and notes in a sheet's margin leave. New rows will not have these."""
    return [
        name
        for name, column in first.table.items()
        if NAMELESS.fullmatch(name) and _filled_share(column) < NEARLY_EMPTY
    ]


def _filled_share(column: Any) -> float:
    codes, texts = distinct_texts(column)
    return float(np.isin(codes, texts.index).mean())


def guess_target(first: Batch, is_quantity: bool) -> str:
    table = first.table.drop(columns=_spilled_columns(first))
    table = table.loc[:, ~table.columns.duplicated(keep=False)]
    usual = [name for name in table.columns if loose(name) in LABEL_NAMES]
    if not usual and table.shape[1] == 2:
        from bakeoff.data.reading.free_text import is_free_text

        # Whatever the first rows show of the label: a file may be sorted by it.
        if len(others := [name for name in table if not is_free_text(table[name])]) == 1:
            return str(others[0])
    looked_at = table.iloc[:, [0, -1]] if first.headerless and table.shape[1] > 1 else table
    candidates = {
        name: column.nunique()
        for name, column in looked_at.items()
        if (_may_be_quantity if is_quantity else _may_be_classes)(column)
    }
    # A column named y is as often a coordinate, so it gives way to one that looks like a label.
    usual = [name for name in usual if loose(name) != "y" or name in candidates or not candidates]
    if len(chosen := usual or list(candidates)) == 1:
        return str(chosen[0])
    fewest_first = sorted(candidates, key=lambda name: (name not in usual, candidates[name]))
    lines = [f"  {name!r}: {candidates[name]} values" for name in fewest_first[:20]]
    position = " It has no header, so give a position, counted from 0." * first.headerless
    raise UserError(
        f"Which column of {first.files[0]} is the label? Name it with --target.{position}\n"
        + (
            "\n".join(["The candidates:", *lines])
            if lines
            else f"It has {listed(table.columns, 30)}."
        )
    )


def _may_be_classes(column: Any) -> bool:
    is_whole = column.dtype.kind != "f" or (column.dropna() % 1 == 0).all()
    return bool(2 <= column.nunique() <= max(2, min(200, len(column) / 5)) and is_whole)


def _may_be_quantity(column: Any) -> bool:
    texts = distinct_texts(column.iloc[:: 1 + len(column) // GLANCE])[1]
    is_numeric = len(texts) > 2 and are_numbers(texts).mean() > 0.5
    return bool(is_numeric and not ID_NAME.search(column.name))


def pixel_shape(table: Any, named_as_pixels: bool) -> list[int] | None:
    """The shape of square images, if these columns hold them row by row, channels last."""
    import pandas as pd

    count = table.shape[1]
    channels = 1 if math.isqrt(count) ** 2 == count else 3
    side = math.isqrt(count // channels)
    if side < (2 if named_as_pixels else 6) or side * side * channels != count:
        return None
    table = table.iloc[:: 1 + len(table) // GLANCE]
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(np.float32)
    # A few strays are allowed, so that validation names them rather than taking them for a table.
    if np.mean(values == values.round().clip(0, 255)) < 0.999:
        return None
    values = np.nan_to_num(values).clip(0, 255)
    below, far = (_likeness(values, step * channels) for step in (side, side // 2))
    channels_last = channels == 1 or below > _likeness(values, side)
    # In a picture, a pixel is more like the one below it than one half a row away.
    is_picture = below > max(0.25, far + 0.1) or (named_as_pixels and channels == 1)
    return [side, side, channels] if is_picture and channels_last else None


def _likeness(values: Array, step: int) -> float:
    """The correlation of columns that lie `step` apart."""
    centred = values - values.mean(axis=0)
    left, right = centred[:, :-step], centred[:, step:]
    return float((left * right).mean() / (left.std() * right.std() or 1))
