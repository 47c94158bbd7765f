"""What an estimator is given and must do, and the keys that all variants share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from bakeoff.config.errors import UserError
from bakeoff.config.sections import Range, Section
from bakeoff.data.dataset import Dataset
from bakeoff.data.holdout import hold_out
from bakeoff.data.split import Split
from bakeoff.estimators.checkpoint import Checkpoint
from bakeoff.serving.cells import Array
from bakeoff.serving.embedding import Backbone
from bakeoff.serving.encoder import Encoder
from bakeoff.serving.schema import Rows, Schema
from bakeoff.tasks.classification.scores import curve_point
from bakeoff.tasks.goal import Goal
from bakeoff.tasks.regression.scales import TargetScale

if TYPE_CHECKING:
    from onnx import ModelProto

Point = dict[str, float]
EXPORT_TOLERANCE = 2e-3  # The most that an output may change in the export.
CURVE_ROWS = {"": 2_000, "validation_": 10_000}
SearchSpace = dict[str, Range | list[Any]]


class Diverged(Exception):
    """Training blew up. The variant is marked as failed, and the others go on."""


class Unexportable(UserError):
    """A network cannot be stored or served. Its variant is marked as failed, too."""


@dataclass(frozen=True)
class Workload:
    """All that a process needs to train any variant."""

    dataset: Dataset
    split: Split
    final_encoder: Encoder
    fold_encoders: list[Encoder]
    threads: int
    goal: Goal = field(default_factory=Goal)
    # Prepared backbones, by their settings. A cluster's workers lack the files to prepare them.
    backbones: dict[str, dict[str, Backbone]] = field(default_factory=dict)

    def final_fit_data(self, seed: int = 0) -> "FitData":
        """All training rows, with the exported model's encoder and no validation rows."""
        train = self.split.train
        return FitData(self.dataset, self.final_encoder, train, train[:0], seed)


@dataclass(frozen=True)
class Layer:
    name: str
    kind: str
    shape: str
    parameters: int


@dataclass(frozen=True)
class FitData:
    """One fit of one model."""

    dataset: Dataset
    encoder: Encoder
    train: Array
    validation: Array  # Only ever watched: nothing is fitted or stopped on these rows.
    seed: int
    watch: Callable[[Point], None] | None = None  # Gets each point of the learning curves.
    progress: Callable[[float], None] = lambda share: None
    checkpoint: Checkpoint | None = None  # For an estimator that can resume part way through.
    scale: TargetScale | None = None  # For regression: the one on which to learn and to predict.

    def targets(self, rows: Array) -> Array:
        """Class numbers, or float32 values on `scale`."""
        own = self.dataset.targets[rows]
        return self.scale.scaled(own).astype(np.float32) if self.scale else own

    def as_part(self, index: int, count: int) -> "FitData":
        """For one of several fits in turn. The first draws the curves."""
        return replace(
            self,
            watch=None if index else self.watch,
            progress=lambda share: self.progress((index + share) / count),
        )

    def encode(self, rows: Rows, form: str) -> Array:
        """A batch at a time to bound its float64 scratch space."""
        schema = self.dataset.schema
        first = self.encoder.encode(schema, rows.take(slice(1)), form)
        if first.dtype == np.uint8:
            return rows.numbers
        encoded = np.empty((len(rows), first.shape[1]), np.float32)
        for batch in rows.batches():
            encoded[batch] = self.encoder.encode(schema, rows.take(batch), form)
        return encoded

    def training_rows(self, settings: "SingleModel") -> Array:
        if settings.rows_per_class is None:
            return self.train
        labels = self.dataset.labels[self.train]
        firsts = [
            np.flatnonzero(labels == label)[: settings.rows_per_class] for label in set(labels)
        ]
        return self.train[np.sort(np.concatenate(firsts))]

    def stopping_slice(self, rows: Array) -> tuple[Array, Array]:
        """The rows to fit, and a tenth of them to stop on."""
        return hold_out(self.dataset, rows, 0.1, self.seed)

    def class_weights(self, settings: "SingleModel", rows: Array) -> Array:
        return settings.class_weights(self.dataset.schema.classes, self.dataset.class_counts(rows))

    def weighted_rows(
        self, settings: "SingleModel", rows: Array | None = None
    ) -> tuple[Array, Array, Array | None]:
        """The training rows, or these, with targets and any weights, as scikit-learn takes them.

        One all but weightless row for each absent class keeps a column for every class.
        """
        rows = self.training_rows(settings) if rows is None else rows
        if self.scale:
            return rows, self.targets(rows), None
        labels, class_weights = self.dataset.labels[rows], self.class_weights(settings, rows)
        absent = np.setdiff1d(np.arange(len(class_weights)), labels)
        weights = np.concatenate([class_weights[labels], np.full(len(absent), 1e-6)])
        rows = np.concatenate([rows, rows[:1].repeat(len(absent))])
        return rows, np.concatenate([labels, absent]), None if (weights == 1).all() else weights

    def curve_rows(self, train: Array) -> dict[str, Array]:
        """The rows behind each learning curve, by the prefix of its name."""
        parts = {"": train, "validation_": self.validation}
        return {prefix: rows[: CURVE_ROWS[prefix]] for prefix, rows in parts.items()}

    def curve_point(
        self, prefix: str, raw: Array, targets: Array, class_weights: Array | None = None
    ) -> Point:
        """From raw output and `targets`."""
        if self.scale:
            point = self.scale.curve_point(raw[:, 0], targets)
        else:
            point = {k: round(v, 6) for k, v in curve_point(raw, targets, class_weights).items()}
        return {prefix + name: value for name, value in point.items()}


