"""A variant's settings, as the line that params.yaml would hold."""

from pydantic import BaseModel

from bakeoff.config.sections import yaml_line
from bakeoff.params import Params


def settings_line(params: Params, name: str) -> str:
    given = _given(params.variants[name], params.data.task == "regression")
    return f"{yaml_line(name)}: {yaml_line(given)}"


def _given(value: object, is_regression: bool) -> object:
    """Without the keys that are unset. A `null` stays where it overrides a default."""
    if isinstance(value, list | tuple):
        return [_given(each, is_regression) for each in value]
    if not isinstance(value, BaseModel):
        return value
    # Reading params.yaml fills these in, and marks them as set.
    filled = getattr(value, "FOR_REGRESSION", {}) if is_regression else {}
    keys = {}
    for key, field in type(value).model_fields.items():
        own = getattr(value, key)
        is_unset = own == filled[key] if key in filled else own is None and field.default is None
        if key in value.model_fields_set and not is_unset:
            keys[field.alias or key] = _given(own, is_regression)
    return dict(sorted(keys.items(), key=lambda pair: pair[0] != "model"))
