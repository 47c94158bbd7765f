import tomllib

import pytest

from bakeoff.config import interpreter
from tests.projects import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("python", ["3.10", "3.14"])
def test_another_python_is_refused_by_name(monkeypatch, python):
    monkeypatch.setattr(interpreter, "PYTHON", python)
    with pytest.raises(SystemExit, match=f"needs Python 3.11 to 3.13, and .* is {python}"):
        interpreter.require_supported_python()


def test_the_package_and_the_readme_claim_the_same_pythons():
    first, *_, last = interpreter.SUPPORTED
    assert PROJECT["requires-python"] == f">={first},<3.{int(last[2:]) + 1}"
    assert f"Python {first} to {last}" in (REPOSITORY / "README.md").read_text()


def test_every_library_has_a_floor_and_a_cap():
    extras = PROJECT["optional-dependencies"]
    libraries = PROJECT["dependencies"] + extras["cluster"] + extras["gpu"]
    assert [line for line in libraries if not (">=" in line and ",<" in line)] == []
