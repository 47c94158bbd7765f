"""The keys of `model: pretrained`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from bakeoff.config.errors import UserError
from bakeoff.estimators import base
from bakeoff.estimators.linear_estimator import LinearEstimator
from bakeoff.estimators.pretrained.sources import local_files
from bakeoff.serving.embedding import Backbone
from bakeoff.serving.schema import Schema

Paths = Annotated[list[str], BeforeValidator(lambda own: [own] if isinstance(own, str) else own)]


class Pretrained(base.SingleModel):
    """A linear model on a frozen backbone's embeddings, and on all that `linear` reads."""

    LIBRARIES = ("PIL.Image", "scipy.sparse", "tokenizers")

    model: Literal["pretrained"]
    backbone: Paths = Field(
        [],
        description="An ONNX file or a model's folder; or a list of one for images and one for "
        "text. Unset: DINOv2-small and MiniLM, from huggingface.co.",
    )
    image_size: int | None = Field(
        None,
        ge=28,
        le=1024,
        description="The side of the square that the backbone sees. Time grows with its square. "
        "Unset: 140 for DINOv2, and else the graph's own or 224.",
    )
    crop: float | None = Field(
        0.875,
        gt=0,
        le=1,
        description="The share of the shorter side that it sees, about the centre. "
        "`null`: the whole image, squeezed.",
    )
    int8: bool = Field(
        True, description="Round safetensors' weights: a quarter of the size, and faster."
    )
    l2: PositiveFloat = Field(1.0, description="The head's L2 penalty.")

    def estimator(self, workload: base.Workload) -> base.Estimator:
        return LinearEstimator(self, self.l2, workload)

    def search_space(self) -> base.SearchSpace:
        return {"l2": base.log_range(0.03, 100.0)}

    def mismatch(self, schema: Schema) -> str | None:
        if embedded_kinds(schema):
            return None
        return "pretrained reads images or text, and the data has neither."

    def own_files(self) -> list[Path]:
        return [file for path in self.backbone for file in local_files(Path(path)).values()]

    def backbones(self, workload: base.Workload) -> dict[str, Backbone]:
        from bakeoff.estimators.pretrained.backbones import prepare_backbones

        schema = workload.dataset.schema
        key = repr([self.backbone, self.image_size, self.int8, self.crop])
        if key not in workload.backbones:
            if fault := self.mismatch(schema):
                raise UserError(fault)
            workload.backbones[key] = prepare_backbones(
                self.backbone,
                embedded_kinds(schema),
                self.image_size,
                self.int8,
                self.crop,
                schema.bits,
            )
        return workload.backbones[key]


def embedded_kinds(schema: Schema) -> list[str]:
    return ["image"] if schema.image else [k for k in ("image", "text") if schema.named(k)]
