"""A blend, from the folders of the variants that it weighs. Nothing is trained."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from bakeoff.config.errors import listed
from bakeoff.config.files import read_json
from bakeoff.estimators import graphs
from bakeoff.estimators.base import Unexportable, Workload
from bakeoff.estimators.variants import Blend
from bakeoff.serving.embedding import FOLDER, Backbone
from bakeoff.training.export import Sources, export_model, recipe_of
from bakeoff.training.model_folder import link_backbones
from bakeoff.training.postprocessing import fit_postprocessor
from bakeoff.training.results import Training, load_trained, load_training


def blend_variants(
    workload: Workload, blend: Blend, folders: dict[str, Path], target: Path
) -> Training:
    trainings = {name: load_training(name, folder.parent) for name, folder in folders.items()}
    if not (names := [name for name in sorted(folders) if trainings[name].status == "ok"]):
        raise Unexportable(f"All that it would blend has failed: {listed(folders)}.")
    results = [load_trained(folders[name]) for name in names]
    sources = Sources(
        list(np.stack([result.blendable for result in results], axis=1)),
        np.stack([result.outputs for result in results]),
        np.stack([result.probed for result in results]),
    )
    postprocessor = fit_postprocessor(workload, blend, sources.held_out[0], slice(None))
    weights = dict(zip(names, postprocessor.weights.tolist(), strict=True))
    kept = [name for name in names if weights[name] or postprocessor.max_deviation < math.inf]
    stored = {name: read_json(folders[name] / "model.json") for name in kept}
    graph = graphs.blend(
        [onnx.load(folders[name] / "model.onnx") for name in kept],
        [type(postprocessor.output)(**stored[name]["output"]) for name in kept],
        [weights[name] for name in kept],
        postprocessor.max_deviation,
    )
    layers = [
        replace(layer, name=f"{name} {layer.name}")
        for name in kept
        for layer in trainings[name].layers
    ]
    backbones: dict[str, Backbone] = {}
    for name in kept:
        own = {key: Backbone(**keys) for key, keys in stored[name]["backbones"].items()}
        link_backbones(own.values(), folders[name] / FOLDER, target)
        backbones |= own
    return replace(
        export_model(workload, blend, sources, postprocessor, graph, layers, backbones, target),
        recipe=recipe_of(workload, blend, [trainings[name].recipe for name in names]),
        weights={
            name: round(weights[name], 3) for name in sorted(names, key=lambda n: -weights[n])
        },
        log_weight=round(sum(weights[name] * trainings[name].log_weight for name in kept), 3),
        device=max((trainings[name].device for name in kept), key=lambda device: device != "CPU"),
    )
