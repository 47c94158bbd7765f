"""Embedding a data set's rows ahead of the fits or the scoring that read them from the cache."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import batched

import numpy as np
from filelock import FileLock

from bakeoff.config import layout
from bakeoff.config.errors import counted
from bakeoff.config.process import note
from bakeoff.config.progress import progress
from bakeoff.estimators.base import Workload
from bakeoff.estimators.embedding_cache import CachedEmbedder, backbone_folder
from bakeoff.estimators.variants import Variant, backbones_of
from bakeoff.serving.cells import Array
from bakeoff.serving.embedding import Backbone, Embedder, distinct_items, embeddable
from bakeoff.serving.model import Model
from bakeoff.serving.pictures import Picture
from bakeoff.serving.schema import Rows
from bakeoff.training.executors.cluster import Files, on_cluster
from bakeoff.training.executors.local import Executor, WorkerState

ITEMS_A_TASK = {"image": 96, "text": 512}  # A few seconds' work: the most that a kill loses.


def embed_for_training(workload: Workload, variant: Variant, scheduler: str | None) -> Files:
    """Returns what a cluster's workers then need for fits. Test rows are left to `evaluate`."""
    dataset, split, files = workload.dataset, workload.split, Files()
    for backbone in backbones_of(variant, workload).values():
        rows = dataset.rows.take(np.union1d(split.train, split.held_out))
        items = distinct_items(
            embeddable(dataset.schema, workload.final_encoder, rows, backbone.kind)
        )
        embedder = CachedEmbedder.of(backbone, workload.threads)
        if not scheduler:
            _fill(embedder, items)
            continue
        own = {layout.BACKBONES / n: (backbone_folder() / n).read_bytes() for n in backbone.files}
        if embedder.lacking(items):
            with on_cluster(workload, scheduler, own) as executor:
                _fill(embedder, items, executor)
        files |= own | {embedder.name: embedder.excerpt(items)}
    return files


def use_cache(model: Model, rows: Rows | None = None) -> None:
    """Have a stored model look its embeddings up; and make those of `rows` now."""
    for name, own in model.embedders.items():
        model.embed[name] = embedder = CachedEmbedder(own)
        if rows is not None:
            columns = embeddable(model.schema, model.encoder, rows, own.backbone.kind)
            _fill(embedder, distinct_items(columns))


def _fill(embedder: CachedEmbedder, items: list[str], cluster: Executor | None = None) -> None:
    embedder.path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(embedder.path.with_suffix(".lock")):  # Variants may train side by side.
        if not (new := embedder.lacking(items)):
            return
        backbone, started, done = embedder.backbone, time.perf_counter(), len(items) - len(new)
        with progress(f"Embedding {backbone.kind}s", len(items), start=done) as reach:
            tasks = batched(new, ITEMS_A_TASK[backbone.kind], strict=False)
            here = ((task, embedder.embedder(task)) for task in tasks)
            for task, vectors in _shared(cluster, backbone, tasks) if cluster else here:
                embedder.keep(task, vectors)
                reach(done := done + len(task))
    known = f"; {len(items) - len(new):,} were known" * (len(new) < len(items))
    seconds, what = time.perf_counter() - started, counted(len(new), backbone.kind)
    note(f"Embedded {what} with {backbone.title} in {seconds:.1f} s{known}")


def _shared(
    cluster: Executor, backbone: Backbone, tasks: Iterable[Sequence[str]]
) -> Iterator[tuple[Sequence[str], Array]]:
    """Only a few tasks wait at a time, since each holds its files."""
    waiting = deque[tuple[Sequence[str], Future[Array]]]()
    for task in tasks:
        whole = [item.in_memory() if isinstance(item, Picture) else item for item in task]
        waiting.append((task, cluster.submit(_embed, backbone, whole)))
        while len(waiting) > 2 * cluster.workers():
            oldest, future = waiting.popleft()
            yield oldest, future.result()
    yield from ((task, future.result()) for task, future in waiting)


def _embed(state: WorkerState, backbone: Backbone, items: list[str]) -> Array:
    key = repr(backbone)
    if key not in state.embedders:
        state.embedders[key] = Embedder(backbone, backbone_folder(), state.workload.threads)
    return state.embedders[key](items)
