"""Raw rows in, class probabilities out.

A copy of this file is stored with every model and loaded by path, so that no upgrade changes a
stored model's answers. That is why it is one file, and imports nothing from bakeoff. Training
parses, fingerprints and encodes rows through these same functions.
"""

import base64
import hashlib
import io
import json
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT = 1
GAPS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "?"})
CELLS_A_BATCH = 1 << 20

Array = NDArray[Any]
State = dict[str, Any]
Locate = Callable[[int], str]
Warn = Callable[[str], None]


class InputError(ValueError):
    """Rows that the model cannot answer."""

    is_user_mistake = True


@dataclass(frozen=True)
class Schema:
    """What a model reads. Without `columns`, its rows are images that came with no table."""

    classes: list[str]
    target: str | None
    columns: dict[str, str]  # In file order; each is a "number", "date" or "category".
    date_formats: dict[str, str]  # For dates that are not written in ISO 8601.
    image: list[int] | None = None
    image_files: bool = False
    headerless: bool = False  # Columns are then named by position: "0", "1", ...
    group: str | None = None
    repeats: bool = False  # Equal rows are this table's nature, not copies.
    width: int = 0  # Of a headerless file: its columns in all, with the label and the ignored.

    def named(self, *kinds: str) -> list[str]:
        """The columns of the first kind, then those of the next."""
        return [name for kind in kinds for name, its in self.columns.items() if its == kind]


