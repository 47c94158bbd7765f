"""Whether a blend may use a variant's folder as it is.

DVC cannot make one item of a `foreach` wait for the others. So a blend's stage depends on their
cache keys, and takes their folders only as a cache. DVC runs variants in the order of params.yaml,
so those are usually current. Any that is not trains early, and its own stage takes the result.
"""

import shutil
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.files import digest_of_files, digest_of_value, hash_file, read_json
from bakeoff.config.process import note
from bakeoff.estimators.base import Workload
from bakeoff.params import Params
from bakeoff.training.export import recipe_of


def inputs_of(params: Params, workload: Workload, name: str) -> str:
    """A digest of all that a variant's result follows from, but bakeoff's code."""
    prepared = digest_of_files([*layout.SPLIT.glob("*.npz"), *layout.NORMALIZED.glob("*.json")])
    shared = params.seed, params.threads, params.repeats, workload.goal, workload.dataset.schema
    return digest_of_value([recipe_of(workload, params.variant(name)), shared, prepared])


def is_current(params: Params, workload: Workload, name: str) -> bool:
    record = layout.MODELS / name / "training.json"
    if not record.is_file() or read_json(record).get("inputs") != inputs_of(params, workload, name):
        return False
    lock = layout.LOCK.read_text("utf-8") if layout.LOCK.is_file() else ""
    return f"train@{name}:" not in lock or _cache_key(name) in lock


def key_of(params: Params, workload: Workload, name: str) -> str:
    """`inputs_of`, and the code."""
    return digest_of_value([inputs_of(params, workload, name), _cache_key(name)])


def early_place(params: Params, workload: Workload, name: str) -> Path:
    """The parent of a variant's folder, if it trains before its own stage."""
    return layout.TRAINED_EARLY / name / key_of(params, workload, name)


def take_early_result(params: Params, workload: Workload, name: str) -> bool:
    if not (layout.TRAINED_EARLY / name).exists():
        return False
    folder = early_place(params, workload, name) / name
    if is_whole := (folder / "training.json").is_file():
        shutil.rmtree(layout.MODELS / name, ignore_errors=True)
        layout.MODELS.mkdir(exist_ok=True)
        shutil.move(folder, layout.MODELS / name)
        note(f"{name}: trained already, for a blend")
    shutil.rmtree(layout.TRAINED_EARLY / name)
    return is_whole


def _cache_key(name: str) -> str:
    """Its MD5, as dvc.lock has it once the stage has run."""
    path = layout.CACHE_KEYS / "train" / f"{name}.json"
    return hash_file(path, "md5") if path.is_file() else ""
