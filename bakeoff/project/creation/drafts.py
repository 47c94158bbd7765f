"""The first params.yaml and contract.yaml, with the settings and terms that suit the data."""

import json
import math
import re
import unicodedata
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.process import usable_cores
from bakeoff.config.sections import DataParams, yaml_line
from bakeoff.data.dataset import Dataset
from bakeoff.data.validation.numeric_target import target_alone
from bakeoff.serving.cells import Array
from bakeoff.serving.columns.number import magnitudes
from bakeoff.serving.spelling import IN_DOUBT, Spelling

INTRODUCTION = (
    "# What the data must look like. `dvc repro` stops on data that does not. Edit freely."
)
KEYS = """\
# range: the least and greatest value allowed. typical: the 1%, median and 99% size of values
# other than zero; a file far from these has changed its unit. gaps: none, some (default) or any.
# Further keys say how a column is written, for files that leave it in doubt."""
EXPECTATIONS = """\
# Any Great Expectations expectation, such as
#   - {type: expect_table_row_count_to_be_between, min_value: 100}
expectations:
"""


def project_name(root: Path) -> str:
    """The folder's name, in any script, less what MLflow's names and queries cannot hold."""
    name = "".join(
        letter if letter in "._" or re.fullmatch(r"L.|M.|Nd", unicodedata.category(letter)) else " "
        for letter in unicodedata.normalize("NFC", root.resolve().name)
    )
    return "-".join(name.split()).strip(".-") or f"project-{uuid.uuid4().hex[:6]}"


def params_text(
    name: str,
    data: DataParams,
    reasons: dict[str, str],
    chosen: dict[str, str],
    split: dict[str, Any],
    metric: str,
    variants: dict[str, dict[str, Any]],
) -> str:
    """`reasons` are by ignored column, and `chosen` by key of `data`."""
    lines = [
        _line("name", name, "the MLflow experiment and registered model"),
        _line("seed", 0, "for training"),
        _line("threads", usable_cores(), "an input, since it changes the weights"),
        "data:",
    ]
    target = "what is predicted" if data.task == "regression" else "the label"
    comments = {
        "folder": "under DVC; the paths below are relative to it",
        "train": "a new batch is one more file here",
        "validation": "ranks the variants",
        "test": "serves the report and the gate, nothing else",
        "target": "a position, counted from 0" if isinstance(data.target, int) else target,
        "task": "the target is a quantity" if data.task == "regression" else None,
        "delimiter": "a file that it does not fit is read by its own",
        "encoding": "of the files that are not Unicode",
        "image": "height, width and channels"
        + " of small copies; `pretrained` reads the originals" * ("pretrained" in variants),
        "id": "names a row's subject across exports",
        "group": "rows that share it stay in one split",
        "time": "the latest rows by it are held out",
        "positive": "the class that is looked for",
        "keep": "used though they look leaky",
    } | {key: f"{why}; `false` undoes this" for key, why in chosen.items()}
    for key, value in data.model_dump(exclude_defaults=True, exclude={"ignore"}).items():
        lines.append(_line(f"  {key}", value, comments.get(key)))
    if data.ignore:
        lines.append(_commented("  ignore:", "to learn from one, move it to a `keep` list"))
        lines += [
            _commented(f"    - {yaml_line(key)}", reasons.get(str(key))) for key in data.ignore
        ]
    why = "classes are uneven" if metric in ("balanced_accuracy", "average_precision") else None
    why = "or `mae`, which large misses sway less" if metric == "rmse" else why
    weighs = "weighs the others, and trains nothing"
    lines += [
        _line(
            "split", split, "cross-validate: every row helps to rank" if "folds" in split else None
        ),
        _line("metric", metric, "; ".join(filter(None, ["for ranking and the gate", why]))),
        "variants:",
        *(_line(f"  {key}", keys, weighs * (key == "blend")) for key, keys in variants.items()),
        _line("gate", {"confidence": 0.95, "margin": 0.0}),
    ]
    return "\n".join(lines) + "\n"


def _line(key: str, value: object, comment: str | None = None) -> str:
    return _commented(f"{key}: {yaml_line(value)}", comment)


def _commented(text: str, comment: str | None) -> str:
    return f"{text:<30}  # {comment}" if comment else text


def draft_contract(dataset: Dataset) -> str:
    """The text of a contract.yaml that this data meets, with room for ordinary new batches."""
    schema = dataset.schema
    if schema.is_regression:
        [entry] = _entries(target_alone(dataset)).values()
        lines = [INTRODUCTION, f"target: {{{entry.removeprefix('type: number, ')}}}"]
    else:
        lines = [INTRODUCTION, f"classes: [{', '.join(map(_quoted, schema.classes))}]"]
    if schema.image:
        brightest = int(dataset.rows.numbers.max())
        white = 255 if schema.image_files or brightest > 127 else brightest + brightest // 4
        bits = f", bits: {schema.bits}" if schema.bits < 16 else ""
        lines.append(f"pixels: {{shape: {schema.image}, range: [0, {white}]{bits}}}")
    else:
        entries = _entries(dataset)
        lines += [KEYS, "columns:"]
        lines += [f"  {_quoted(name)}: {{{entries[name]}}}" for name in schema.columns]
    return "\n".join([*lines, EXPECTATIONS])


def _entries(dataset: Dataset) -> dict[str, str]:
    schema, rows = dataset.schema, dataset.rows
    starts = np.flatnonzero(np.diff(dataset.file_index, prepend=-1))
    entries, numeric = {}, len(schema.numeric)
    for index, name in enumerate(schema.features):
        entries[name] = f"type: {schema.columns[name]}"
        if index < numeric:
            missing = np.isnan(values := np.ascontiguousarray(rows.numbers[:, index]))
        else:
            missing = rows.codes[:, index - numeric] == 0
        if schema.columns[name] == "number":
            entries[name] += _plausible(values[np.isfinite(values)])
        entries[name] += _spelled(schema.spelling(name))
        if missing.mean() > 0.5 or np.logical_and.reduceat(missing, starts).any():
            entries[name] += ", gaps: any"
    return entries


def _spelled(spelling: Spelling) -> str:
    """What later files may not show by themselves."""
    keys: dict[str, Any] = {key: value for key, value in asdict(spelling).items() if value}
    keys["percent"] = spelling.percent if spelling.percent == "fraction" else None
    keys["first_year"] = spelling.first_year if "%y" in (spelling.format or "") else None
    keys["levels"] = "NA" in spelling.levels and "[NA]"
    keys["decimal"] = spelling.decimal != IN_DOUBT and spelling.decimal
    return "".join(
        f", {key}: {value if key == 'levels' else _quoted(str(value))}"
        for key, value in keys.items()
        if value
    )


def _plausible(values: Array) -> str:
    if not (len(values) and (least := float(values.min())) < (greatest := float(values.max()))):
        return ""  # One value says nothing of the others.
    sizes = magnitudes(values)
    # Long tails and rare values leave more room: their next extreme may be far from the last.
    stretch = 10 if sizes[4] > 10 * sizes[2] or np.count_nonzero(values) < 50 else 2
    room = stretch * max(greatest - least, sizes[2] / 2)
    low = least / 5 if least >= greatest / 5 > 0 else least - room
    low = max(low, 0) if least >= 0 else low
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
