"""Write docs/params.md from the typed model: python docs/make_params.py"""

import json
from pathlib import Path

from bakeoff.config import params, variants

PAGE = Path(__file__).with_name("params.md")
OPENING = """# params.yaml

An unknown key is an error that suggests the nearest known one. Change a value for one run with
`dvc exp run -S variants.cnn.epochs=5`; write `-S +KEY=VALUE` for a key that the file lacks.

This page is made from the typed model by `python docs/make_params.py`, and a test keeps it so.
"""
SECTIONS = {
    "Top level": params.Params,
    "`data`": params.DataParams,
    "`split`": params.SplitParams,
    "`gate`": params.GateParams,
    "A range in `search`": params.Range,
    "Every variant": variants.AnyVariant,
    "Every model but `ensemble`": variants.SingleModel,
    "Every Keras model": variants.Neural,
    "`model: mlp`": variants.Mlp,
    "`model: cnn`": variants.Cnn,
    "`model: tabular`": variants.Tabular,
    "`model: custom`": variants.Custom,
    "`model: boosted`": variants.Boosted,
    "`model: ensemble`": variants.Ensemble,
    "`augment`": variants.Augment,
}


def default_of(field):
    if field.is_required():
        return "required"
    if field.default_factory or field.default is None:
        return "unset"
    return f"`{json.dumps(field.default).strip(chr(34))}`"


def section(title, model):
    parents = [its for its in model.__mro__[1:] if its in SECTIONS.values()]
    inherited = parents[0].model_fields if parents else {}
    rows, changed = [], []
    for key, field in model.model_fields.items():
        if key in inherited and default_of(field) != default_of(inherited[key]):
            changed.append(f"`{key}` {default_of(field)}")
        elif key not in inherited and key != "model":
            assert field.description, f"{model.__name__}.{key} needs a description"
            rows.append(f"| `{key}` | {default_of(field)} | {field.description} |")
    parts = [f"## {title}", model.__doc__]
    parts.append("\n".join(["| key | default | meaning |", "| --- | --- | --- |", *rows]))
    if changed:
        parts.append(f"Its own defaults for shared keys: {', '.join(changed)}.")
    return "\n\n".join(parts) + "\n"


def page():
    return "\n".join([OPENING, *(section(*entry) for entry in SECTIONS.items())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
