import ast
import shutil
from pathlib import Path

import pytest

from bakeoff.params import load_params
from bakeoff.pipeline.cache_keys import stale_keys, write_keys
from bakeoff.workspace import imports
from tests.projects import LINEAR, REPOSITORY, write_params


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    for name in ("stages", "custom"):
        shutil.copytree(REPOSITORY / name, tmp_path / name)
    own = {"model": "custom", "function": "own.build"}
    write_params(tmp_path, variants={"own": own, "linear": LINEAR})
    monkeypatch.chdir(tmp_path)


def append(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("a") as file:
        file.write(f"{text}\n")


def stale_after_editing(name):
    append(name, "")
    write_keys(load_params())
    append(name, "# edited")
    return set(stale_keys(load_params()))


@pytest.mark.parametrize(
    ("name", "stale"),
    [
        ("custom/weights/start.npz", {"train/own.json"}),
        ("custom/README.md", set()),
        ("custom/__pycache__/own.pyc", set()),
        ("custom/.DS_Store", set()),
        ("unused.py", set()),
    ],
)
def test_any_file_that_a_custom_network_may_read_retrains_it(name, stale):
    assert stale_after_editing(name) == stale


@pytest.mark.parametrize(
    "statement",
    [
        "import os, lib.second",
        "import os as a, \\\n    lib.second as b",
        "from lib import (\n    nothing,  # (a comment)\n    second,\n)",
        "def build():\n    try: import os; import lib.second\n    except ImportError: pass",
        "import lib.deep.relative",
    ],
)
@pytest.mark.parametrize(
    ("importer", "root", "stale"),
    [("stages/split.py", "stages/", "split.json"), ("custom/own.py", "", "train/own.json")],
)
@pytest.mark.slow
def test_every_form_of_import_is_followed(statement, importer, root, stale):
    append(importer, statement)
    append(f"{root}lib/deep/relative.py", "from . import near")
    append(f"{root}lib/deep/near.py", "from ..second import VALUE")
    assert stale_after_editing(f"{root}lib/second.py") == {stale}
    assert stale_after_editing(f"{root}lib/__init__.py") == {stale}


def test_the_quick_reading_of_bakeoffs_own_imports_misses_none():
    def dumped(source):
        return sorted(map(ast.dump, imports._statements(source)))

    for source in map(Path.read_bytes, (REPOSITORY / "bakeoff").rglob("*.py")):
        assert dumped(b"\n".join(imports.IMPORT_LINES.findall(source))) == dumped(source)
