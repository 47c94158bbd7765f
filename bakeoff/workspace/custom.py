"""The user's functions in custom/, each named as `FILE.FUNCTION`."""

import importlib
import sys
from pathlib import Path
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean


def file_of(function: str) -> Path:
    return layout.CUSTOM / f"{function.partition('.')[0]}.py"


def custom_function(name: str) -> Any:
    file, _, function = name.partition(".")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    module = importlib.import_module(f"{layout.CUSTOM}.{file}")
    known = [key for key, value in vars(module).items() if callable(value)]
    if function not in known:
        raise UserError(
            f"{file_of(name)} has no function {function!r}. {did_you_mean(function, known)}"
        )
    return getattr(module, function)
