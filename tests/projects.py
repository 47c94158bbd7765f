"""Small real projects for tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from ruamel.yaml import YAML

REPOSITORY = Path(__file__).parents[1]
LINEAR = {"model": "mlp", "learning_rate": 0.05, "epochs": 10}
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "test"), ("EMAIL", "test@example.invalid"))
}


def run(folder, *command, check=True, env=None):
    """Run a command as a user would, with this environment activated."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, **IDENTITY, "PATH": path, **(env or {})}
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, f"{words}\n{done.stdout}\n{done.stderr}"
    return done


def flowers(rows=600, seed=0, noise=0.6):
    """Three classes, told apart by two numbers and, weakly, a category."""
    random = np.random.default_rng(seed)
    kind = random.integers(3, size=rows)
    soil = np.where(random.random(rows) < 0.5, kind, random.integers(3, size=rows))
    return pd.DataFrame(
        {
            "length": (10 + 2 * kind + random.normal(0, noise, rows)).round(3),
            "width": (5 + 2 * (kind == 1) + random.normal(0, noise, rows)).round(3),
            "soil": np.array(["clay", "loam", "sand"])[soil],
            "kind": np.array(["aster", "iris", "rose"])[kind],
        }
    )


def houses(rows=400, seed=0):
    """A price of 2,000 for each unit of area, and 30,000 more in town, give or take 10,000."""
    random = np.random.default_rng(seed)
    area, in_town = random.uniform(40, 200, rows).round(2), random.random(rows) < 0.5
    price = 2000 * area + 30_000 * in_town + random.normal(0, 10_000, rows)
    return pd.DataFrame(
        {
            "area": area,
            "slope": random.normal(size=rows).round(3),
            "place": np.where(in_town, "town", "village"),
            "price": price.round().astype(int),
        }
    )


def write_params(folder, **params):
    defaults = {
        "name": "flowers",
        "data": {"folder": "data/raw", "train": "*.csv", "target": "kind"},
        "split": {"validation": 0.2, "test": 0.2},
        "variants": {"linear": LINEAR},
    }
    YAML().dump(defaults | params, folder / "params.yaml")


def make_project(folder, table=None, **params):
    """A committed project, ready for `dvc repro`."""
    (folder / "data/raw").mkdir(parents=True)
    (flowers() if table is None else table).to_csv(folder / "data/raw/rows.csv", index=False)
    for name in ("stages", "custom"):
        shutil.copytree(REPOSITORY / name, folder / name)
    (folder / ".dvc").mkdir()
    for name in ("dvc.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(REPOSITORY / name, folder / name)
    write_params(folder, **params)
    run(folder, "git", "init", "-q", "-b", "main")
    run(folder, "git", "add", "-A")
    run(folder, "git", "commit", "-qm", "Start")
    return folder


def warm_workers(folder):
    """The live worker processes of this project, and their forks."""
    found = psutil.process_iter(["name", "cwd"])
    return [each for each in found if each.info == {"name": "bakeoff-worker", "cwd": str(folder)}]
