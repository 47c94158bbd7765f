"""Write docs/params.md from the typed model: python docs/make_params.py"""

import json
from pathlib import Path
from typing import get_args

from bakeoff.config.sections import DataParams, GateParams, Range, SplitParams
from bakeoff.estimators.base import AnyVariant, SingleModel
from bakeoff.estimators.keras.settings import Augment, Neural
from bakeoff.estimators.variants import Variant
from bakeoff.params import Params

PAGE = Path(__file__).with_name("params.md")
OPENING = """# params.yaml

An unknown key is an error that suggests the nearest known one. Change a value for one run with
`dvc exp run -S variants.cnn.epochs=5`; write `-S +KEY=VALUE` for a key that the file lacks.

This page is made from the typed model by `python docs/make_params.py`, and a test keeps it so.
"""
SECTIONS = {
    "Top level": Params,
    "`data`": DataParams,
    "`split`": SplitParams,
    "`gate`": GateParams,
    "A range in `search`": Range,
    "Every variant": AnyVariant,
    "Every model but `ensemble` and `blend`": SingleModel,
    "Every Keras model": Neural,
    **{
        f"`model: {get_args(kind.model_fields['model'].annotation)[0]}`": kind
        for kind in get_args(Variant)
    },
    "`augment`": Augment,
}


def default_of(field):
    if field.is_required():
        return "required"
    if field.default_factory or field.default is None:
        return "unset"
    return f"`{json.dumps(field.default).strip(chr(34))}`"


def section(title, model):
    parents = [parent for parent in model.__mro__[1:] if parent in SECTIONS.values()]
    inherited = parents[0].model_fields if parents else {}
    rows, changed = [], []
    for key, field in model.model_fields.items():
        if key in inherited and default_of(field) != default_of(inherited[key]):
            changed.append(f"`{key}` {default_of(field)}")
        elif key not in inherited and key != "model":
            assert field.description, f"{model.__name__}.{key} needs a description"
            rows.append(f"| `{field.alias or key}` | {default_of(field)} | {field.description} |")
    parts = [f"## {title}", model.__doc__]
    parts.append("\n".join(["| key | default | meaning |", "| --- | --- | --- |", *rows]))
    if changed:
        parts.append(f"Its own defaults for shared keys: {', '.join(changed)}.")
    if differing := vars(model).get("FOR_REGRESSION"):
        defaults = (f"`{key}` `{json.dumps(value)}`" for key, value in differing.items())
        parts.append(f"Its defaults for regression: {', '.join(defaults)}.")
    return "\n\n".join(parts) + "\n"


def page():
    return "\n".join([OPENING, *(section(*entry) for entry in SECTIONS.items())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