def derived_seed(seed: int, *place: int) -> int:
    """An unrelated seed for each repeat, fold or member, so that seeds 1 and 2 share no fit."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1)[0] >> 1)


class Estimator(ABC):
    """Fits one model again and again, each time from scratch, and predicts with the latest fit."""

    device = "CPU"  # Where it trains, as `Training.device` says it.
    warning: str | None = None  # About that device.
    fits_in_threads = False  # Whether each fit uses one thread, and several may share a process.

    @abstractmethod
    def fit(self, data: FitData) -> None: ...

    @abstractmethod
    def predict(self, rows: Rows) -> Array:
        """Probabilities, not yet calibrated; or one column of values on `FitData.scale`."""

    @abstractmethod
    def export(self, stem: Path) -> "ModelProto":
        """A graph from one of the encoder's forms to `predict`'s output.

        The library's own file may be kept too, as `stem` with a suffix.
        """

    def layers(self) -> list[Layer]:
        return []

    def settings_used(self) -> Mapping[str, object]:
        """In the latest fit: at least those whose values it chose itself."""
        return {}


class AnyVariant(Section):
    """Keys of every variant."""

    FOR_REGRESSION: ClassVar[dict[str, Any]] = {}  # The defaults that differ.

    threshold: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="With two classes: predict the second from this probability. "
        "Unset: the rule that suits `metric`.",
    )
    calibrate: bool | None = Field(
        True,
        description="Fit the probabilities to held-out rows; rule out no class. "
        "Unset: only with a `class_weight`, `log_loss`, or a `metric` that has a decision rule.",
    )
    log_target: bool | None = Field(
        None,
        description="For regression: learn the target's logarithm. `null`: for a skewed target "
        "that is never negative, learn both, and weigh them on held-out rows.",
    )
    tuned_trials: PositiveInt | None = Field(
        None, description="Set by `bakeoff tune`; marks the validation score as optimistic."
    )

    def with_regression_defaults(self, but: Collection[str] = ()) -> Self:
        unset = self.FOR_REGRESSION.keys() - self.model_fields_set - set(but)
        return self.model_copy(update={key: self.FOR_REGRESSION[key] for key in unset})


class SingleModel(AnyVariant):
    """Keys of every model but `ensemble` and `blend`."""

    # What a fit imports. The warm worker loads these ahead, and a recipe names their versions.
    LIBRARIES: ClassVar[tuple[str, ...]] = ()
    CAN_PREDICT_MIDWAY: ClassVar[bool] = False  # So that a search can stop a poor fit.

    class_weight: Literal["balanced"] | dict[str, PositiveFloat] | None = Field(
        None, description="`balanced`, or a weight for each named class (others weigh 1)."
    )
    rows_per_class: PositiveInt | None = Field(
        None, description="Train on at most this many rows of each class."
    )

    def most_rows(self, workload: Workload) -> int:
        """That any fit trains on."""
        rows = len(workload.split.train)
        return min(rows, (self.rows_per_class or rows) * workload.dataset.schema.outputs)

    def class_weights(self, classes: list[str], sizes: Array) -> Array:
        if self.class_weight == "balanced":
            return np.asarray(sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1))
        return np.array([(self.class_weight or {}).get(name, 1.0) for name in classes])

    def prior_ratios(self, classes: list[str], sizes: Array) -> Array:
        """By class: how far weights and `rows_per_class` inflate its share in training."""
        sizes = np.maximum(sizes, 1)
        kept = np.minimum(sizes, self.rows_per_class or sizes)
        return np.asarray(self.class_weights(classes, kept) * kept / sizes)

    def estimator(self, workload: Workload) -> Estimator:
        raise NotImplementedError

    def search_space(self) -> SearchSpace:
        """What `bakeoff tune` tries when params.yaml does not say."""
        raise NotImplementedError

    def mismatch(self, schema: Schema) -> str | None:
        """Why these settings do not suit this data, if they do not."""
        return None

    def check_exportable(self, workload: Workload) -> None:
        """Raise `Unexportable` before training. Tests cover models that run no user's code."""

    def custom_file(self) -> Path | None:
        """The user's code that builds the model."""
        return None

    def own_files(self) -> list[Path]:
        """The user's files, other than code, from which the model is made."""
        return []

    def backbones(self, workload: Workload) -> dict[str, Backbone]:
        """By the name of the graph's input that each feeds."""
        return {}

    def libraries(self) -> tuple[str, ...]:
        """`LIBRARIES`, and any that these settings add."""
        return self.LIBRARIES

    def import_libraries(self) -> None:
        for name in self.libraries():
            import_module(name)


def log_range(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


def even_range(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=False)
