"""The columns of the user's file that no model sees, and why."""

from dataclasses import dataclass

from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import ValidationSummary
from bakeoff.serving.cells import loose
from bakeoff.serving.schema import Schema

ROLES = {
    "id": "it is `data.id`, which names a row's subject",
    "group": "it is `data.group`, so rows that share it stay in one split",
    "time": "it is `data.time`, so the latest rows by it are held out",
}
IGNORED = "listed in `data.ignore`; if `init` put it there, a comment in params.yaml says why"


@dataclass(frozen=True)
class LeftOut:
    columns: list[str]
    why: str


def left_out_columns(
    data: DataParams, schema: Schema, validation: ValidationSummary, *, masked: bool
) -> list[LeftOut]:
    """Grouped by reason. Validation's own reasons may quote cells, so `masked` hides them."""
    if not schema.columns:  # Image files have no columns.
        return []
    reasons: dict[str, str] = {}
    time = validation.chosen.get("time", None if data.time is False else data.time)
    keys = {"id": schema.id, "group": schema.group, "time": time}
    for role, key in keys.items():
        if key is not None:
            reasons.setdefault(_name(key, schema), ROLES[role])
    for name, why in validation.left_out.items():
        reasons.setdefault(name, "set aside by validation" if masked else why)
    # params.yaml may spell a name in another letter case than the file does.
    known = {loose(name) for name in (*reasons, schema.target or "")}
    for name in (_name(key, schema) for key in data.ignore):
        if loose(name) not in known:
            reasons[name] = IGNORED
    inputs = set(map(loose, schema.derivation.inputs if schema.derivation else ()))
    groups: dict[str, list[str]] = {}
    for name, why in reasons.items():
        derived = "; `data.features` derives columns from it" * (loose(name) in inputs)
        groups.setdefault(why + derived, []).append(name)
    return [LeftOut(columns, why) for why, columns in groups.items()]


def _name(key: int | str, schema: Schema) -> str:
    """A file without a header has its columns named by position, from 0."""
    return str(key % schema.width if isinstance(key, int) and schema.width else key)
