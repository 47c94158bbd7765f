"""A model's folder: the files that serve it, and loading them by path."""

import sys
import types
from pathlib import Path
from typing import TYPE_CHECKING, cast

from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files, read_json

if TYPE_CHECKING:
    from bakeoff.inference.runtime import Model

SERVED_FILES = ("runtime.py", "model.json", "model.onnx", "seen.npz")
READABLE_FORMATS = (1,)


def model_digest(folder: Path) -> str:
    """Equal for two folders that give the same answers and have seen the same rows."""
    return digest_of_files(folder / name for name in SERVED_FILES)


def load_runtime(folder: Path) -> types.ModuleType:
    """The runtime that was stored with this model, not the installed one."""
    version = read_json(folder / "model.json")["format"]
    if version not in READABLE_FORMATS:
        raise UserError(f"The model in {folder} has format {version}. Upgrade bakeoff to read it.")
    path = folder / "runtime.py"
    name = f"bakeoff_runtime_{digest_of_files([path])}"
    if name not in sys.modules:
        # Compiled by hand: an import would leave __pycache__ inside a DVC output.
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return sys.modules[name]


def load_model(folder: Path, threads: int = 0) -> "Model":
    return cast("Model", load_runtime(folder).Model(folder, threads))
