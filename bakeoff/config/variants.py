"""The settings of each kind of model. The descriptions become docs/params.md."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from bakeoff.config.section import Section

Share = Annotated[float, Field(ge=0, lt=1)]
Scaling = Literal["none", "unit", "standard", "robust", "per_image"]
Optimizer = Literal["sgd", "adam", "adamw", "rmsprop"]
Schedule = Literal["constant", "cosine", "linear"]


class Augment(Section):
    """Random changes to each training image, drawn anew at every step."""

    shift: Share = Field(0, description="Largest move, as a share of the side.")
    rotate: float = Field(0, ge=0, le=180, description="Largest turn, in degrees.")
    zoom: Share = Field(0, description="Largest change of size, as a share.")
    flip: bool = Field(False, description="Mirror half of the images left to right.")


class AnyVariant(Section):
    """Keys of every variant."""

    threshold: float | None = Field(
        None, gt=0, lt=1, description="With two classes: predict the second from this probability."
    )
    calibrate: bool = Field(True, description="Fit a temperature on held-out predictions.")
    tuned_trials: PositiveInt | None = Field(
        None, description="Set by `bakeoff tune`; marks the validation score as optimistic."
    )


class SingleModel(AnyVariant):
    """Keys of every model but `ensemble`."""

    class_weight: Literal["balanced"] | dict[str, PositiveFloat] | None = Field(
        None, description="`balanced`, or a weight for each named class (others weigh 1)."
    )
    rows_per_class: PositiveInt | None = Field(
        None, description="Train on at most this many rows of each class."
    )


class Neural(SingleModel):
    """Keys of every Keras model: `mlp`, `cnn`, `tabular` and `custom`."""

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
    loss: Literal["cross_entropy", "squared_error"] = Field(
        "cross_entropy", description="`cross_entropy` or `squared_error`."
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
    calibrate: bool = False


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
    """A network for tables, with embeddings for categories and tuned defaults."""

    model: Literal["tabular"]
    hidden: list[PositiveInt] | None = Field(
        None, description="Layer widths. Unset: chosen from the number of rows."
    )
    dropout: Share | None = Field(None, description="Unset: chosen from the number of rows.")
    scaling: Scaling | None = "robust"


class Custom(Neural):
    """Your own Keras network: see custom/README.md."""

    model: Literal["custom"]
    function: str = Field(
        pattern=r"^\w+\.\w+$", description="`FILE.FUNCTION`, for a function in `custom/FILE.py`."
    )
    options: dict[str, object] = Field({}, description="Keyword arguments for that function.")
    calibrate: bool = False


class Boosted(SingleModel):
    """scikit-learn's histogram gradient boosting, with tuned defaults."""

    model: Literal["boosted"]
    rounds: PositiveInt = Field(300, description="Most rounds of boosting.")
    learning_rate: PositiveFloat = Field(0.1, description="Shrinkage of each tree.")
    leaves: int = Field(31, ge=2, description="Most leaves a tree.")
    min_rows_per_leaf: PositiveInt | None = Field(None, description="Unset: by number of rows.")
    l2: float = Field(1.0, ge=0, description="L2 penalty on leaf values.")
    feature_share: float = Field(0.5, gt=0, le=1, description="Columns that a split may use.")
    early_stopping: PositiveInt | None = Field(
        10, description="Stop after this many rounds without gain on a tenth of the training rows."
    )


NeuralVariant = Mlp | Cnn | Tabular | Custom
Member = NeuralVariant | Boosted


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


Variant = Member | Ensemble


def members_of(variant: Variant) -> list[Member]:
    return list(variant.members) if isinstance(variant, Ensemble) else [variant]
