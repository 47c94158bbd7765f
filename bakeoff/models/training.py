"""The train stage: fit every fold and repeat of a variant, calibrate it and export it."""

import hashlib
import shutil
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import digest_of_value, write_json
from bakeoff.config.params import Params
from bakeoff.config.process import note
from bakeoff.data.digests import variant_inputs
from bakeoff.inference import runtime
from bakeoff.inference.runtime import Array
from bakeoff.models.fitting import FoldResult, Trainer, Workload, load_workload
from bakeoff.models.folds import fit_all
from bakeoff.models.graphs import join
from bakeoff.models.lesson import Diverged
from bakeoff.models.results import Training, save_training
from bakeoff.models.suitability import check_suits
from bakeoff.statistics.calibration import apply_temperature, fit_temperature

ROWS_TO_CHECK_EXPORT = 256


def train_variant(params: Params, name: str) -> None:
    variant, workload = params.variant(name), load_workload(params.threads)
    check_suits(name, variant, workload.dataset.schema)
    trainer = Trainer(workload, variant)
    started = time.perf_counter()
    try:
        repeats = fit_all(trainer, params, name)
        seconds = time.perf_counter() - started
        training = _export(trainer, repeats, layout.MODELS / name)
    except Diverged as error:
        note(f"{name} diverged, and will not be ranked: {error}")
        save_training(name, Training("failed", f"Training diverged: {error}"))
        return
    save_training(name, training)
    write_json(layout.TIMINGS / f"{name}.json", {"training_seconds": round(seconds, 3)})
    note(f"{name}: trained {training.parameters:,} parameters in {seconds:.1f} s")


def _export(trainer: Trainer, repeats: list[list[FoldResult]], folder: Path) -> Training:
    workload, variant = trainer.workload, trainer.variant
    dataset, split, schema = workload.dataset, workload.split, workload.dataset.schema
    held_out = [np.concatenate([fold.probabilities for fold in folds]) for folds in repeats]
    temperature = 1.0
    if variant.calibrate:
        temperature = fit_temperature(held_out[0], dataset.labels[split.held_out])

    def calibrated(probabilities: Array) -> Array:
        return apply_temperature(probabilities, temperature).astype(np.float32)

    sample = split.train[:ROWS_TO_CHECK_EXPORT]
    reference = calibrated(trainer.predict(dataset.rows.take(sample)))
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(
        folder / "answers.npz",
        rows=sample,
        probabilities=reference,
        held_out=np.stack([calibrated(its) for its in held_out]),
    )
    graphs = []
    layers: list[dict[str, Any]] = []
    for number, learner in enumerate(trainer.learners, 1):
        member = f"member-{number}" if len(trainer.learners) > 1 else ""
        graphs.append(learner.export(folder / f"{member or 'model'}.keras"))
        layers += [its | {"name": f"{member} {its['name']}".strip()} for its in learner.layers()]
    graph = join(graphs, temperature, len(schema.classes))
    (folder / "model.onnx").write_bytes(graph.SerializeToString(deterministic=True))
    _store_runtime(workload, variant.threshold, folder)

    probes = {
        key: round(float(np.mean([fold.probes[key] for fold in repeats[0]])), 6)
        for key in repeats[0][0].probes
    }
    return Training(
        "ok",
        recipe=_recipe(trainer),
        threads=workload.threads,
        parameters=sum(layer["parameters"] for layer in layers),
        temperature=temperature,
        layers=layers,
        curves=repeats[0][0].curves,
        shifted=probes if schema.image else {},
        importance={} if schema.image else dict(sorted(probes.items(), key=lambda its: -its[1])),
    )


def _store_runtime(workload: Workload, threshold: float | None, folder: Path) -> None:
    dataset, split = workload.dataset, workload.split
    shutil.copyfile(runtime.__file__, folder / "runtime.py")
    description = {
        "format": runtime.FORMAT,
        "schema": asdict(dataset.schema),
        "state": workload.final_state,
        "threshold": threshold,
    }
    write_json(folder / "model.json", description, compact=True)
    # Validation rows count as seen: they chose this model and its temperature.
    seen = np.concatenate([split.train, split.held_out])
    groups = dataset.groups_of(seen)
    np.savez(
        folder / "seen.npz",
        rows=np.unique(dataset.identities[seen]),
        groups=np.empty(0, np.uint64) if groups is None else np.unique(groups),
    )


def _recipe(trainer: Trainer) -> str:
    dataset, split = trainer.workload.dataset, trainer.workload.split
    parts = [np.sort(dataset.identities[rows]) for rows in (split.train, split.held_out)]
    rows = [hashlib.sha256(part.tobytes()).hexdigest() for part in parts]
    return digest_of_value([dataset.digest, rows, variant_inputs(trainer.variant)])
