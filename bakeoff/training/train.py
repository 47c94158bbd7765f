"""The train stage: fit every fold and repeat of a variant, calibrate it and export it."""

import hashlib
import os
import shutil
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bakeoff.config import layout
from bakeoff.config.files import digest_of_value, write_json
from bakeoff.config.process import note, prepare_progress_bars
from bakeoff.estimators.base import Diverged, FitData, Layer, Unexportable, Workload
from bakeoff.estimators.graphs import join
from bakeoff.estimators.variants import Variant, check_suits, members_of, uses_custom_code
from bakeoff.params import Params
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.model import FORMAT
from bakeoff.training.executors import local
from bakeoff.training.executors.cluster import open_executor
from bakeoff.training.model_folder import copy_serving_code
from bakeoff.training.results import Training, save_training, save_training_seconds
from bakeoff.training.support import sole_support
from bakeoff.training.trainer import (
    FoldResult,
    Trainer,
    check_exportable,
    derived_seed,
    load_workload,
    output_of,
)
from bakeoff.workspace import installation
from bakeoff.workspace.inputs import custom_code

ROWS_TO_CHECK_EXPORT = 256
BAR = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"


def train_variant(params: Params, name: str) -> None:
    variant, workload = params.variant(name), load_workload(params.threads)
    check_suits(name, variant, workload.dataset.schema)
    trainer = Trainer(workload, variant)
    for warning in {estimator.warning for estimator in trainer.estimators} - {None}:
        note(str(warning))
    try:
        check_exportable(workload, variant)
        started = time.perf_counter()
        repeats = fit_all(trainer, params, name)
        seconds = time.perf_counter() - started
        training = _export(trainer, repeats, layout.MODELS / name)
    except Diverged as error:
        note(f"{name} diverged, and will not be ranked: {error}")
        _save_failure(name, f"Training diverged: {error}", trainer)
        return
    except Unexportable as error:
        note(f"{name} failed, and will not be ranked: {error}")
        _save_failure(name, str(error), trainer)
        return
    save_training(name, training)
    save_training_seconds(name, seconds)
    size = f"{training.parameters:,} parameters"
    note(f"{name}: trained {size} in {seconds:.1f} s on {training.device}")


def _save_failure(name: str, cause: str, trainer: Trainer) -> None:
    shutil.rmtree(layout.MODELS / name, ignore_errors=True)  # What an export left half done.
    save_training(name, Training("failed", cause, device=trainer.device))


def _export(trainer: Trainer, repeats: list[list[FoldResult]], folder: Path) -> Training:
    workload, variant = trainer.workload, trainer.variant
    dataset, split, schema = workload.dataset, workload.split, workload.dataset.schema
    held_out = [np.concatenate([fold.probabilities for fold in folds]) for folds in repeats]
    output = output_of(workload, variant, held_out[0])
    sample = split.train[:ROWS_TO_CHECK_EXPORT]
    reference = output.calibrate(trainer.predict(dataset.rows.take(sample)))
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(
        folder / "predictions.npz",
        rows=sample,
        probabilities=reference,
        held_out=np.stack([output.calibrate(raw) for raw in held_out]),
    )
    graphs = []
    layers: list[Layer] = []
    for number, estimator in enumerate(trainer.estimators, 1):
        member = f"member-{number}" if len(trainer.estimators) > 1 else ""
        graphs.append(estimator.export(folder / (member or "model")))
        layers += [replace(row, name=f"{member} {row.name}".strip()) for row in estimator.layers()]
    graph = join(graphs, len(schema.classes))
    (folder / "model.onnx").write_bytes(graph.SerializeToString(deterministic=True))
    _store_served_files(workload, output, folder)

    probes = {
        key: round(float(np.mean([fold.probes[key] for fold in repeats[0]])), 6)
        for key in repeats[0][0].probes
    }
    return Training(
        "ok",
        recipe=_recipe(trainer),
        threads=workload.threads,
        parameters=sum(layer.parameters for layer in layers),
        temperature=output.temperature,
        layers=layers,
        curves=repeats[0][0].curves,
        shifted=probes if schema.image else {},
        importance={} if schema.image else dict(sorted(probes.items(), key=lambda item: -item[1])),
        device=trainer.device,
        support=sole_support([fold.skill for fold in repeats[0]]),
    )


def _store_served_files(workload: Workload, output: ClassOutput, folder: Path) -> None:
    copy_serving_code(folder)
    schema, encoder = workload.dataset.schema, workload.final_encoder
    description = {"format": FORMAT, "schema": schema, "encoder": encoder, "output": output}
    write_json(folder / "model.json", description, compact=True)
    shutil.copyfile(layout.SEEN, folder / "seen.npz")


def _recipe(trainer: Trainer) -> str:
    """Unlike a cache key, it names bakeoff's release: an edited comment makes no new model."""
    dataset, split = trainer.workload.dataset, trainer.workload.split
    parts = [np.sort(dataset.identities[rows]) for rows in (split.train, split.held_out)]
    rows = [hashlib.sha256(part.tobytes()).hexdigest() for part in parts]
    variant = trainer.variant
    libraries = [name for member in members_of(variant) for name in member.libraries()]
    software = installation.library_versions(["bakeoff", *libraries])
    custom = custom_code() if uses_custom_code(variant) else {}
    return digest_of_value([dataset.digest, rows, variant.model_dump(), custom, software])


def fit_all(trainer: Trainer, params: Params, name: str) -> list[list[FoldResult]]:
    """Each repeat's folds. The trainer is left holding the model to export."""
    folds = len(trainer.workload.split.folds)
    jobs = [(repeat, fold) for repeat in range(params.repeats) for fold in range(folds)]
    if folds == 1:  # The first repeat's fit is the model to export, so it is made here, and last.
        del jobs[0]
    futures: dict[tuple[int, int], Future[FoldResult]] = {}
    prepare_progress_bars()
    bar = tqdm(desc=name, total=len(jobs) + 1, bar_format=BAR, leave=False, disable=None)

    def progress(share: float) -> None:
        bar.update(sum(future.done() for future in futures.values()) + share - bar.n)

    state = local.WorkerState(trainer.workload, progress, trainer)
    with (
        bar,
        open_executor(state, os.getenv(local.SCHEDULER_VARIABLE) if jobs else None) as executor,
    ):
        for job in jobs:
            futures[job] = executor.submit(_fit_fold, trainer.variant, params.seed, *job)
        try:
            results = _fit_for_export(state, trainer, params.seed)
        except Diverged:
            for future in futures.values():
                future.result()  # Report the failure that one process would have met first.
            raise
        for job, future in futures.items():
            results[job] = future.result()
            progress(1)
    return [[results[repeat, fold] for fold in range(folds)] for repeat in range(params.repeats)]


def _fit_fold(
    state: local.WorkerState, variant: Variant, seed: int, repeat: int, fold: int
) -> FoldResult:
    return state.trainer(variant).fit_fold(
        fold, derived_seed(seed, repeat, fold), describe=repeat == 0, progress=state.progress
    )


def _fit_for_export(
    state: local.WorkerState, trainer: Trainer, seed: int
) -> dict[tuple[int, int], FoldResult]:
    workload = trainer.workload
    if (folds := len(workload.split.folds)) == 1:
        return {(0, 0): _fit_fold(state, trainer.variant, seed, 0, 0)}
    rows, encoder, seed = workload.split.train, workload.final_encoder, derived_seed(seed, 0, folds)
    trainer.fit(FitData(workload.dataset, encoder, rows, rows[:0], seed, progress=state.progress))
    return {}
