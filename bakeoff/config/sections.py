"""The sections of params.yaml that lower layers read, and reading YAML into any section."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bakeoff.config.errors import UserError, did_you_mean

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Key = int | str | Literal[False] | None
FUNCTION = r"^\w+\.\w+$"  # In custom/.
FOUND = "Unset: as the data shows. `false`: none."


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or key for key, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key {key!r}. {did_you_mean(str(key), known)}")
        return given


def _known_encoding(name: str) -> str:
    import chardet

    # Raises a ValueError if the name is unknown.
    chardet.detect(b"a", include_encodings=[name, "ascii", "cp1252", "utf-8"])
    return name


class DataParams(Section):
    """Where the data is, and what its columns mean."""

    folder: str = Field(description="The DVC dependency; the next three are relative to it.")
    train: str = Field(description="A file, a glob, or a folder of class folders.")
    validation: str | None = Field(
        None, description="The same, to rank the variants. Unset: `split.validation` is held out."
    )
    test: str | None = Field(None, description="The same. Unset: `split.test` is held out.")
    target: int | str | None = Field(
        None, description="The label's column: a name, or a position in a file with no header."
    )
    task: Literal["classification", "regression"] | None = Field(
        None, description="`classification`, or `regression` for a quantity. Unset: by `metric`."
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
    delimiter: str | None = Field(
        None,
        pattern=r"^[\t !#-~]$",
        description="Between cells. A file that it does not fit is read by its own.",
    )
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = Field(
        None, description="Of text files that are neither UTF-8 nor UTF-16. Unset: cp1252."
    )
    classes: list[str] | None = Field(None, description="The classes, as written and in order.")
    positive: str | bool | None = Field(
        None, description="With two classes, the one that is looked for. Unset: the rarer."
    )
    features: str | None = Field(
        None,
        pattern=FUNCTION,
        description="`FILE.FUNCTION` in `custom/`, which derives columns from the raw ones.",
    )
    id: Key = Field(None, description=f"Names a row's subject across files and exports. {FOUND}")
    group: Key = Field(
        None,
        description="Rows that share it stay in one split; for image files, `folder`. " + FOUND,
    )
    time: Key = Field(None, description=f"The latest rows by it are held out. {FOUND}")
    near_copies: bool | None = Field(
        None, description="`false`: rows that are nearly equal are separate cases all the same."
    )

    @property
    def paths(self) -> dict[str, str]:
        """Those of `train`, `validation` and `test` that are set, in the order of reading."""
        paths = {"train": self.train, "validation": self.validation, "test": self.test}
        return {key: path for key, path in paths.items() if path is not None}


class SplitParams(Section):
    """How rows are held out."""

    validation: float = Field(
        0.1,
        gt=0,
        lt=1,
        description="Share that ranks the variants, unless `data.validation` is set.",
    )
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


def read_yaml(path: Path, text: str | None = None) -> Any:
    """Read YAML 1.2, as DVC does, so that `1e-3` is a number."""
    try:
        return YAML(typ="safe", pure=True).load(path if text is None else text)
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML:\n{error}") from None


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


def flatten(settings: Any, prefix: str = "") -> dict[str, str]:
    """Nested settings as MLflow params, with dotted keys."""
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if key == "members":
            value = dict(enumerate(value))
        # Keys of other mappings are the user's own text, which MLflow may refuse.
        if isinstance(value, dict) and key not in ("class_weight", "options", "costs"):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = str(value)[:6000]
    return flat


def yaml_line(value: object) -> str:
    """A value on one line, quoted where YAML needs it."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 1 << 30
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump([value], text)
    return text.getvalue().strip()[1:-1]


def validated[Checked: BaseModel](kind: type[Checked], content: Any, source: str) -> Checked:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise UserError(describe_problems(error, content, source)) from None


def known_name(what: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise ValueError(f"unknown {what} {name!r}. {did_you_mean(name, known)}")
    return name
