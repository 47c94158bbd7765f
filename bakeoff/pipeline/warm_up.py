"""What a warm worker loads, and when. No step may start a thread that a fork would miss."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib import import_module

from bakeoff.config import layout
from bakeoff.config.files import hash_file
from bakeoff.pipeline import stages
from bakeoff.workspace import dvc
from bakeoff.workspace.imports import imported_by

Step = Callable[[], object]
# Those that a stage's modules import only where they use them.
LIBRARIES = {
    "evaluate": (
        "onnxruntime",
        "scipy.optimize",
        "matplotlib.figure",
        "matplotlib.backends.backend_agg",
    ),
    "compare": ("scipy.optimize",),
}


def steps_for(stage: str, arguments: Sequence[str] = ()) -> list[Step]:
    """What this stage will load in any case."""
    modules = [*imported_by(getattr(stages, stage)), *LIBRARIES.get(stage, ())]
    steps: list[Step] = [partial(import_module, name) for name in modules]
    return [*_estimator_steps(arguments), *steps] if stage == "train" else steps


def steps_ahead(started: str, served: Sequence[str]) -> list[Step]:
    """What the `served` stages are likely to need, now that this one has started."""
    if "track" in served:
        has_news = started not in ("preflight", *served)
        return [*steps_for("track"), *[_prepare_mlflow] * has_news]
    if started == "preflight":
        return list(_stale_steps())
    training = steps_for("train", _variants()) if started not in served else []
    return [*training, *steps_for("evaluate"), *steps_for("compare")] * (started != "compare")


def _stale_steps() -> Iterator[Step]:
    """dvc.lock holds the MD5 of each cache key that has not changed."""
    lock = layout.LOCK.read_text("utf-8") if layout.LOCK.is_file() else ""
    keys = layout.CACHE_KEYS.glob("train/*.json")
    if stale := [key.stem for key in keys if hash_file(key, "md5") not in lock]:
        yield from steps_for("train", stale)


def _variants() -> list[str]:
    from bakeoff.params import load_params

    return list(load_params().variants)


def _estimator_steps(variants: Sequence[str]) -> list[Step]:
    from bakeoff.estimators.variants import members_of
    from bakeoff.params import load_params

    params = load_params()
    members = [member for name in variants for member in members_of(params.variant(name))]
    return [member.import_libraries for member in members]


@cache
def _prepare_mlflow() -> None:
    from bakeoff.tracking import packaging, runs, versions  # noqa: F401

    packaging.rehearse()
    dvc.tracked_files(layout.STAGES)  # For its imports.
