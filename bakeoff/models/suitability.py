"""Settings that are valid in themselves, but do not suit this data."""

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.config.variants import Cnn, Member, Mlp, Neural, Tabular, Variant, members_of
from bakeoff.inference.runtime import Schema


def check_suits(name: str, variant: Variant, schema: Schema) -> None:
    faults = [_fault(member, schema) for member in members_of(variant)]
    if variant.threshold is not None and len(schema.classes) != 2:
        faults.append(f"threshold needs two classes, and the data has {len(schema.classes)}.")
    for fault in filter(None, faults):
        raise UserError(f"params.yaml: variants.{name}: {fault}")


def _fault(member: Member, schema: Schema) -> str | None:
    for key in member.class_weight if isinstance(member.class_weight, dict) else ():
        if key not in schema.classes:
            return f"class_weight names no class {key!r}. {did_you_mean(key, schema.classes)}"
    if isinstance(member, Mlp) and member.output == "sigmoid" and len(schema.classes) != 2:
        return f"output: sigmoid needs two classes, and the data has {len(schema.classes)}."
    if not isinstance(member, Neural):
        return None
    if schema.image:
        if isinstance(member, Tabular) or member.scaling == "robust":
            return "tabular and scaling: robust are for tables. For images, use cnn or mlp."
    elif isinstance(member, Cnn) or member.scaling == "per_image" or member.augment:
        return (
            "cnn, augment and scaling: per_image are for images. "
            "If the columns are pixels, set data.image to [height, width, channels]."
        )
    return None
