"""The train stage: fit every fold and repeat of a variant, or weigh others; then export it."""

import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.config.process import note
from bakeoff.estimators.base import Diverged, Unexportable, Workload
from bakeoff.estimators.embedding_cache import backbone_folder
from bakeoff.estimators.graphs import blend
from bakeoff.estimators.variants import Blend, backbones_of, check_suits
from bakeoff.params import Params
from bakeoff.serving.numeric_output import NumericOutput
from bakeoff.training import resume, reuse
from bakeoff.training.blend import blend_variants
from bakeoff.training.embedding import embed_for_training
from bakeoff.training.executors import local
from bakeoff.training.export import Sources, export_model, recipe_of, rows_to_check
from bakeoff.training.fits import fit_all
from bakeoff.training.model_folder import link_backbones
from bakeoff.training.postprocessing import fit_postprocessor
from bakeoff.training.results import Training, save_training, save_training_seconds
from bakeoff.training.trainer import (
    FoldResult,
    Trainer,
    check_exportable,
    load_workload,
)


def train_variant(params: Params, name: str) -> None:
    workload = load_workload(params)
    if not reuse.take_early_result(params, workload, name):
        _train(params, workload, name, layout.MODELS)


def _train(params: Params, workload: Workload, name: str, parent: Path) -> None:
    variant, folder = params.variant(name), parent / name
    check_suits(name, variant, workload.dataset.schema)
    folders = {other: _result_of(params, workload, other) for other in params.blended(name)}
    trainer, inputs = Trainer(workload, variant), reuse.inputs_of(params, workload, name)
    for warning in {estimator.warning for estimator in trainer.estimators} - {None}:
        note(str(warning))
    try:
        check_exportable(workload, variant)
        started = time.perf_counter()
        files = embed_for_training(workload, variant, os.getenv(local.SCHEDULER_VARIABLE))
        if isinstance(variant, Blend):
            training = blend_variants(workload, variant, folders, folder)
            seconds = time.perf_counter() - started
            work = "weighed " + ", ".join(f"{k} {v:.0%}" for k, v in training.weights.items() if v)
            note(f"{name}: {work} in {seconds:.1f} s")
        else:
            repeats = fit_all(trainer, params, name, files)
            seconds = time.perf_counter() - started
            training = _export(trainer, repeats, folder)
            size = f"{training.parameters:,} parameters"
            note(f"{name}: trained {size} in {seconds:.1f} s on {training.device}")
        save_training_seconds(inputs, seconds)
    except Diverged as error:
        note(f"{name} diverged, and will not be ranked: {error}")
        training = Training("failed", f"Training diverged: {error}", device=trainer.device)
    except Unexportable as error:
        note(f"{name} failed, and will not be ranked: {error}")
        training = Training("failed", str(error), device=trainer.device)
    if training.status == "failed":
        shutil.rmtree(folder, ignore_errors=True)  # What an export left half done.
    save_training(name, replace(training, inputs=inputs), parent)
    resume.delete_checkpoints(name)


def _result_of(params: Params, workload: Workload, name: str) -> Path:
    """The folder of a variant that a blend weighs. If its stage is yet to run, it trains now."""
    if reuse.is_current(params, workload, name):
        return layout.MODELS / name
    parent = reuse.early_place(params, workload, name)
    if not (parent / name / "training.json").is_file():
        shutil.rmtree(parent.parent, ignore_errors=True)
        _train(params, workload, name, parent)
    return parent / name


def _export(trainer: Trainer, repeats: list[list[FoldResult]], folder: Path) -> Training:
    workload, variant = trainer.workload, trainer.variant
    sources = Sources(
        [trainer.by_source(np.concatenate([fold.outputs for fold in folds])) for folds in repeats],
        trainer.by_source(trainer.predict(workload.dataset.rows.take(rows_to_check(workload)))),
        trainer.by_source(np.concatenate([fold.probed for fold in repeats[0]], axis=1)),
    )
    folder.mkdir(parents=True, exist_ok=True)
    postprocessor = fit_postprocessor(workload, variant, sources.held_out[0], slice(None))
    kept = [
        source
        for source, weight in zip(trainer.sources, postprocessor.weights, strict=True)
        if weight
    ]
    graphs = [source.export(folder / "model") for source in kept]
    graph, layers = graphs[0], [layer for source in kept for layer in source.layers()]
    if len(kept) > 1:
        graph = blend(graphs, [NumericOutput(1.0)] * len(kept), postprocessor.weights.tolist())
    backbones = backbones_of(variant, workload)
    link_backbones(backbones.values(), backbone_folder(), folder)
    return replace(
        export_model(workload, variant, sources, postprocessor, graph, layers, backbones, folder),
        recipe=recipe_of(workload, variant),
        curves=repeats[0][0].curves,
        log_weight=round(trainer.log_weight(postprocessor.weights), 3),
        device=trainer.device,
        chosen=trainer.chosen(postprocessor.weights),
    )