@dataclass(frozen=True)
class Rows:
    """Typed rows, not yet scaled."""

    numbers: Array  # float32 numbers, then dates as days since 1970, NaN for gaps; or uint8 pixels.
    codes: Array  # int32; for each category column, a position in its `levels`.
    levels: list[list[str]]  # A gap is the level "".

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Array | slice) -> "Rows":
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])

    def batches(self) -> list[slice]:
        size = max(1, CELLS_A_BATCH // max(1, self.numbers.shape[1] + self.codes.shape[1]))
        return [slice(start, start + size) for start in range(0, len(self), size)]


# Parsing: from what users have to typed rows.


def row_number(row: int) -> str:
    return f"row {row + 1}"


def as_text(value: object) -> str:
    """One spelling for a cell, whether it came as text, an integer or a float."""
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if ".0" in text else text


def loose(text: str) -> str:
    """A key that ignores letter case, spacing and leading zeros."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def parse_categories(column: Any) -> tuple[Array, list[str]]:
    codes, values = column.factorize()
    gaps = GAPS - {"none"}  # Among categories, "none" is an answer.
    texts = [
        "" if (text := as_text(value)).casefold() in gaps else text for value in values.tolist()
    ]
    levels = sorted({"", *texts})
    position = {level: index for index, level in enumerate(levels)}
    return np.array([position[text] for text in (*texts, "")], np.int32)[codes], levels


def parse_numbers(column: Any, locate: Locate = row_number) -> Array:
    import pandas as pd

    if column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    return _parse_texts(
        column, "a number", locate, lambda texts: pd.to_numeric(texts, errors="coerce")
    )


def parse_dates(column: Any, form: str | None = None, locate: Locate = row_number) -> Array:
    import pandas as pd

    def days(values: Any) -> Any:
        dates = pd.to_datetime(values, format=form or "ISO8601", errors="coerce", utc=True)
        if form:
            dates = dates.fillna(
                pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
            )
        return (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds() / 86400

    if column.dtype.kind == "M":
        return np.asarray(days(column), np.float64)
    return _parse_texts(column, f"a date written as {form or 'YYYY-MM-DD'}", locate, days)


def _parse_texts(column: Any, expected: str, locate: Locate, convert: Callable[..., Any]) -> Array:
    texts = column.astype("str").fillna("").str.strip()
    gaps = texts.str.lower().isin(GAPS).to_numpy()
    values: Array = convert(texts.mask(gaps)).to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(np.isnan(values) & ~gaps)[:1]:
        raise InputError(
            f"{locate(row)}, column {column.name!r}: expected {expected}, "
            f"found {texts.iloc[row]!r}. Correct the cell, or leave it empty."
        )
    return values


def parse_table(schema: Schema, table: Any, locate: Locate = row_number) -> Rows:
    """Type a DataFrame's columns, found by name. Pixels come out as float32, still unchecked."""
    table = _select(table, list(schema.columns))
    names = schema.named("number", "date")
    with np.errstate(over="ignore"):
        if len(names) == table.shape[1] and not schema.named("date") and _all_numeric(table):
            numbers = table.to_numpy(np.float32, na_value=np.nan)
        else:
            numbers = np.empty((len(table), len(names)), np.float32)
            for index, name in enumerate(names):
                numbers[:, index] = (
                    parse_numbers(table[name], locate)
                    if schema.columns[name] == "number"
                    else parse_dates(table[name], schema.date_formats.get(name), locate)
                )
    parsed = [parse_categories(table[name]) for name in schema.named("category")]
    codes = np.array([codes for codes, _ in parsed], np.int32).reshape(len(parsed), len(table))
    return Rows(numbers, codes.T, [levels for _, levels in parsed])


def _all_numeric(table: Any) -> bool:
    return all(dtype.kind in "biuf" for dtype in set(table.dtypes))


def _select(table: Any, names: list[str]) -> Any:
    given = [str(name) for name in table.columns.tolist()]
    if given == names:
        return table.set_axis(names, axis=1)
    exact: dict[str, list[int]] = {}
    similar: dict[str, list[int]] = {}
    wanted = set(names)
    for position, name in enumerate(given):
        exact.setdefault(name, []).append(position)
        if name not in wanted:
            similar.setdefault(loose(name), []).append(position)
    found = {name: exact.get(name) or similar.get(loose(name), []) for name in names}
    if missing := [name for name, positions in found.items() if not positions]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise InputError(
            f"Missing column {', '.join(map(repr, missing[:5]))}{more}, which the model needs."
        )
    if twice := [name for name, positions in found.items() if len(positions) > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename or remove one.")
    return table.iloc[:, [positions[0] for positions in found.values()]].set_axis(names, axis=1)


def parse_picture(picture: Any, shape: Sequence[int]) -> Array:
    """A Pillow image as uint8 pixels: upright, opaque, of this height, width and channels."""
    from PIL import Image, ImageOps

    height, width, channels = shape
    picture.draft(None, (4 * max(height, width),) * 2)  # Large JPEGs decode several times faster.
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):
        picture = Image.fromarray((np.asarray(picture) / 257).round().astype(np.uint8))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        grey, alpha = np.asarray(picture.convert("LA"), np.float32).transpose(2, 0, 1)
        dark_ink = (grey * alpha).sum() < 128 * alpha.sum()
        paper = Image.new("RGBA", picture.size, "white" if dark_ink else "black")
        picture = Image.alpha_composite(paper, picture)
    picture = picture.convert("L" if channels == 1 else "RGB")
    picture = picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
    return np.asarray(picture).reshape(height, width, channels)


def pixel_rows(pixels: Array) -> Rows:
    flat = pixels.reshape(len(pixels), int(np.prod(pixels.shape[1:])))
    return Rows(flat, np.empty((len(pixels), 0), np.int32), [])


def borders(pixels: Array, shape: Sequence[int]) -> Array:
    """The outermost pixels of each image, a row an image."""
    frame = np.ones(shape, bool)
    frame[1:-1, 1:-1] = False
    return pixels.reshape(len(pixels), frame.size)[:, frame.ravel()]


# Fingerprints: which rows a model has seen.


def hash_texts(texts: Sequence[str]) -> Array:
    return _hash_each([text.encode() for text in texts])


def _hash_each(items: Any) -> Array:
    digests = b"".join([hashlib.blake2b(item, digest_size=8).digest() for item in items])
    return np.frombuffer(digests, "<u8")


def fingerprints(schema: Schema, rows: Rows) -> Array:
    """A uint64 for each row's feature values, whatever the order of rows and columns."""
    level_hashes = [hash_texts([loose(level) for level in levels]) for levels in rows.levels]
    by_name = np.argsort([loose(name) for name in schema.named("number", "date")])
    categories_by_name = np.argsort([loose(name) for name in schema.named("category")])
    hashes = [np.empty(0, np.uint64)]
    for batch in map(rows.take, rows.batches()):
        if schema.image:
            parts = [batch.numbers.astype(np.uint8, copy=False)]
        else:
            numbers = batch.numbers[:, by_name] + np.float32(0)  # Adding zero makes -0.0 plain 0.0.
            parts = [np.where(np.isnan(numbers), np.float32("nan"), numbers)]
            parts += [level_hashes[i][batch.codes[:, [i]]] for i in categories_by_name]
        raw = np.hstack([np.ascontiguousarray(part).view(np.uint8) for part in parts])
        hashes.append(_hash_each(raw))
    return np.concatenate(hashes)


def identities(schema: Schema, prints: Array, labels: Array) -> Array:
    """What makes two rows the same row. `labels` holds `hash_texts` of each row's class.

    Where repeats are the table's nature, equal rows are told apart by their occurrence number,
    counted over the whole data set. It is counted within a class, so file order cannot matter.
    """
    if not schema.repeats:
        return prints
    kinds = _hash_each(np.stack([prints, labels], axis=1))
    order = np.argsort(kinds, kind="stable")
    occurrence = np.empty(len(kinds), np.uint64)
    occurrence[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
    return _hash_each(np.stack([kinds, occurrence], axis=1))


# Encoding: from typed rows to a network's input.


def with_date_parts(schema: Schema, numbers: Array) -> Array:
    """Add the weekday, the day of the year and the time of day of each date."""
    days = numbers[:, len(schema.named("number")) :]
    if not days.shape[1]:
        return numbers
    return np.hstack([numbers, (np.floor(days) + 3) % 7, np.floor(days) % 365.2425, days % 1])


def slots(state: State, rows: Rows) -> Array:
    """Each category's place in its vocabulary, counted from 1; 0 if it is not there."""
    placed = np.empty(rows.codes.shape, np.int32)
    for index, vocabulary in enumerate(state["vocabularies"]):
        exact = {level: slot for slot, level in enumerate(vocabulary, 1)}
        table = np.array([exact.get(level, 0) for level in rows.levels[index]], np.int32)
        placed[:, index] = table[rows.codes[:, index]]
        if len(unknown := np.unique(rows.codes[placed[:, index] == 0, index])):
            similar: dict[str, int] = {}
            for level, slot in exact.items():
                similar[loose(level)] = 0 if loose(level) in similar else slot
            similar.setdefault("", similar.get("none", 0))  # pandas reads "None" as a gap.
            table[unknown] = [similar.get(loose(rows.levels[index][code]), 0) for code in unknown]
            placed[:, index] = table[rows.codes[:, index]]
    return placed


def encode(schema: Schema, state: State, rows: Rows, form: str) -> Array:
    """The input named `form`: "pixels", "trees", or the name of a scaling.

    A table becomes its numbers, then a flag for each column that had gaps, then its slots.
    "pixels" are scaled inside the network, so that training can keep them as bytes.
    """
    if form == "per_image":
        centred = rows.numbers - rows.numbers.mean(axis=1, keepdims=True, dtype=np.float32)
        return np.asarray(centred / np.maximum(centred.std(axis=1, keepdims=True), 0.01))
    if schema.image:
        return rows.numbers
    numbers = with_date_parts(schema, rows.numbers)
    if form == "trees":
        return np.hstack([numbers, slots(state, rows)], dtype=np.float32)
    gaps = np.isnan(numbers)
    numbers = np.where(gaps, np.array(state["fill"]), numbers)
    if form != "none":
        centre, factor = (np.array(state["scalings"][form][key]) for key in ("centre", "factor"))
        numbers = (numbers - centre) * factor
        numbers = numbers / np.hypot(1, numbers / 3) if form == "robust" else numbers.clip(-20, 20)
    return np.hstack([numbers, gaps[:, state["flagged"]], slots(state, rows)], dtype=np.float32)


# The contract: input that would be answered wrongly, in silence.


def magnitudes(values: Array) -> list[float]:
    """The least, 1%, median, 99% and greatest size of the values that are not zero."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)]).astype(np.float64)
    return np.quantile(sizes, [0, 0.01, 0.5, 0.99, 1]).tolist() if len(sizes) else []


def change_of_unit(expected: Sequence[float], values: Array) -> str | None:
    """Say how the values' typical size is beyond what `magnitudes` found before, if it is."""
    sizes = np.sort(np.abs(values[np.isfinite(values) & (values != 0)]))
    if not (len(expected) and len(sizes)):
        return None
    typical = float(sizes[len(sizes) // 2])
    least, low, median, high, greatest = expected
    if len(sizes) >= 20:
        plausible = max(low / 5, min(low, median / 300)) <= typical
        plausible &= typical <= min(high * 5, max(high, median * 300))
    else:  # A few values may all come from a tail, and any one may happen to be near zero.
        plausible = typical <= greatest * 10 and (typical >= least / 10 or least < median / 10)
    return None if plausible else f"its values are typically {typical:.4g}, not {median:.4g}"


def _pixel_faults(schema: Schema, state: State, pixels: Array, locate: Locate) -> list[str]:
    white, brightest = state["white"], pixels.max(initial=0)
    if pixels.min(initial=0) < 0 or brightest > min(255, 2 * white):
        row, column = np.argwhere((pixels < 0) | (pixels > min(255, 2 * white)))[0]
        return [
            f"{locate(row)}, {_column_name(schema, column)}: expected a pixel from 0 to {white}, "
            f"found {pixels[row, column]:g}."
        ]
    if 0 < brightest <= 1 < white or (len(pixels) >= 20 and brightest <= white / 8):
        return [f"These pixels run from 0 to {brightest:g}, but the model's run from 0 to {white}."]
    return []


def _column_name(schema: Schema, index: int) -> str:
    names = schema.named("number", "date")
    return f"column {names[index]!r}" if names else f"pixel {index}"


class Model:
    """A stored model. `predict` and `predict_proba` take a DataFrame, an array or images."""

    def __init__(self, folder: str | Path, threads: int = 0) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.folder = Path(folder)
        stored = json.loads((self.folder / "model.json").read_bytes())
        self.schema = Schema(**stored["schema"])
        self.classes = self.schema.classes
        self.state: State = stored["state"]
        self.threshold: float | None = stored["threshold"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(self.folder / "model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def predict_proba(self, data: Any, *, force: bool = False) -> Array:
        """A row for each row and a column for each of `classes`. `force` waives the contract."""
        rows = self.parse(data)
        self.check(rows, force=force)
        return self.score(rows)

    def predict(self, data: Any, *, force: bool = False) -> Array:
        """Each row's class, as it was written in the training data."""
        choices = self.decide(self.predict_proba(data, force=force))
        return np.array(self.classes, dtype=object)[choices]

    def parse(self, data: Any, locate: Locate = row_number, warn: Warn = warnings.warn) -> Rows:
        """Type a DataFrame, an array, or Pillow images or image files' bytes (base64 too)."""
        if hasattr(data, "to_frame"):  # A Series: one row of a DataFrame, or a column of images.
            data = data.tolist() if data.index.dtype.kind == "i" else data.to_frame().T
        if hasattr(data, "columns"):
            self._refuse_shifted_columns(data)
        if self.schema.image:
            return self._parse_images(data, self.schema.image, locate, warn)
        if not hasattr(data, "columns"):
            import pandas as pd

            if isinstance(data, dict):
                data = pd.DataFrame(data) if np.ndim(next(iter(data.values()), 0)) else [data]
            elif len(data) and not isinstance(data[0], dict) and np.ndim(data[0]) == 0:
                data = [data]
            data = pd.DataFrame(data)
            self._refuse_shifted_columns(data)
        names = list(self.schema.columns)
        if list(data.columns) == list(range(data.shape[1])):  # No names were given.
            if data.shape[1] == len(names):
                data = data.set_axis(names, axis=1)
            elif not self.schema.headerless:
                raise InputError(
                    f"Expected {len(names)} values a row, starting with {names[0]!r}; "
                    f"received {data.shape[1]}."
                )
        return parse_table(self.schema, data, locate)

    def _refuse_shifted_columns(self, table: Any) -> None:
        """With no names to go by, one column more or less would move every other in silence."""
        schema, count = self.schema, table.shape[1]
        fitting = {len(schema.columns), schema.width, 1 if schema.image else 0}
        fitting |= {schema.width - 1} if schema.target == str(schema.width - 1) else set()
        by_position = [str(name) for name in table.columns] == [str(at) for at in range(count)]
        if schema.width and by_position and count not in fitting:
            raise InputError(
                f"Expected the model's {len(schema.columns)} columns, or all {schema.width} of its "
                f"training file; received {count}, with no names to tell which they are."
            )

    def _parse_images(self, data: Any, shape: list[int], locate: Locate, warn: Warn) -> Rows:
        size = int(np.prod(shape))
        if hasattr(data, "columns"):
            if data.shape[1] == 1 < size:
                data = data.iloc[:, 0].tolist()
            elif self.schema.columns and list(data.columns) != list(range(size)):
                return parse_table(self.schema, data, locate)
            else:
                names = [str(name) for name in data.columns]
                given = replace(self.schema, columns=dict.fromkeys(names, "number"))
                data = parse_table(given, data, locate).numbers
        if isinstance(data, bytes) or hasattr(data, "getpixel"):
            data = [data]
        if len(data) and (isinstance(data[0], bytes | str) or hasattr(data[0], "getpixel")):
            pictures = [_decode(item, shape, locate(row)) for row, item in enumerate(data)]
            return self.from_pictures(np.stack(pictures), warn)
        pixels = np.asarray(data)
        forms = [(size,), tuple(shape), tuple(shape[:2]) if shape[2] == 1 else None]
        if pixels.shape[1:] not in forms and pixels.shape in forms:
            pixels = pixels[None]
        if pixels.shape[1:] not in forms:
            raise InputError(
                f"Expected images of shape {tuple(shape)}, or rows of {size} pixels; "
                f"received an array of shape {pixels.shape}."
            )
        return pixel_rows(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))

    def from_pictures(self, pixels: Array, warn: Warn = warnings.warn) -> Rows:
        """Bring a stack of `parse_picture` results to the polarity and range of training."""
        flat = pixel_rows(pixels).numbers.astype(np.float32)
        if self.state["black_background"]:
            edge = borders(flat, pixels.shape[1:])
            paper = np.median(edge, axis=1, keepdims=True)
            on_white = (paper[:, 0] > 160) & ((np.abs(edge - paper) < 40).mean(axis=1) > 0.8)
            if on_white.any():
                flat[on_white] = (255 * (1 - flat[on_white] / paper[on_white])).clip(0)
                warn("Images that are dark on white were inverted: the model learned on black.")
        return pixel_rows((flat * (self.state["white"] / 255)).round().astype(np.uint8))

    def check(
        self,
        rows: Rows,
        locate: Locate = row_number,
        warn: Warn = warnings.warn,
        *,
        force: bool = False,
    ) -> None:
        """Hold rows to what training saw: refuse a change of unit, and warn of lesser things."""
        if rows.numbers.dtype.kind == "f":
            bad = ~np.isfinite(rows.numbers) if self.schema.image else np.isinf(rows.numbers)
            if bad.any():
                row, column = np.argwhere(bad)[0]
                raise InputError(
                    f"{locate(row)}, {_column_name(self.schema, column)}: expected a finite "
                    f"number, found {rows.numbers[row, column]}."
                )
        if self.schema.image:
            faults = _pixel_faults(self.schema, self.state, rows.numbers, locate)
        else:
            faults = self._table_faults(rows, warn)
        if faults and not force:
            way_out = "If this is intended, pass --force (force=True in Python or MLflow)."
            raise InputError("\n".join([*faults[:10], way_out]))
        for fault in faults:
            warn(fault)

    def _table_faults(self, rows: Rows, warn: Warn) -> list[str]:
        faults = [
            f"Column {name!r} seems to have changed its unit: {change}."
            for index, name in enumerate(self.schema.named("number"))
            if (change := change_of_unit(self.state["magnitudes"][index], rows.numbers[:, index]))
        ]
        gaps = np.hstack([np.isnan(rows.numbers), rows.codes == 0]).sum(axis=0)
        names = self.schema.named("number", "date", "category")
        for name, count, usual in zip(names, gaps, self.state["gap_shares"], strict=True):
            if count == len(rows) and max(usual, 0.25) ** count < 1e-3:
                faults.append(f"Column {name!r} is wholly empty.")
            elif count:
                warn(f"Column {name!r} has empty cells, which are treated as in training.")
        unseen = (slots(self.state, rows) == 0) & (rows.codes != 0)
        for index in np.flatnonzero(unseen.any(axis=0)):
            name = self.schema.named("category")[index]
            warn(f"Column {name!r} has categories that training saw rarely or never.")
        return faults

    def score(self, rows: Rows) -> Array:
        """The probabilities of typed rows."""
        forms = [given.name for given in self._session.get_inputs()]
        answers = [np.empty((0, len(self.classes)), np.float32)]
        for batch in map(rows.take, rows.batches()):
            inputs = {form: encode(self.schema, self.state, batch, form) for form in forms}
            # Small steps keep a convolution's activations in the processor's cache.
            step = max(1, (1 << 16) // batch.numbers.shape[1]) if self.schema.image else 4096
            for start in range(0, len(batch), step):
                feed = {
                    form: np.ascontiguousarray(values[start : start + step], np.float32)
                    for form, values in inputs.items()
                }
                answers.append(self._session.run(None, feed)[0])
        return np.concatenate(answers)

    def decide(self, probabilities: Array) -> Array:
        return decide(probabilities, self.threshold)

    def has_seen(self, rows: Rows, labels: Array, groups: Array) -> Array:
        """Whether each row, or its group, helped to make this model. See `identities`."""
        own = identities(self.schema, fingerprints(self.schema, rows), labels)
        return _among(own, self._seen["rows"]) | _among(groups, self._seen["groups"])

    @cached_property
    def _seen(self) -> dict[str, Array]:
        with np.load(self.folder / "seen.npz") as seen:
            return dict(seen)


def _among(values: Array, ascending: Array) -> Array:
    """`np.isin` would sort the seen rows again for every batch."""
    return np.searchsorted(ascending, values, "right") > np.searchsorted(ascending, values)


def decide(probabilities: Array, threshold: float | None) -> Array:
    """The position of each row's class."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    return (probabilities[:, 1] >= threshold).astype(np.int64)


def _decode(item: Any, shape: list[int], place: str) -> Array:
    from PIL import Image

    try:
        if isinstance(item, str | bytes):
            raw = base64.b64decode(item) if isinstance(item, str) else item
            item = Image.open(io.BytesIO(raw), formats=["PNG", "JPEG"])
        return parse_picture(item, shape)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{place}: expected a PNG or JPEG, as bytes or base64: {error}") from None
