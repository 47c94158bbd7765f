"""Digests of the code, library versions and settings that each stage really uses."""

import re
from collections.abc import Collection
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import bakeoff
from bakeoff.config import layout
from bakeoff.config.files import digest_of_files, digest_of_value, read_json
from bakeoff.config.params import Params
from bakeoff.config.variants import Variant, members_of

INSTALL_ROOT = Path(bakeoff.__file__).parents[1]
IMPORT = re.compile(r"^ *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)
# By import name, the libraries whose version can change a stage's outputs.
DISTRIBUTIONS = {"PIL": "pillow", "sklearn": "scikit-learn"} | {
    name: name
    for name in (
        *("charset_normalizer", "great_expectations", "jinja2", "keras", "numpy", "onnx"),
        *("onnxruntime", "pandas", "pyarrow", "python_calamine", "scipy", "skl2onnx"),
        *("tensorflow", "tf2onnx"),
    )
}
# These reach the outputs only through the resolved settings, which are digested in their place.
SETTINGS_MODULES = ("bakeoff.config.params", "bakeoff.config.variants", "bakeoff.data.digests")
# The runtime imports these where it parses or scores, which only some stages ask of it.
RUNTIME_LIBRARIES = {"validate": {"pandas", "PIL"}, "evaluate": {"onnxruntime"}}


def current_digests(params: Params) -> dict[str, dict[str, Any]]:
    """The content of each digest file, by its name."""
    contract = [layout.CONTRACT] if layout.CONTRACT.exists() else []
    settings: dict[str, dict[str, Any]] = {
        "validate": {"data": params.data.model_dump(), "contract": digest_of_files(contract)},
        "split": {"split": params.split.model_dump()},
        "normalize": {},
        "evaluate": {},
        "compare": params.model_dump(include={"name", "metric", "variants", "split", "repeats"})
        | {"confidence": params.gate.confidence},
    }
    digests = {f"{stage}.json": _code(stage) | its for stage, its in settings.items()}
    luck = params.model_dump(include={"seed", "threads", "repeats"})
    for name, variant in params.variants.items():
        digests[f"train/{name}.json"] = variant_inputs(variant) | luck
    return digests


def variant_inputs(variant: Variant) -> dict[str, Any]:
    """What a variant's model follows from, besides the data and the luck of the seed."""
    models = {member.model for member in members_of(variant)}
    used = {"bakeoff.models.boosted": "boosted" in models}
    used["bakeoff.models.neural"] = models != {"boosted"}
    unused = [package for package, is_used in used.items() if not is_used]
    custom = layout.CUSTOM.rglob("*.py") if "custom" in models else []
    return _code("train", unused) | {
        "variant": variant.model_dump(),
        "custom": digest_of_files(custom),
    }


def stale_digests(params: Params) -> list[str]:
    """The digest files that `preflight` would change."""
    return [
        name
        for name, content in current_digests(params).items()
        if not (path := layout.DIGESTS / name).exists() or read_json(path) != content
    ]


def _code(stage: str, unused: Collection[str] = ()) -> dict[str, Any]:
    """Follow the imports of a stage's script through the installed package."""
    files = {Path("stages", f"{stage}.py").resolve()}
    waiting, libraries = list(files), set(RUNTIME_LIBRARIES.get(stage, ()))
    skipped = (*SETTINGS_MODULES, *unused)
    while waiting:
        importer = waiting.pop()
        for module in _imports(importer):
            path = INSTALL_ROOT.joinpath(*module.split(".")).with_suffix(".py")
            if not module.startswith("bakeoff."):
                if importer.name != "runtime.py":
                    libraries.add(module.partition(".")[0])
            elif path not in files and path.is_file() and not module.startswith(skipped):
                files.add(path)
                waiting.append(path)
    if stage == "compare":
        files.update((INSTALL_ROOT / "bakeoff/report/templates").iterdir())
    return {
        "code": digest_of_value(sorted(digest_of_files([path]) for path in files)),
        "libraries": {name: _version(name) for name in sorted(libraries & DISTRIBUTIONS.keys())},
    }


@cache
def _version(library: str) -> str:
    return version(DISTRIBUTIONS[library])


def _imports(path: Path) -> list[str]:
    """Every name that a file imports, and that may be a module. Ten times quicker than `ast`."""
    modules = []
    for plain, package, names in IMPORT.findall(path.read_text(encoding="utf-8")):
        modules += [plain or package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return modules
