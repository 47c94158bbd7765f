"""The table of estimators, and a variant: one of them, or an ensemble of several."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.estimators.base import AnyVariant, SearchSpace
from bakeoff.estimators.boosted import Boosted
from bakeoff.estimators.keras.settings import Cnn, Custom, Mlp, Tabular
from bakeoff.serving.schema import Schema

Member = Mlp | Cnn | Tabular | Custom | Boosted


class Ensemble(AnyVariant):
    """The mean of several models' probabilities, trained in one stage and exported as one."""

    model: Literal["ensemble"]
    members: list[Annotated[Member, Field(discriminator="model")]] = Field(
        min_length=2, description="Variants of any other model. Each gets its own seed."
    )

    @model_validator(mode="after")
    def refuse_idle_member_keys(self) -> Self:
        for member in self.members:
            if misplaced := member.model_fields_set & set(AnyVariant.model_fields):
                raise ValueError(f"set {min(misplaced)} on the ensemble, not on a member")
        return self

    def search_space(self) -> SearchSpace:
        return {
            f"members.{index}.{key}": axis
            for index, member in enumerate(self.members)
            for key, axis in member.search_space().items()
        }


Variant = Member | Ensemble


def members_of(variant: Variant) -> list[Member]:
    return list(variant.members) if isinstance(variant, Ensemble) else [variant]


def uses_custom_code(variant: Variant) -> bool:
    return any(member.custom_file() for member in members_of(variant))


def check_suits(name: str, variant: Variant, schema: Schema) -> None:
    faults = []
    for member in members_of(variant):
        weighted = member.class_weight if isinstance(member.class_weight, dict) else {}
        for key in (key for key in weighted if key not in schema.classes):
            faults.append(
                f"class_weight names no class {key!r}. {did_you_mean(key, schema.classes)}"
            )
        faults.append(member.misfit(schema) or "")
    if variant.threshold is not None and len(schema.classes) != 2:
        faults.append(f"threshold needs two classes, and the data has {len(schema.classes)}.")
    for fault in filter(None, faults):
        raise UserError(f"params.yaml: variants.{name}: {fault}")
