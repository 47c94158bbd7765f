"""What each column is for, settled from params.yaml, the contract and the first rows."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import (
    Batch,
    Dialect,
    Options,
    find_name,
    number_columns,
    options_of,
    refuse_repeated_names,
    text_columns,
)
from bakeoff.data.reading.picture_paths import Finder, find_path_columns
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.candidates import FOLDER, is_id_name
from bakeoff.data.validation.contract import Contract, columns_named_by
from bakeoff.data.validation.learning import first_spellings
from bakeoff.serving.numerals import is_numeral
from bakeoff.serving.pictures import parse_picture
from bakeoff.serving.schema import Schema
from bakeoff.serving.spelling import PLAIN

if TYPE_CHECKING:
    from bakeoff.data.reading.type_inference import InferredTypes

MOST_UNUSED = 8
NO_PICTURES = "it names image files, and none of them was found beside the table"


@dataclass(frozen=True)
class Plan:
    schema: Schema  # Its classes are not yet known, and leaks are still among its columns.
    options: Options
    time: Schema | None = None  # Of the one column `data.time`.
    keep: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    checked: list[str] = field(default_factory=list)  # Columns of the user's own expectations.
    names: list[str] = field(default_factory=list)  # All columns of the first file.
    dialect: Dialect = field(default_factory=Dialect)  # The first file's.
    # Of the columns that are no features, but may be an id, a group or the time.
    unused: Schema = field(default_factory=lambda: Schema([], None, {}, {}))
    # Names in `data.keep` and `data.ignore` that only `data.features` can give, each with its key.
    unresolved: dict[str, str] = field(default_factory=dict)


def make_plan(data: DataParams, contract: Contract, source: Source, drafting: bool) -> Plan:
    image = data.image or (list(contract.pixels.shape) if contract.pixels else None)
    if image:
        refuse_beyond_limit("pixels in a model's input", image[0] * image[1], "data.image")
        if image[2] not in (1, 3):
            raise UserError(f"data.image: expected 1 or 3 channels, last; received {image}.")
    if data.features and (image or source.form != "table"):
        raise UserError(f"data.features derives a table's columns, but {data.train} holds images.")
    if source.form == "table":
        return _plan_table(data, contract, source, image, drafting)
    by_folder = data.group == FOLDER and source.form == "pictures"
    if by_folder and not source.subfolders:
        raise UserError(f"data.group is {FOLDER!r}, but no class in {data.train} has sub-folders.")
    for key in ("id", "time", "ignore", "keep", *["group"] * (not by_folder)):
        if _is_set(getattr(data, key)):
            hint = f" To group them by sub-folder, give it as {FOLDER!r}." * (key == "group")
            raise UserError(f"data.{key} names a column, but {data.train} holds images.{hint}")
    schema = Schema([], None, {}, {}, image, image_files=source.form == "pictures")
    schema = replace(
        schema, group=FOLDER if by_folder else None, task=data.task or "classification"
    )
    if schema.image_files:
        from bakeoff.data.reading.pictures import bits_used

        bits = (contract.pixels and contract.pixels.bits) or bits_used(source.files)
        schema = replace(schema, bits=bits)
    return Plan(
        schema, Options(image=image, parse_picture=partial(parse_picture, bits=schema.bits))
    )


def _plan_table(
    data: DataParams, contract: Contract, source: Source, image: list[int] | None, drafting: bool
) -> Plan:
    from bakeoff.data.reading.type_inference import infer_types, sample

    given: dict[str, str] = {name: column.type for name, column in contract.columns.items()}
    keys = (data.target, data.id, data.group, *data.ignore)
    as_written = [key for key in keys if isinstance(key, str)]
    as_written += [name for name, kind in given.items() if kind != "number"]
    spellings = {
        name: own for name, c in contract.columns.items() if (own := c.spelling()) != PLAIN
    }
    options = replace(options_of(data, as_written), spellings=spellings)
    first = sample(source, options)
    names = first.table.columns.tolist()
    if data.target is None:
        raise UserError(f"Set `data.target` to the label's column, one of {listed(names)}.")
    target = _resolve(first, "data.target", data.target)
    subject, group, time = (
        _resolve(first, f"data.{key}", getattr(data, key)) if _is_set(getattr(data, key)) else None
        for key in ("id", "group", "time")
    )
    unresolved = {
        name: f"data.{key}"
        for key in ("keep", "ignore")
        for name in getattr(data, key)
        if data.features and isinstance(name, str) and not (find_name(name, names) or name in given)
    }
    keep = [_resolve(first, "data.keep", key) for key in data.keep if key not in unresolved]
    ignored = {
        _resolve(first, "data.ignore", key)
        for key in data.ignore
        if not (key in unresolved or _gone(key, given, names))
    }
    if target in (subject, group, time):
        raise UserError(
            f"{target!r} is the target, so it cannot be `data.id`, `data.group` or `data.time`."
        )
    roles = {name for name in (target, subject, group, time) if name}
    unused = {*roles, *ignored, *map(str, data.ignore)}
    features, left_out = _features(names, {} if image else given, unused, keep)
    refuse_repeated_names(first.files[0], {*features, *roles}, names)

    dated = [
        name
        for name, own in spellings.items()
        if own.format and given[name] in ("number", "category")
    ]
    kinds = given | dict.fromkeys(dated, "date")
    if image and len(features) == math.prod(image):
        kinds |= dict.fromkeys(features, "number")
    within = None if drafting else Path(data.folder)
    paths = find_path_columns(first.table, {*features} - {*kinds}, Finder(first.files[0], within))
    kinds |= dict.fromkeys(paths, "image")
    left_out |= {name: NO_PICTURES for name, are_there in paths.items() if not are_there}
    found = infer_types(source, options, [name for name in (*features, time) if name], first, kinds)
    for name, doubt in found.doubts.items():
        if not drafting or name == time:
            raise UserError(doubt)
    left_out = _unusable(features, found) | left_out
    columns = {name: found.columns[name] for name in features if name not in left_out}
    spellings = (
        {} if image else first_spellings(first, columns, spellings | found.spellings, contract)
    )
    if data.task == "regression":
        pinned = {target: contract.target.spelling()}
        spellings |= first_spellings(first, {target: "number"}, pinned, contract.of_target(target))
    ranges = {name: contract.columns[name].range for name in columns if given.get(name) == "number"}
    schema = Schema([], target, columns, spellings, image, False, first.headerless, group)
    schema = replace(
        schema,
        width=len(names) if first.headerless else 0,
        ranges={name: ends for name, ends in ranges.items() if ends != (None, None)},
        delimiter=first.dialect.delimiter,
        id=subject,
        task=data.task or "classification",
    )

    times = None if time is None else _time_schema(time, first, found, options)
    checked = _checked(contract, first)
    used = set(features)
    spare = [name for name in names if name not in roles and name not in used]
    others = _unused_schema(source, options, first, spare)
    both = [schema, *filter(None, [times])]
    options = replace(
        options,
        text=[*text_columns(schema), *others.columns],
        numbers=[name for each in both for name in number_columns(each)],
        dates=[name for each in both for name in each.named("date")],
        checked=checked,
        spellings={name: own for each in both for name, own in each.spellings.items()},
        headerless=first.headerless,
        pictures=schema.named("image"),
        within=within,
    )
    keep += [name for name in unresolved if name in data.keep]
    return Plan(
        schema, options, times, keep, left_out, checked, names, first.dialect, others, unresolved
    )


def _is_set(key: object) -> bool:
    return key is not False and key not in (None, [])  # The position 0 equals False.


def _unused_schema(source: Source, options: Options, first: Batch, names: list[str]) -> Schema:
    """The dates and codes among these columns: an ignored id still keeps its rows together."""
    from bakeoff.data.reading.type_inference import infer_types

    table = first.table.loc[:, ~first.table.columns.duplicated(keep=False)]
    named = {name for name in names if is_id_name(name)}
    names = sorted(table.columns.intersection(names), key=lambda name: name not in named)
    names = [name for name in names[:100] if name in named or table[name].nunique() >= 10]
    found = infer_types(source, options, names, first)
    columns = {}
    for name, kind in found.columns.items():
        if kind == "date":
            columns[name] = kind
        elif kind not in ("nested", "text") and (name in named or _holds_codes(table[name], kind)):
            columns[name] = "category"
    return Schema([], None, dict(list(columns.items())[:MOST_UNUSED]), found.spellings)


def _holds_codes(column: Any, kind: str) -> bool:
    cells = column.astype("str").str.removesuffix(".0")
    if kind == "number":
        return bool(cells.str.fullmatch("[0-9]{5,}").all() and cells.str.len().nunique() == 1)
    return bool(cells.str.contains(r"\S\s+\S").mean() < 0.5)


def _features(
    names: list[str], given: dict[str, str], unused: set[str], keep: list[str]
) -> tuple[list[str], dict[str, str]]:
    """The columns to learn from, and those that the contract leaves out."""
    features = [name for name in names if name not in unused]
    if not given:
        return features, {}
    present = set(names)
    agreed = {name: name if name in present else find_name(name, names) or name for name in given}
    taken = set(agreed.values())
    unknown = [name for name in features if name not in taken and name not in keep]
    features = [name for name, own in agreed.items() if own not in unused]
    features += [name for name in keep if name not in taken and name not in unused]
    return features, dict.fromkeys(unknown, f"not in {layout.CONTRACT}: add it there to use it")


def _unusable(features: list[str], found: "InferredTypes") -> dict[str, str]:
    reasons = {name: "empty" for name in features if name not in found.columns}
    for name, doubt in found.doubts.items():
        reasons[name] = doubt.partition(f"column {name!r}: ")[2].removesuffix(".")
    nested = [name for name, kind in found.columns.items() if kind == "nested"]
    return reasons | dict.fromkeys(nested, "it holds lists or records: make columns of their parts")


def _time_schema(time: str, first: Batch, found: "InferredTypes", options: Options) -> Schema:
    # As codes, numbers such as 20240105 or 0001 are in order all the same.
    inferred, cell = found.columns.get(time), str(first.table[time].iloc[0]).strip()
    is_number = inferred == "number" or (inferred != "date" and is_numeral(cell))
    spelling = found.spellings.get(time, options.learned(time))
    return Schema([], None, {time: "number" if is_number else "date"}, {time: spelling})


def _gone(key: int | str, given: dict[str, str], names: list[str]) -> bool:
    """Whether an ignored column is one that the contract knows and the data no longer has."""
    return str(key) in given and find_name(str(key), names) is None


def _resolve(first: Batch, key: str, wanted: int | str) -> str:
    names: list[str] = first.table.columns.tolist()
    if name := find_name(str(wanted), names):
        return name
    if isinstance(wanted, int) and -len(names) <= wanted < len(names):
        return names[wanted]
    positions = f"It has no header, so give a position from 0 to {len(names) - 1}."
    hint = positions if first.headerless else did_you_mean(str(wanted), names)
    raise UserError(f"{key}: {first.files[0]} has no column {wanted!r}. {hint}")


def _checked(contract: Contract, first: Batch) -> list[str]:
    named = [columns_named_by(expectation) for expectation in contract.expectations]
    if None in named:
        return list(first.table.columns.drop_duplicates(keep=False))
    wanted = [name for names in named for name in names or ()]
    return list(dict.fromkeys(_resolve(first, str(layout.CONTRACT), name) for name in wanted))
