"""Loading a model with the code that it was stored with.

MLflow runs this file by its path, so it imports nothing from its package.
"""

import hashlib
import json
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from .model import Model

PACKAGE = Path(__file__).parent


class FormatError(ValueError):
    is_user_mistake = True


def load_model(folder: Path, threads: int = 0, version: int | None = None) -> "Model":
    match json.loads((folder / "model.json").read_bytes())["format"]:
        case 1:
            model = import_path(PACKAGE).Format1Model
        case 2:
            own = folder / PACKAGE.name
            # Beside this file, the same code has been compiled already.
            model = import_path(PACKAGE if code_digest(own) == code_digest(PACKAGE) else own).Model
        case later:
            raise FormatError(
                f"The model in {folder} has format {later}. Upgrade bakeoff to read it."
            )
    return cast("Model", model(folder, threads, version))


def source_files(code: Path) -> list[Path]:
    return [code] if code.is_file() else sorted(code.rglob("*.py"))


def code_digest(code: Path) -> str:
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, source_files(code)))).hexdigest()


def import_path(code: Path) -> ModuleType:
    """A file or package, named by its content so that no installed one can stand in for it."""
    name = f"bakeoff_stored_{code_digest(code)}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, code if code.is_file() else code / "__init__.py")
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        # A __pycache__ would change the hash of a DVC output.
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.dont_write_bytecode = before
    return sys.modules[name]
