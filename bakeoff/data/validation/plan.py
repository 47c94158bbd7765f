"""What each column is for, settled from params.yaml, the contract and the first rows."""

import math
from dataclasses import dataclass, field, replace

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean, listed
from bakeoff.config.params import DataParams
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Batch, Options, find_name
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.contract import Contract, columns_named_by
from bakeoff.inference.runtime import Schema


@dataclass(frozen=True)
class Plan:
    schema: Schema  # Its classes are not yet known, and leaks are still among its columns.
    options: Options
    time: Schema | None = None  # Of the one column `data.time`.
    keep: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    checked: list[str] = field(default_factory=list)  # Columns of the user's own expectations.
    names: list[str] = field(default_factory=list)  # All columns of the first file.


def make_plan(data: DataParams, contract: Contract, source: Source, drafting: bool) -> Plan:
    image = data.image or (list(contract.pixels.shape) if contract.pixels else None)
    if image:
        refuse_beyond_limit("pixels in a model's input", image[0] * image[1], "data.image")
        if image[2] not in (1, 3):
            raise UserError(f"data.image: expected 1 or 3 channels, last; received {image}.")
    if source.form == "table":
        return _plan_table(data, contract, source, image, drafting)
    for key in ("group", "time", "ignore", "keep"):
        if getattr(data, key) not in (None, []):
            raise UserError(f"data.{key} names a column, but {data.train} holds images.")
    schema = Schema([], None, {}, {}, image, image_files=source.form == "pictures")
    return Plan(schema, Options(image=image))


def _plan_table(
    data: DataParams, contract: Contract, source: Source, image: list[int] | None, drafting: bool
) -> Plan:
    from bakeoff.data.reading.kinds import infer_kinds, sample

    given: dict[str, str] = {name: column.type for name, column in contract.columns.items()}
    as_written = [key for key in (data.target, data.group, *data.ignore) if isinstance(key, str)]
    as_written += [name for name, kind in given.items() if kind != "number"]
    options = Options(text=as_written, decimal=data.decimal)
    first = sample(source, options)
    names = first.table.columns.tolist()
    if data.target is None:
        raise UserError(f"Set `data.target` to the label's column, one of {listed(names)}.")
    target = _resolve(first, "data.target", data.target)
    group = None if data.group is None else _resolve(first, "data.group", data.group)
    time = None if data.time is None else _resolve(first, "data.time", data.time)
    keep = [_resolve(first, "data.keep", key) for key in data.keep]
    ignored = {
        _resolve(first, "data.ignore", key) for key in data.ignore if not _gone(key, given, names)
    }
    if target in (group, time):
        raise UserError(f"{target!r} is the target, so it cannot be `data.group` or `data.time`.")
    unused = {target, group, time, *ignored, *map(str, data.ignore)}
    features = [name for name in names if name not in unused]
    left_out = {}
    if given and not image:
        present = set(names)
        agreed = {name if name in present else find_name(name, names) or name for name in given}
        unknown = [name for name in features if name not in agreed and name not in keep]
        left_out = dict.fromkeys(unknown, f"not in {layout.CONTRACT}: add it there to use it")
        features = [name for name in given if (find_name(name, names) or name) not in unused]
        features += [name for name in keep if name not in agreed and name not in unused]

    formats = {name: column.format for name, column in contract.columns.items() if column.format}
    kinds = given | dict.fromkeys(formats, "date")
    open_ones = [n for n in [*features, time] if n and kinds.get(n, "date") == "date"]
    found = infer_kinds(source, options, [name for name in open_ones if name not in formats], first)
    for name, doubt in found.doubts.items():
        if not drafting or name == time:
            raise UserError(doubt)
        left_out[name] = (
            f"its dates are ambiguous: give their format in {layout.CONTRACT} to use it"
        )
    kinds, formats = found.columns | kinds, found.date_formats | formats
    if image:
        kinds |= dict.fromkeys(features if len(features) == math.prod(image) else (), "number")
    left_out = {name: "empty" for name in features if name not in kinds} | left_out
    columns = {name: kinds[name] for name in features if name in kinds}
    formats_used = {name: formats[name] for name in columns if name in formats}
    schema = Schema([], target, columns, formats_used, image, False, first.headerless, group)
    schema = replace(schema, width=len(names) if first.headerless else 0)

    times = None
    if time is not None:
        kind = "number" if kinds.get(time) == "number" else "date"
        times = Schema([], None, {time: kind}, formats)
    checked = _checked(contract, first)
    text = [name for name in (target, group, *schema.named("category", "date")) if name]
    numbers = [*schema.named("number"), *(times.named("number") if times else ()), *checked]
    options = Options(text, numbers, first.headerless, decimal=data.decimal)
    return Plan(schema, options, times, keep, left_out, checked, names)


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
        return list(first.table.columns)
    wanted = [name for names in named for name in names or ()]
    return list(dict.fromkeys(_resolve(first, str(layout.CONTRACT), name) for name in wanted))
