"""The settings that a search may try, and the variant that each draw stands for."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.sections import Range, describe_problems
from bakeoff.estimators.base import SearchSpace, Unexportable
from bakeoff.estimators.keras.settings import KEYS_FOR_CLASSES, Custom
from bakeoff.estimators.scikit.settings import Scikit
from bakeoff.estimators.variants import Variant, check_suits, members_of
from bakeoff.params import Params
from bakeoff.serving.schema import Schema
from bakeoff.training.executors.local import Executor, WorkerState
from bakeoff.training.trainer import check_exportable

VARIANT: TypeAdapter[Variant] = TypeAdapter(Annotated[Variant, Field(discriminator="model")])
Draw = dict[str, float]  # By key, a number from its range or a position among its choices.


@dataclass(frozen=True)
class Space:
    """Keys may reach inside a setting: `augment.shift`, `options.units`, `members.0.leaves`."""

    base: Variant
    axes: SearchSpace

    def values(self, draw: Draw | None) -> dict[str, object]:
        """The value of each key; without a draw, the variant's own."""
        if draw is None:
            return {key: _look_up(self.base.model_dump(), key) for key in self.axes}
        return {
            key: _rounded(draw[key], axis) if isinstance(axis, Range) else axis[int(draw[key])]
            for key, axis in self.axes.items()
        }

    def settings(self, draw: Draw | None) -> dict[str, object]:
        """The variant as params.yaml would hold it."""
        return _changed(self.base, {} if draw is None else self.values(draw))

    def variant(self, draw: Draw | None) -> Variant:
        return VARIANT.validate_python(self.settings(draw))

    def own_draw(self) -> Draw:
        """Those of the variant's own values that lie in the space."""
        draw: Draw = {}
        for key, value in self.values(None).items():
            if not isinstance(axis := self.axes[key], Range):
                draw |= {key: axis.index(value)} if value in axis else {}
            elif isinstance(value, int | float) and axis.low <= value <= axis.high:
                draw |= {key: value} if not is_whole(axis) or value == int(value) else {}
        return draw


def is_whole(axis: Range) -> bool:
    return isinstance(axis.low, int) and isinstance(axis.high, int)


def space_of(params: Params, name: str) -> Space:
    base = params.variant(name)
    space = Space(base, params.search.get(name) or _default_axes(base, params.data.task))
    for key, axis in space.axes.items():
        place = f"{layout.PARAMS}: search.{name}.{key}"
        if key in ("model", "tuned_trials"):
            raise UserError(f"{place}: this key cannot be searched. Remove it.")
        if axis == []:
            raise UserError(f"{place}: expected at least one choice; received none.")
        if isinstance(axis, Range) and (axis.low >= axis.high or (axis.log and axis.low <= 0)):
            raise UserError(
                f"{place}: expected {'0 < ' * axis.log}low < high; "
                f"received {axis.low} and {axis.high}."
            )
        for value in _extremes(axis):
            _check_value(base, key, value, place)
    return space


def _default_axes(base: Variant, task: str | None) -> SearchSpace:
    idle = KEYS_FOR_CLASSES if task == "regression" else ()
    return {
        key: axis for key, axis in base.search_space().items() if key.split(".")[-1] not in idle
    }


def check_space_suits(name: str, space: Space, schema: Schema) -> None:
    for label, variant in edge_variants(name, space):
        check_suits(label, variant, schema)


def edge_variants(name: str, space: Space) -> Iterator[tuple[str, Variant]]:
    """The variant, then it with each key at each extreme of its axis; with words for each."""
    yield name, space.base
    for key, axis in space.axes.items():
        for value in _extremes(axis):
            with suppress(ValidationError):
                variant = VARIANT.validate_python(_changed(space.base, {key: value}))
                yield f"{name} with {key} {value!r} from its search", variant


def _extremes(axis: Range | list[Any]) -> list[Any]:
    if not isinstance(axis, Range):
        return axis
    return [axis.low, axis.high] + ([] if is_whole(axis) else [(axis.low + axis.high) / 2])


def _check_value(base: Variant, key: str, value: Any, place: str) -> None:
    try:
        settings = _changed(base, {key: value})
    except IndexError, TypeError, ValueError:
        raise UserError(f"{place}: the variant has no such setting.") from None
    try:
        VARIANT.validate_python(settings)
    except ValidationError as error:
        # A rule between two keys, such as momentum's, may be met by the rest of a draw.
        if any(
            problem["type"] != "value_error" or "unknown" in problem["msg"]
            for problem in error.errors()
        ):
            problems = describe_problems(error, settings, place)
            raise UserError(problems.replace(": top level", "").replace(f": {key}:", ":")) from None


def _rounded(number: float, axis: Range) -> float:
    """Three digits are ample, and read well in params.yaml."""
    return int(number) if is_whole(axis) else min(max(float(f"{number:.3g}"), axis.low), axis.high)


def _changed(base: Variant, values: dict[str, Any]) -> dict[str, Any]:
    given = base.model_dump(exclude_unset=True, exclude={"tuned_trials"})
    settings: dict[str, Any] = {"model": base.model} | given
    for key, value in values.items():
        settings = _put(settings, key.split("."), value)
    return settings


def _put(inside: Any, steps: list[str], value: Any) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(inside, list):
        items = list(inside)
        items[int(step)] = _put(items[int(step)], rest, value)
        return items
    inside = dict({} if inside is None else inside)
    return inside | {step: _put(inside.get(step), rest, value)}


def _look_up(inside: Any, key: str) -> Any:
    for step in key.split("."):
        inside = inside[int(step)] if isinstance(inside, list) else (inside or {}).get(step)
    return inside


def check_space_exportable(name: str, space: Space, executor: Executor) -> None:
    """On the workers, so that this process need not load TensorFlow."""
    seen: list[object] = [[]]
    for label, variant in edge_variants(name, space):
        members = members_of(variant)
        models = [
            *((one.function, one.options) for one in members if isinstance(one, Custom)),
            *(one for one in members if isinstance(one, Scikit)),
        ]
        if models not in seen:
            seen.append(models)
            if cause := executor.submit(_refusal, variant).result():
                raise UserError(f"No trial was run for {label}. {cause}")


def _refusal(state: WorkerState, variant: Variant) -> str | None:
    try:
        check_exportable(state.workload, variant)
    except Unexportable as error:
        return str(error)
    return None
