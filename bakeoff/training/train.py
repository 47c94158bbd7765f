"""The train stage: fit every fold and repeat of a variant, or weigh others; then export it."""

import os
import shutil
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.config.process import note
from bakeoff.config.progress import progress
from bakeoff.estimators.base import Diverged, FitData, Unexportable, Workload, derived_seed
from bakeoff.estimators.checkpoint import Checkpoint
from bakeoff.estimators.embedding_cache import backbone_folder
from bakeoff.estimators.graphs import blend
from bakeoff.estimators.keras.settings import Custom
from bakeoff.estimators.variants import Blend, Variant, backbones_of, check_suits, members_of
from bakeoff.params import Params
from bakeoff.serving.numeric_output import NumericOutput
from bakeoff.training import resume, reuse
from bakeoff.training.blend import blend_variants
from bakeoff.training.embedding import embed_for_training
from bakeoff.training.executors import local
from bakeoff.training.executors.cluster import Files, open_executor
from bakeoff.training.export import Sources, export_model, recipe_of, rows_to_check
from bakeoff.training.heads import fit_head
from bakeoff.training.model_folder import link_backbones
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
    trainer = Trainer(workload, variant)
    for warning in {estimator.warning for estimator in trainer.estimators} - {None}:
        note(str(warning))
    try:
        check_exportable(workload, variant)
        files = embed_for_training(workload, variant, os.getenv(local.SCHEDULER_VARIABLE))
        started = time.perf_counter()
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
        save_training_seconds(name, seconds)
    except Diverged as error:
        note(f"{name} diverged, and will not be ranked: {error}")
        training = Training("failed", f"Training diverged: {error}", device=trainer.device)
    except Unexportable as error:
        note(f"{name} failed, and will not be ranked: {error}")
        training = Training("failed", str(error), device=trainer.device)
    if training.status == "failed":
        shutil.rmtree(folder, ignore_errors=True)  # What an export left half done.
    save_training(name, replace(training, inputs=reuse.inputs_of(params, workload, name)), parent)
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
    head = fit_head(workload, variant, sources.held_out[0], slice(None))
    kept = [source for source, weight in zip(trainer.sources, head.weights, strict=True) if weight]
    graphs = [source.export(folder / "model") for source in kept]
    graph, layers = graphs[0], [layer for source in kept for layer in source.layers()]
    if len(kept) > 1:
        graph = blend(graphs, [NumericOutput(1.0)] * len(kept), head.weights.tolist())
    backbones = backbones_of(variant, workload)
    link_backbones(backbones.values(), backbone_folder(), folder)
    return replace(
        export_model(workload, variant, sources, head, graph, layers, backbones, folder),
        recipe=recipe_of(workload, variant),
        curves=repeats[0][0].curves,
        log_weight=round(trainer.log_weight(head.weights), 3),
        device=trainer.device,
    )


def fit_all(
    trainer: Trainer, params: Params, name: str, files: Files | None = None
) -> list[list[FoldResult]]:
    """Each repeat's folds. The trainer is left holding the model to export."""
    folds = len(trainer.workload.split.folds)
    jobs = [(repeat, fold) for repeat in range(params.repeats) for fold in range(folds)]
    if folds == 1:  # The first repeat's fit is the model to export, so it is made here, and last.
        del jobs[0]
    folder = resume.open_checkpoints(trainer, params, name)
    checkpoints = {job: Checkpoint(folder, "repeat-{}-fold-{}".format(*job)) for job in jobs}
    results = {job: kept for job in jobs if (kept := resume.load_fold(checkpoints[job]))}
    waiting = [job for job in jobs if job not in results]
    scheduler = os.getenv(local.SCHEDULER_VARIABLE) if waiting else None
    # Later fits use the first one's graph, with any constants that the user's code drew for it.
    # So a resumed run builds that network again, from its own checkpoint.
    is_custom = any(isinstance(member, Custom) for member in members_of(trainer.variant))
    rebuilt = jobs[:1] if is_custom and not scheduler else []
    futures: dict[tuple[int, int], Future[FoldResult]] = {}

    def collect(job: tuple[int, int]) -> None:
        results[job] = futures.pop(job).result()
        if job not in rebuilt:
            resume.save_fold(checkpoints[job], results[job])

    def advance(share: float) -> None:
        for job, future in list(futures.items()):
            if future.done() and not future.cancelled() and not future.exception():
                collect(job)
        reach(len(results) + share)

    state = local.WorkerState(trainer.workload, advance, trainer)
    is_serial = all(estimator.is_serial for estimator in trainer.estimators)
    in_threads = is_serial and trainer.workload.threads > 1 and not scheduler
    with (
        progress(name, len(jobs) + 1, start=len(results)) as reach,
        local.in_threads(trainer.workload)
        if in_threads
        else open_executor(state, scheduler, files=files) as executor,
    ):
        for job in waiting:
            checkpoint = None if scheduler else checkpoints[job]  # Workers share no disk.
            futures[job] = executor.submit(
                _fit_fold, trainer.variant, params.seed, *job, checkpoint
            )
            if not (scheduler or in_threads):
                collect(job)
        try:
            final = _fit_for_export(state, trainer, params.seed, Checkpoint(folder, "export"))
        except Diverged:
            for future in futures.values():
                future.result()  # Report the failure that one process would have met first.
            raise
        while futures:
            collect(next(iter(futures)))
            advance(1)
    results |= final
    return [[results[repeat, fold] for fold in range(folds)] for repeat in range(params.repeats)]


def _fit_fold(
    state: local.WorkerState,
    variant: Variant,
    seed: int,
    repeat: int,
    fold: int,
    checkpoint: Checkpoint | None,
) -> FoldResult:
    seed = derived_seed(seed, repeat, fold)
    return state.trainer(variant).fit_fold(
        fold, seed, describe=repeat == 0, progress=state.progress, checkpoint=checkpoint
    )


def _fit_for_export(
    state: local.WorkerState, trainer: Trainer, seed: int, checkpoint: Checkpoint
) -> dict[tuple[int, int], FoldResult]:
    workload = trainer.workload
    if (folds := len(workload.split.folds)) == 1:
        return {(0, 0): _fit_fold(state, trainer.variant, seed, 0, 0, checkpoint)}
    rows, encoder, seed = workload.split.train, workload.final_encoder, derived_seed(seed, 0, folds)
    data = FitData(workload.dataset, encoder, rows, rows[:0], seed)
    trainer.fit(replace(data, progress=state.progress, checkpoint=checkpoint))
    return {}
