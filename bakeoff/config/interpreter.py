"""Refuse an untested Python by name, since uv and older pips do not.

`make` and the build run this file on any Python 3, so it imports nothing from bakeoff.
"""

import sys

SUPPORTED = "3.14"
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def require_supported_python() -> None:
    if PYTHON != SUPPORTED:
        sys.exit(
            f"bakeoff needs Python {SUPPORTED}, and {sys.executable} is {PYTHON}. Make a new "
            f"environment with {SUPPORTED}; in a clone, delete any .venv and run: "
            f"make run PYTHON=python{SUPPORTED}"
        )


if __name__ == "__main__":
    require_supported_python()
