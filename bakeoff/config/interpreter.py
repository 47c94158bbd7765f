"""Refuse an untested Python by name, since uv and older pips do not.

`make` and the build run this file on any Python 3, so it imports nothing from bakeoff.
"""

import sys

SUPPORTED = "3.14"
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def require_supported_python() -> None:
    if PYTHON != SUPPORTED:
        sys.exit(
            f"bakeoff needs Python {SUPPORTED}, and {sys.executable} is {PYTHON}.\n"
            f"Get {SUPPORTED} from python.org or conda-forge, if you lack it. Then:\n"
            f"- for pip, install again after: python{SUPPORTED} -m venv NEW_FOLDER && "
            ". NEW_FOLDER/bin/activate\n"
            f"- in a clone, delete any .venv and run: make run PYTHON=python{SUPPORTED}"
        )


if __name__ == "__main__":
    require_supported_python()
