"""The settings that suit a data set, and their params.yaml."""

import io
import os
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from bakeoff.config.params import DataParams
from bakeoff.inference.runtime import Array

SMALL = 2_000  # Below this many rows, one validation split cannot rank close variants.
LOPSIDED = 0.3  # The smallest class against the largest: with two classes, a 23% minority.


def choose_variants(images: bool, small: bool, metric: str) -> dict[str, dict[str, Any]]:
    weights = {"class_weight": "balanced"} if metric == "balanced_accuracy" else {}
    linear = {"model": "mlp", "learning_rate": 0.01, "schedule": "cosine", "epochs": None}
    linear |= {"batch_size": None, **weights}
    if images:
        return {"linear": linear, "cnn": {"model": "cnn", **weights}}
    tuned = {name: {"model": name, **weights} for name in ("tabular", "boosted")}
    if not small:  # On more rows, the ensemble doubles the training and seldom beats its best.
        return {"linear": linear, **tuned}
    ensemble = {"model": "ensemble", "members": [*tuned.values(), linear]}
    return {"linear": linear, **tuned, "ensemble": ensemble}


def choose_metric(class_sizes: Array) -> str:
    lopsided = class_sizes.min() < LOPSIDED * class_sizes.max()
    return "balanced_accuracy" if lopsided else "accuracy"


def choose_splits(rows: int, supplied_test: bool) -> list[dict[str, Any]]:
    """The best first: data with few groups or times may fill only a later one."""
    share = 0.2 if rows < SMALL else 0.1
    test = {} if supplied_test else {"test": share}
    folded = [{"folds": count, **test, "seed": 0} for count in (5, 3) if rows < SMALL]
    return [*folded, {"validation": share, **test, "seed": 0}]


def machine_threads() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def project_name(root: Path) -> str:
    return re.sub(r"[^\w.-]+", "-", root.resolve().name, flags=re.ASCII).strip(".-") or "project"


def params_text(
    name: str, data: DataParams, reasons: dict[str, str], split: dict[str, Any], metric: str
) -> str:
    lines = [
        _line("name", name, "the MLflow experiment and registered model"),
        _line("seed", 0, "for training"),
        _line("threads", machine_threads(), "an input, since it changes the weights"),
        "data:",
    ]
    comments = {
        "folder": "under DVC; the paths below are relative to it",
        "train": "a new batch is one more file here",
        "test": "serves the report and the gate, nothing else",
        "target": "a position, counted from 0" if isinstance(data.target, int) else "the label",
        "image": "height, width and channels",
        "group": "rows that share it stay in one split",
        "time": "the latest rows by it are held out",
        "keep": "used though they look leaky",
    }
    for key, value in data.model_dump(exclude_defaults=True, exclude={"ignore"}).items():
        lines.append(_line(f"  {key}", value, comments.get(key)))
    if data.ignore:
        lines.append(_commented("  ignore:", "to learn from one, move it to a `keep` list"))
        lines += [_commented(f"    - {_yaml(key)}", reasons.get(str(key))) for key in data.ignore]
    why = "classes are uneven" if metric == "balanced_accuracy" else None
    lines += [
        _line("split", split, "few rows, so cross-validate" if "folds" in split else None),
        _line("metric", metric, "; ".join(filter(None, ["for ranking and the gate", why]))),
        "variants:",
        *(
            _line(f"  {key}", keys)
            for key, keys in choose_variants(bool(data.image), "folds" in split, metric).items()
        ),
        _line("gate", {"confidence": 0.95, "margin": 0.0}),
    ]
    return "\n".join(lines) + "\n"


def _line(key: str, value: object, comment: str | None = None) -> str:
    return _commented(f"{key}: {_yaml(value)}", comment)


def _commented(text: str, comment: str | None) -> str:
    return f"{text:<30}  # {comment}" if comment else text


def _yaml(value: object) -> str:
    """A value on one line, quoted where YAML needs it."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 1 << 30
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump([value], text)
    return text.getvalue().strip()[1:-1]
