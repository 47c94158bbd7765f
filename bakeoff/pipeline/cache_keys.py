"""Cache keys: the code, library versions and settings that each stage really uses."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import get_args

from bakeoff.config import files, layout
from bakeoff.estimators.variants import Member, members_of, own_files_digest, uses_custom_code
from bakeoff.params import Params
from bakeoff.pipeline import stages
from bakeoff.workspace import imports, installation
from bakeoff.workspace.inputs import custom_code

# By import name, the libraries whose version can change a stage's outputs.
LIBRARIES = {
    *("chardet", "clevercsv", "great_expectations", "jinja2", "matplotlib", "numpy", "onnx"),
    *("onnxruntime", "pandas", "PIL", "pyarrow", "python_calamine", "scipy", "sklearn"),
}
# `serving` imports these where it parses or scores, which only some stages ask of it.
SERVING_LIBRARIES = {
    "validate": {"pandas", "PIL"},
    "train": {"onnxruntime"},
    "evaluate": {"onnxruntime"},
    "compare": {"onnxruntime", "PIL"},
}
# These reach the outputs only through the resolved settings, which are in the key instead.
NOT_FOLLOWED = ("bakeoff.params", "bakeoff.pipeline")


@dataclass(frozen=True)
class CacheKey:
    code: str
    libraries: dict[str, str]
    settings: object


def cache_keys(params: Params) -> dict[str, CacheKey]:
    """By the name of each key's file."""
    contract = [layout.CONTRACT] if layout.CONTRACT.exists() else []
    settings: dict[str, dict[str, object]] = {
        "validate": {"data": params.data.model_dump(), "contract": files.digest_of_files(contract)},
        "split": params.split.model_dump(),
        "normalize": {},
        "evaluate": {"confidence": params.gate.confidence},
        "compare": params.model_dump(include={"name", "data", "variants", "split", "repeats"})
        | _goal_keys(params)
        | {"confidence": params.gate.confidence},
    }
    if params.data.features:
        settings["validate"] |= {"custom": custom_code()}
    keys = {f"{stage}.json": _key(stage, own) for stage, own in settings.items()}
    return keys | {f"train/{name}.json": key for name, key in train_keys(params).items()}


def train_keys(params: Params) -> dict[str, CacheKey]:
    shared = params.model_dump(include={"seed", "threads", "repeats"}) | _goal_keys(params)
    shared["release"] = installation.version()  # The model's recipe names it.
    key_for, custom, keys = cache(partial(_key, "train", {})), cache(custom_code), {}
    for name, variant in params.variants.items():
        own = {"variant": variant.model_dump(), "custom": uses_custom_code(variant) and custom()}
        files_used, members = {"files": own_files_digest(variant)}, members_of(variant)
        key = key_for(frozenset(map(type, members)))
        used = installation.library_versions(x for member in members for x in member.libraries())
        keys[name] = CacheKey(key.code, key.libraries | used, shared | own | files_used)
    for name in params.variants:
        if blended := {other: keys[other] for other in params.blended(name)}:
            keys[name] = replace(keys[name], settings=[keys[name].settings, blended])
    return keys


def _goal_keys(params: Params) -> dict[str, object]:
    costs = {str(actual): repr(row) for actual, row in params.costs.items()}
    return {"metric": params.metric, "positive": params.data.positive, "costs": costs}


def write_keys(params: Params) -> None:
    files.mark_generated(layout.CACHE_KEYS)
    for name, key in cache_keys(params).items():
        files.write_json(layout.CACHE_KEYS / name, key)


def stale_keys(params: Params) -> list[str]:
    """The files that `preflight` would change."""
    return [
        name
        for name, key in cache_keys(params).items()
        if not (path := layout.CACHE_KEYS / name).exists()
        or path.read_bytes() != files.json_bytes(key)
    ]


def _key(stage: str, settings: object, fitted: Collection[type[Member]] = ()) -> CacheKey:
    """A stage follows only the estimators that it fits."""
    unused = set(map(_home, get_args(Member))) - set(map(_home, fitted))
    modules = imports.imported_by(getattr(stages, stage))
    found = imports.follow([layout.STAGES / f"{stage}.py"], (*NOT_FOLLOWED, *unused), modules)
    libraries = found.libraries & LIBRARIES | SERVING_LIBRARIES.get(stage, set())
    if stage == "compare":
        found.files.update((imports.INSTALL_ROOT / "bakeoff/report/templates").iterdir())
    digests = sorted(files.digest_of_files([path]) for path in found.files)
    code = files.digest_of_value([inspect.getsource(getattr(stages, stage)), *digests])
    return CacheKey(code, installation.library_versions(libraries), settings)


def _home(kind: type) -> str:
    """An estimator's file or folder, as a module's name."""
    return ".".join(kind.__module__.split(".")[:3])
