"""params.yaml, as one typed model. The descriptions become docs/params.md."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PositiveInt, field_validator, model_validator

from bakeoff.config import layout, sections
from bakeoff.config.errors import UserError, did_you_mean, listed
from bakeoff.config.sections import known_name, validated
from bakeoff.data.dataset import Dataset
from bakeoff.estimators.variants import Blend, Variant
from bakeoff.statistics.metric import Integers
from bakeoff.tasks.goal import ClassName, Goal, settle_goal
from bakeoff.tasks.table import METRICS, TASK_OF_METRIC, TASKS

MetricName = Annotated[str, AfterValidator(lambda name: known_name("metric", name, METRICS))]


class Params(sections.Section):
    """The top level."""

    name: str = Field(
        pattern=r"^\w[\w .-]*$", description="The MLflow experiment and registered model."
    )
    seed: sections.Seed = Field(0, description="For training.")
    threads: PositiveInt = Field(2, description="An input, since it changes the weights.")
    repeats: int = Field(1, ge=1, le=50, description="Rank on this many training seeds.")
    data: sections.DataParams = Field(description="See `data`.")
    split: sections.SplitParams = Field(
        default_factory=sections.SplitParams, description="See `split`."
    )
    metric: MetricName = Field(
        "accuracy",
        description=f"For ranking and the gate: `{'`, `'.join(METRICS)}`. "
        "For regression, the default is `rmse`.",
    )
    costs: dict[ClassName, dict[ClassName, float]] = Field(
        {},
        description="`{ACTUAL: {PREDICTED: COST}}`. Unlisted, a mistake costs 1 and a right "
        "prediction 0.",
    )
    variants: dict[str, Annotated[Variant, Field(discriminator="model")]] = Field(
        min_length=1, description="The candidates by name, each with a `model` and its keys."
    )
    gate: sections.GateParams = Field(
        default_factory=sections.GateParams, description="See `gate`."
    )
    search: dict[str, dict[str, sections.Range | list[Any]]] = Field(
        {}, description="For `bakeoff tune`: by variant and key, a range or a list of choices."
    )

    @field_validator("variants", mode="before")
    @classmethod
    def refuse_names_that_break_dvc(cls, variants: Any) -> Any:
        names = list(variants) if isinstance(variants, dict) else []
        for name in names:
            if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name)):
                raise ValueError(
                    f"{name!r} cannot name a variant: start with a letter, "
                    "then use letters, digits, - and _"
                )
        if len({name.lower() for name in names}) < len(names):
            raise ValueError("two names differ only in letter case, and would share a folder")
        return variants

    @model_validator(mode="before")
    @classmethod
    def settle_task(cls, given: Any) -> Any:
        """Either of `data.task` and `metric` is enough to say regression."""
        if not (isinstance(given, dict) and isinstance(data := given.get("data"), dict)):
            return given
        if data.get("task") == "regression":
            return {"metric": TASKS["regression"].metrics[0].name} | given
        if (
            data.get("task") is None
            and TASK_OF_METRIC.get(str(given.get("metric"))) == "regression"
        ):
            return given | {"data": data | {"task": "regression"}}
        return given

    @model_validator(mode="after")
    def check_across_keys(self) -> Self:
        if TASK_OF_METRIC[self.metric] != (task := self.data.task or "classification"):
            fitting = listed(metric.name for metric in TASKS[task].metrics)
            raise ValueError(f"`metric: {self.metric}` is not for {task}, which has {fitting}")
        of_classes = {"costs": self.costs, "data.classes": self.data.classes}
        for key, value in (of_classes | {"data.positive": self.data.positive}).items():
            if task == "regression" and value not in (None, {}):
                raise ValueError(f"{key} is about classes, and regression has none")
        if self.metric == "cost" and not self.costs:
            raise ValueError("`metric: cost` needs `costs: {ACTUAL: {PREDICTED: COST}}`")
        for name, variant in self.variants.items():
            if isinstance(variant, Blend):
                variant.check_names(name, self.blendable())
            if task == "regression":
                self.variants[name] = variant.with_regression_defaults()
        return self

    def blendable(self) -> list[str]:
        return [name for name, own in self.variants.items() if not isinstance(own, Blend)]

    def blended(self, name: str) -> list[str]:
        """The variants that this one weighs: none, unless it is a blend."""
        variant = self.variant(name)
        return (variant.of or self.blendable()) if isinstance(variant, Blend) else []

    def goal(self, classes: Sequence[str], training_sizes: Integers) -> Goal:
        return settle_goal(self.metric, self.data.positive, self.costs, classes, training_sizes)

    def goal_for(self, dataset: Dataset, train: Integers) -> Goal:
        return self.goal(dataset.schema.classes, dataset.class_counts(train))

    def variant(self, name: str) -> Variant:
        if name not in self.variants:
            raise UserError(
                f"{layout.PARAMS} has no variant {name!r}. {did_you_mean(name, self.variants)}"
            )
        return self.variants[name]


def load_params(path: Path = layout.PARAMS) -> Params:
    if not path.is_file():
        raise UserError(
            f"There is no {path.name} in {path.parent.resolve()}. Run this in a project's root, "
            "or make a project with `bakeoff init`."
        )
    return parse_params(sections.read_yaml(path), path.name)


def parse_params(content: Any, source: str = str(layout.PARAMS)) -> Params:
    return validated(Params, content, source)
