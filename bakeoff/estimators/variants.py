"""The table of estimators, and a variant: one of them, an ensemble of several, or a blend."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.config.files import digest_of_files
from bakeoff.config.sections import known_name
from bakeoff.estimators.base import AnyVariant, SearchSpace, Workload
from bakeoff.estimators.boosted import Boosted
from bakeoff.estimators.forest import Forest
from bakeoff.estimators.keras.settings import Cnn, Custom, Mlp, Tabular
from bakeoff.estimators.linear import Linear
from bakeoff.estimators.pretrained.settings import Pretrained
from bakeoff.estimators.scikit.settings import Scikit
from bakeoff.serving.embedding import Backbone
from bakeoff.serving.schema import Schema

Member = Mlp | Cnn | Tabular | Custom | Boosted | Linear | Forest | Scikit | Pretrained


class Ensemble(AnyVariant):
    """The mean of several models' outputs, trained in one stage and exported as one."""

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

    def with_regression_defaults(self, but: Collection[str] = ()) -> Self:
        members = [
            member.with_regression_defaults(AnyVariant.model_fields) for member in self.members
        ]
        return self.model_copy(update={"members": members})

    def search_space(self) -> SearchSpace:
        return {
            f"members.{index}.{key}": axis
            for index, member in enumerate(self.members)
            for key, axis in member.search_space().items()
        }


class Blend(AnyVariant):
    """Other variants, weighed on their held-out predictions and exported as one."""

    model: Literal["blend"]
    of: list[str] | None = Field(
        None, min_length=1, description="Names of variants. Unset: all that are not blends."
    )

    def check_names(self, name: str, others: list[str]) -> None:
        if not others:
            raise ValueError(f"variants.{name}: a blend needs other variants to weigh")
        for index, other in enumerate(self.of or []):
            known_name(f"variant for {name} to blend:", other, others)
            if other in (self.of or [])[:index]:
                raise ValueError(f"variants.{name}.of names {other!r} twice")

    def search_space(self) -> SearchSpace:
        return {}


Variant = Member | Ensemble | Blend


def members_of(variant: Variant) -> list[Member]:
    """The models that it fits."""
    if isinstance(variant, Blend):
        return []
    return list(variant.members) if isinstance(variant, Ensemble) else [variant]


def uses_custom_code(variant: Variant) -> bool:
    return any(member.custom_file() for member in members_of(variant))


def own_files_digest(variant: Variant) -> list[str]:
    files = [member.own_files() for member in members_of(variant)]
    return [digest_of_files(own) for own in files if own]


def backbones_of(variant: Variant, workload: Workload) -> dict[str, Backbone]:
    return {k: v for member in members_of(variant) for k, v in member.backbones(workload).items()}


def check_suits(name: str, variant: Variant, schema: Schema) -> None:
    faults = []
    idle = (
        ("threshold", "class_weight", "rows_per_class") if schema.is_regression else ("log_target",)
    )
    for own in (variant, *members_of(variant)):
        for key in (key for key in idle if getattr(own, key, None) is not None):
            faults.append(f"{key} is not for {schema.task}. Remove it.")
    if isinstance(variant, Blend) and variant.log_target is not None:
        faults.append("a blend learns nothing. Set log_target on the variants that it weighs.")
    for member in members_of(variant):
        weighted = member.class_weight if isinstance(member.class_weight, dict) else {}
        for key in (key for key in weighted if key not in schema.classes):
            faults.append(
                f"class_weight names no class {key!r}. {did_you_mean(key, schema.classes)}"
            )
        faults.append(member.mismatch(schema) or "")
    if variant.threshold is not None and len(schema.classes) != 2:
        faults.append(f"threshold needs two classes, and the data has {len(schema.classes)}.")
    for fault in filter(None, faults):
        raise UserError(f"params.yaml: variants.{name}: {fault}")
