import tomllib

import pytest

from bakeoff.config import interpreter
from tests.projects import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("python", ["3.13", "3.15"])
def test_another_python_is_refused_by_name(monkeypatch, python):
    monkeypatch.setattr(interpreter, "PYTHON", python)
    with pytest.raises(SystemExit, match=f"needs Python 3.14, and .* is {python}") as refusal:
        interpreter.require_supported_python()
    for way_out in ("conda-forge", "python3.14 -m venv", "make run PYTHON=python3.14"):
        assert way_out in str(refusal.value)


def test_every_file_claims_the_same_python():
    python = interpreter.SUPPORTED
    assert PROJECT["requires-python"] == f">={python},<3.{int(python[2:]) + 1}"
    assert (REPOSITORY / ".python-version").read_text() == f"{python}\n"
    assert f"Python {python}" in (REPOSITORY / "README.md").read_text()


def test_every_library_has_a_floor_and_a_cap():
    extras = PROJECT["optional-dependencies"]
    libraries = PROJECT["dependencies"] + extras["cluster"] + extras["gpu"]
    assert [line for line in libraries if not (">=" in line and ",<" in line)] == []
