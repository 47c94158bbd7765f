"""params.yaml, as one typed model. The descriptions become docs/params.md."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, ValidationError, field_validator, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.config.section import Section
from bakeoff.config.variants import Variant

Metric = Literal["accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class DataParams(Section):
    """Where the data is, and what its columns mean."""

    folder: str = Field(description="The DVC dependency; `train` and `test` are relative to it.")
    train: str = Field(description="A file, a glob, or a folder of class folders.")
    test: str | None = Field(None, description="The same. Unset: `split.test` is held out.")
    target: int | str | None = Field(
        None, description="The label's column: a name, or a position in a file with no header."
    )
    image: list[PositiveInt] | None = Field(
        None,
        min_length=3,
        max_length=3,
        description="Height, width and channels of pixel columns, or to bring image files to.",
    )
    ignore: list[int | str] = Field([], description="Columns that no model may learn from.")
    keep: list[int | str] = Field([], description="Columns to learn from though they look leaky.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, for files whose numbers leave it in doubt."
    )
    classes: list[str] | None = Field(None, description="The classes, as written and in order.")
    group: int | str | None = Field(None, description="Rows that share it stay in one split.")
    time: int | str | None = Field(None, description="The latest rows by it are held out.")


class SplitParams(Section):
    """How rows are held out."""

    validation: float = Field(0.1, gt=0, lt=1, description="Share of rows that rank the variants.")
    test: float = Field(0.1, gt=0, lt=1, description="Share for test, unless `data.test` is set.")
    seed: Seed = Field(0, description="Chooses the rows.")
    folds: int = Field(1, ge=1, le=20, description="2 or more: cross-validate instead.")

    @model_validator(mode="after")
    def leave_rows_to_train_on(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must add up to less than 1")
        return self


class GateParams(Section):
    """What `bakeoff promote` asks of a challenger."""

    confidence: float = Field(0.95, gt=0.5, lt=1, description="Of the paired tests.")
    margin: float = Field(0.0, ge=0, description="Accept a challenger no worse by more than this.")
    floor: float | None = Field(None, description="The worst test score that may be promoted.")


class Range(Section):
    """A range of numbers to search. Whole-number ends give whole numbers."""

    low: int | float = Field(description="The least value.")
    high: int | float = Field(description="The greatest value.")
    log: bool = Field(False, description="Draw on a logarithmic scale.")


class Params(Section):
    """The top level."""

    name: str = Field(
        pattern=r"^\w[\w .-]*$", description="The MLflow experiment and registered model."
    )
    seed: Seed = Field(0, description="For training.")
    threads: PositiveInt = Field(2, description="An input, since it changes the weights.")
    repeats: int = Field(1, ge=1, le=50, description="Rank on this many training seeds.")
    data: DataParams = Field(description="See `data`.")
    split: SplitParams = Field(default_factory=SplitParams, description="See `split`.")
    metric: Metric = Field(
        "accuracy",
        description="For ranking and the gate: `accuracy`, `balanced_accuracy`, `macro_f1`, "
        "`log_loss` or `roc_auc`.",
    )
    variants: dict[str, Annotated[Variant, Field(discriminator="model")]] = Field(
        min_length=1, description="The candidates by name, each with a `model` and its keys."
    )
    gate: GateParams = Field(default_factory=GateParams, description="See `gate`.")
    search: dict[str, dict[str, Range | list[Any]]] = Field(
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

    def variant(self, name: str) -> Variant:
        if name not in self.variants:
            raise UserError(
                f"{layout.PARAMS} has no variant {name!r}. {did_you_mean(name, self.variants)}"
            )
        return self.variants[name]


def read_yaml(path: Path) -> Any:
    """Read YAML 1.2, as DVC does, so that `1e-3` is a number."""
    try:
        return YAML(typ="safe", pure=True).load(path)
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML:\n{error}") from None


def load_params(path: Path = layout.PARAMS) -> Params:
    if not path.is_file():
        raise UserError(
            f"There is no {path} here. Run this in a project's root, "
            "or make a project with `bakeoff init`."
        )
    return parse_params(read_yaml(path), str(path))


def parse_params(content: Any, source: str = str(layout.PARAMS)) -> Params:
    try:
        return Params.model_validate(content)
    except ValidationError as error:
        raise UserError(describe_problems(error, content, source)) from None


def describe_problems(error: ValidationError, content: Any, source: str) -> str:
    problems = dict.fromkeys(_describe(problem, content) for problem in error.errors())
    return "\n".join(f"{source}: {line}" for line in problems)


def _describe(problem: Any, content: Any) -> str:
    keys = []
    for key in problem["loc"]:  # Holds the names of union members too, which are not in the file.
        if key in (range(len(content)) if isinstance(content, list) else _keys_of(content)):
            keys.append(str(key))
            content = content[key]
    place = ".".join(keys) or "top level"
    match problem["type"]:
        case "missing":
            return f"{place}: the key {problem['loc'][-1]!r} is missing"
        case "value_error":
            return f"{place}: {problem['ctx']['error']}"
        case "union_tag_not_found":
            return f"{place}: the key 'model' is missing"
        case "union_tag_invalid":
            model, known = problem["ctx"]["tag"], problem["ctx"]["expected_tags"]
            hint = did_you_mean(model, re.findall(r"\w+", known))
            return f"{place}: unknown model {model!r}. {hint}"
    return f"{place}: {problem['msg']}; received {problem['input']!r}"


def _keys_of(content: Any) -> list[Any]:
    return list(content) if isinstance(content, dict) else []
