"""Writing a model's folder, whether its variant was fitted or blended."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto

from bakeoff.config import layout
from bakeoff.config.files import digest_of_value, write_json
from bakeoff.estimators.base import Layer, Workload
from bakeoff.estimators.variants import Variant, members_of, own_files_digest, uses_custom_code
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.embedding import Backbone
from bakeoff.serving.model import FORMAT
from bakeoff.serving.numeric_output import NumericOutput
from bakeoff.tasks.classification.decision import HAVE_A_RULE, NEED_CALIBRATION
from bakeoff.training.intervals import with_intervals
from bakeoff.training.model_folder import copy_serving_code
from bakeoff.training.postprocessing import Postprocessor, cross_fitted
from bakeoff.training.probes import plan_probes
from bakeoff.training.results import Trained, Training
from bakeoff.training.support import sole_support
from bakeoff.workspace import installation
from bakeoff.workspace.inputs import custom_code


@dataclass(frozen=True)
class Sources:
    """The outputs that a `Postprocessor` takes."""

    held_out: list[Array]  # By repeat.
    checked: Array  # Of `rows_to_check`.
    probed: Array


def rows_to_check(workload: Workload) -> Array:
    return workload.split.train[:256]


def export_model(
    workload: Workload,
    variant: Variant,
    sources: Sources,
    postprocessor: Postprocessor,
    graph: ModelProto,
    layers: list[Layer],
    backbones: dict[str, Backbone],
    folder: Path,
) -> Training:
    schema, probes = workload.dataset.schema, plan_probes(workload)
    repeats: Sequence[Any] = cross_fitted(workload, variant, sources.held_out)
    output = postprocessor.output
    if isinstance(output, NumericOutput):
        output, graph, repeats = with_intervals(workload, output, graph, repeats)
    trained = Trained(
        rows_to_check(workload),
        postprocessor.outputs(sources.checked),
        np.stack([predictions.outputs for predictions in repeats]),
        np.stack([predictions.predicted for predictions in repeats]),
        np.stack([postprocessor.outputs(repeat) for repeat in sources.held_out]),
        probed := postprocessor.outputs(sources.probed),
    )
    copy_serving_code(folder)
    np.savez(folder / "predictions.npz", **vars(trained))
    (folder / "model.onnx").write_bytes(graph.SerializeToString(deterministic=True))
    parts = {"schema": schema, "encoder": workload.final_encoder, "output": output}
    parts["backbones"] = dict(sorted(backbones.items()))
    write_json(folder / "model.json", {"format": FORMAT} | parts, compact=True)
    shutil.copyfile(layout.SEEN, folder / "seen.npz")
    return Training(
        "ok",
        threads=workload.threads,
        parameters=sum(layer.parameters for layer in layers),
        temperature=output.temperature if isinstance(output, ClassOutput) else 1.0,
        layers=layers,
        shifted={} if backbones else probes.accuracy_when_moved(probed),
        importance=probes.importance(probed, postprocessor.output),
        support=None if schema.image else sole_support(probes.names, *probes.skill(probed)),
        goal=workload.goal,
    )


def recipe_of(workload: Workload, variant: Variant, blended: Sequence[str] = ()) -> str:
    """Unlike a cache key, it names bakeoff's release: an edited comment makes no new model.

    `blended` holds the recipes of the variants that a blend weighs.
    """
    dataset, split = workload.dataset, workload.split
    parts = [np.sort(dataset.identities[rows]) for rows in (split.train, split.held_out)]
    rows = [hashlib.sha256(part.tobytes()).hexdigest() for part in parts]
    libraries = [name for member in members_of(variant) for name in member.libraries()]
    software = installation.library_versions(["bakeoff", *libraries])
    custom = custom_code() if uses_custom_code(variant) else {}
    shaping = NEED_CALIBRATION if variant.calibrate is None else HAVE_A_RULE
    rule = workload.goal if workload.goal.metric_name in shaping else None
    settings = [variant.model_dump(), rule, sorted(blended), *own_files_digest(variant)]
    return digest_of_value([dataset.digest, rows, settings, custom, software])
