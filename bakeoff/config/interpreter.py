"""Refuse an untested Python by name, since uv and older pips do not.

`make` and the build run this file on any Python 3, so it imports nothing from bakeoff.
"""

import sys

SUPPORTED = ("3.11", "3.12", "3.13")
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def require_supported_python() -> None:
    if PYTHON not in SUPPORTED:
        sys.exit(
            f"bakeoff needs Python {SUPPORTED[0]} to {SUPPORTED[-1]}, and {sys.executable} is "
            f"{PYTHON}. Make a new environment with one of those; in a clone, delete any .venv "
            f"and run: make run PYTHON=python{SUPPORTED[-1]}"
        )


if __name__ == "__main__":
    require_supported_python()
