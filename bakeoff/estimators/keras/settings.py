"""The Keras models' keys, and the values chosen for those left unset. It needs no TensorFlow."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from bakeoff.config.sections import FUNCTION, Section
from bakeoff.estimators import base
from bakeoff.estimators.linear import Linear
from bakeoff.serving.schema import Schema
from bakeoff.workspace.custom import file_of

Share = Annotated[float, Field(ge=0, lt=1)]
Scaling = Literal["none", "unit", "standard", "robust", "per_image"]
Optimizer = Literal["sgd", "adam", "adamw", "rmsprop"]
Schedule = Literal["constant", "cosine", "linear"]
Loss = Literal["cross_entropy", "squared_error", "absolute_error"]
LOSS_OF_METRIC = {"rmse": "squared_error", "mae": "absolute_error"}
KEYS_FOR_CLASSES = ("label_smoothing", "output")
SMALL_TABLE = 2_000
SHORT_RUN = 8  # Fewer epochs leave nothing to overfit, and may leave much to learn.


class Augment(Section):
    """Random changes to each training image, drawn anew at every step."""

    shift: Share = Field(0, description="Largest move, as a share of the side.")
    rotate: float = Field(0, ge=0, le=180, description="Largest turn, in degrees.")
    zoom: Share = Field(0, description="Largest change of size, as a share.")
    flip: bool = Field(False, description="Mirror half of the images left to right.")


class Neural(base.SingleModel):
    """Keys of every Keras model: `mlp`, `cnn`, `tabular` and `custom`."""

    LIBRARIES = ("keras", "tensorflow", "tf2onnx.convert")
    CAN_PREDICT_MIDWAY = True
    FOR_REGRESSION: ClassVar = {"loss": None}

    scaling: Scaling | None = Field(
        None,
        description="`none`, `unit` (0 to 1), `standard`, `robust` (tables: median, quartiles and "
        "smooth clipping) or `per_image`. Unset: `unit` for images, `standard` for tables.",
    )
    optimizer: Optimizer = Field("adam", description="`sgd`, `adam`, `adamw` or `rmsprop`.")
    learning_rate: PositiveFloat = Field(1e-3, description="The rate, or a schedule's peak.")
    momentum: Share = Field(0, description="For `sgd` and `rmsprop`.")
    weight_decay: float = Field(0, ge=0, description="Decoupled decay of kernels and embeddings.")
    schedule: Schedule = Field("constant", description="`constant`, or `cosine` or `linear` to 0.")
    warmup: Share = Field(0, description="Share of the steps over which the rate rises from 0.")
    epochs: PositiveInt | None = Field(10, description="Unset: chosen from the number of rows.")
    batch_size: PositiveInt | Literal["full"] | None = Field(
        32, description="Rows a step, or `full`. Unset: chosen from the number of rows."
    )
    shuffle: bool = Field(True, description="`false` takes the rows in file order.")
    loss: Loss | None = Field(
        "cross_entropy",
        description="`cross_entropy` (classes), `squared_error` or `absolute_error` (regression). "
        "`null`: the one that suits `metric`.",
    )
    label_smoothing: Share = Field(0, description="Share of each target spread over all classes.")
    early_stopping: PositiveInt | None = Field(
        None,
        description="Stop after this many epochs without a better loss on a tenth of the "
        "training rows, and keep the best weights.",
    )
    augment: Augment | None = Field(None, description="For images: see `augment`.")

    @model_validator(mode="after")
    def refuse_idle_momentum(self) -> Self:
        if self.momentum and self.optimizer not in ("sgd", "rmsprop"):
            raise ValueError(f"momentum needs optimizer sgd or rmsprop, not {self.optimizer}")
        return self

    def import_libraries(self) -> None:
        from bakeoff.estimators.keras import estimator  # noqa: F401 (It sets TensorFlow up first.)

        super().import_libraries()

    def estimator(self, workload: base.Workload) -> base.Estimator:
        from bakeoff.estimators.keras.estimator import KerasEstimator

        return KerasEstimator(cast(NeuralVariant, self), workload)

    def search_space(self) -> base.SearchSpace:
        """The length of training is left as it is."""
        is_sgd = self.optimizer == "sgd"
        space: base.SearchSpace = {
            "learning_rate": base.log_range(3e-3, 1.0) if is_sgd else base.log_range(2e-4, 3e-2),
            "weight_decay": base.log_range(1e-5, 1e-2) if is_sgd else base.log_range(1e-4, 0.2),
        }
        match self:
            case Mlp():
                space |= _width_space(self.hidden)
            case Tabular():
                space |= _width_space([256, 256, 256] if self.hidden is None else self.hidden)
            case Cnn():
                space |= {"dense": [64, 128, 256], "dropout": base.even_range(0.0, 0.4)}
        if isinstance(self, TunedNeural):
            return space | {"label_smoothing": base.even_range(0.0, 0.2)}
        return space | {"batch_size": [32, 64, 128, 256], "schedule": ["constant", "cosine"]}

    def mismatch(self, schema: Schema) -> str | None:
        if self.loss == ("cross_entropy" if schema.is_regression else "absolute_error"):
            return f"loss: {self.loss} is not for {schema.task}. Remove it."
        for key in KEYS_FOR_CLASSES if schema.is_regression else ():
            if key in self.model_fields_set and getattr(self, key):
                return f"{key} is not for regression. Remove it."
        if isinstance(self, Mlp) and self.output == "sigmoid" and len(schema.classes) != 2:
            return f"output: sigmoid needs two classes, and the data has {len(schema.classes)}."
        if schema.image and (isinstance(self, Tabular) or self.scaling == "robust"):
            return "tabular and scaling: robust are for tables. For images, use cnn or mlp."
        if not schema.image and (
            isinstance(self, Cnn) or self.scaling == "per_image" or self.augment
        ):
            return (
                "cnn, augment and scaling: per_image are for images. "
                "If the columns are pixels, set data.image to [height, width, channels]."
            )
        return None


class Mlp(Neural):
    """A dense network that does exactly what its keys say."""

    model: Literal["mlp"]
    hidden: list[PositiveInt] = Field([], description="Layer widths; none is a linear model.")
    activation: Literal["relu", "leaky_relu", "silu", "gelu", "tanh", "sigmoid"] = Field(
        "relu", description="`relu`, `leaky_relu` (slope 0.2), `silu`, `gelu`, `tanh`, `sigmoid`."
    )
    dropout: Share = Field(0, description="After each hidden layer.")
    output: Literal["softmax", "sigmoid"] = Field(
        "softmax", description="`softmax`, or one `sigmoid` unit for two classes."
    )
    initial_weights: float | None = Field(None, description="Start all weights and biases here.")
    calibrate: bool | None = None


class TunedNeural(Neural):
    optimizer: Optimizer = "adamw"
    schedule: Schedule = "cosine"
    warmup: Share = 0.15
    learning_rate: PositiveFloat = 0.012
    weight_decay: float = Field(0.1, ge=0)
    epochs: PositiveInt | None = None
    batch_size: PositiveInt | Literal["full"] | None = None
    label_smoothing: Share = 0.1


class Cnn(TunedNeural):
    """A convolutional network for images of any size, with tuned defaults."""

    model: Literal["cnn"]
    filters: list[PositiveInt] | None = Field(
        None, min_length=1, description="Filters of each convolution. Unset: by image size."
    )
    first_kernel: int = Field(
        5,
        ge=3,
        le=11,
        description="Least side of the first convolution, on images from 16 pixels. "
        "3 keeps finer texture, and takes longer.",
    )
    dense: PositiveInt = Field(192, description="Width of the layer before the output.")
    dropout: Share = Field(0, description="Before the output.")
    schedule: Schedule = "linear"
    learning_rate: PositiveFloat = 0.015
    label_smoothing: Share = 0.15


class Tabular(TunedNeural):
    """A network for tables, with embeddings for categories. It regularises itself by the data."""

    model: Literal["tabular"]
    hidden: list[PositiveInt] | None = Field(
        None, description="Layer widths. Unset: chosen from the number of rows."
    )
    dropout: Share | None = Field(None, description="Unset: chosen from the number of rows.")
    scaling: Scaling | None = "robust"

    def libraries(self) -> tuple[str, ...]:
        return *self.LIBRARIES, *Linear.LIBRARIES

    def estimator(self, workload: base.Workload) -> base.Estimator:
        from bakeoff.estimators.keras.two_runs import TwoRuns

        is_default = self.epochs is None and self.early_stopping is None
        return TwoRuns(self, workload) if is_default else super().estimator(workload)


class Custom(Neural):
    """Your own Keras network: see custom/README.md."""

    model: Literal["custom"]
    function: str = Field(
        pattern=FUNCTION, description="`FILE.FUNCTION`, for a function in `custom/FILE.py`."
    )
    options: dict[str, object] = Field({}, description="Keyword arguments for that function.")
    calibrate: bool | None = None

    def custom_file(self) -> Path:
        return file_of(self.function)

    def check_exportable(self, workload: base.Workload) -> None:
        from bakeoff.estimators.keras.export_check import dry_run_export

        dry_run_export(self, workload)


NeuralVariant = Mlp | Cnn | Tabular | Custom


def _width_space(hidden: list[int]) -> base.SearchSpace:
    if not hidden:
        return {}
    widths = [[max(1, int(width * factor)) for width in hidden] for factor in (0.5, 1, 2, 4)]
    return {
        "hidden": widths[:3] if max(hidden) > 128 else widths,
        "dropout": base.even_range(0.0, 0.4),
    }


def resolve[Settings: Neural](settings: Settings, workload: base.Workload, rows: int) -> Settings:
    """The same settings, with a value for each that was left unset."""
    schema = workload.dataset.schema
    chosen = _for_images(schema.image, rows) if schema.image else _for_tables(rows)
    # A number is often a size, a place or an angle, which augmentation would falsify.
    if schema.is_regression or (settings.epochs or chosen["epochs"]) < SHORT_RUN:
        chosen.pop("augment", None)
    if not isinstance(settings, Cnn | Tabular):
        chosen = {key: chosen[key] for key in ("scaling", "batch_size", "epochs")}
    chosen["loss"] = LOSS_OF_METRIC.get(workload.goal.metric_name, "cross_entropy")
    unset = {key: value for key, value in chosen.items() if getattr(settings, key) is None}
    return settings.model_copy(update=unset)


def short_run(given: Tabular, rows: int) -> Tabular:
    """A network too small, and a run too short, to memorise. Keys that the user changed stay."""
    epochs = 5 if rows < SMALL_TABLE else int(np.clip(round(80_000 / rows), 1, 4))
    short = {"hidden": [128, 128], "dropout": 0.3, "learning_rate": 0.02, "label_smoothing": 0.0}
    unchanged = (key for key in short if getattr(given, key) == Tabular.model_fields[key].default)
    return given.model_copy(update={"epochs": epochs} | {key: short[key] for key in unchanged})


def further_epochs(given: Neural, epochs: int) -> int:
    """The length of a second run, for when a short default run underfits."""
    is_default = isinstance(given, Cnn) and given.epochs is None
    return 4 * epochs if is_default and epochs < SHORT_RUN else 0


def _for_images(shape: list[int], rows: int) -> dict[str, Any]:
    side = min(shape[:2])
    filters = [32, 64, 64] if side >= 16 else [32, 32, 64]
    if 16 <= side < 32 and shape[2] == 1 and rows > 20_000:
        filters = [8, 32]
    return {
        "scaling": "unit",
        "batch_size": _power_of_two(rows / 50, 16, 128),
        "epochs": int(np.clip(round(110_000 / rows), 2, 40)),
        "filters": filters,
        "augment": Augment(shift=0.07, rotate=8, zoom=0.08),
    }


def _for_tables(rows: int) -> dict[str, Any]:
    small = rows < SMALL_TABLE
    batch = (rows / 10, 16, 64) if small else (rows / 40, 64, 256 if rows < 200_000 else 1024)
    return {
        "scaling": "standard",
        "batch_size": _power_of_two(*batch),
        "epochs": 40 if small else int(np.clip(round(700_000 / rows), 3, 60)),
        "hidden": [256, 256] if small else [256, 256, 256],
        "dropout": 0.2 if small else 0.05,
    }


def _power_of_two(near: float, least: int, most: int) -> int:
    return int(np.clip(2 ** round(np.log2(near)), least, most))
