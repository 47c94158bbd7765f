"""Store a table project and an image project as a release leaves them.

    python -m tests.released.make_fixtures BIN WORK

BIN holds the release's installed commands. WORK is a new folder whose path the stores will
remember, so choose a plain one. Never remake a release's archives: add those of the next.
"""

import os
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
from PIL import Image
from ruamel.yaml import YAML

from tests.projects import flowers, run

NETWORK = """import keras


def build(shape, classes):
    return keras.Sequential([keras.Input(shape), keras.layers.Dense(classes)])
"""
STUMPS = {"model": "boosted", "rounds": 1, "leaves": 2, "early_stopping": None}
LINEAR = {"model": "mlp", "learning_rate": 0.05}
# The variants of versions 1 to 4: a first champion, a better one, one to roll back, one to hold.
STORIES = {
    "table": [
        {"stumps": STUMPS | {"rows_per_class": 3}},
        {"trees": {"model": "boosted", "rounds": 15}, "stumps": STUMPS},
        {"own": {"model": "custom", "function": "own.build", "learning_rate": 0.05}},
        {"linear": LINEAR | {"rows_per_class": 2}},
    ],
    "images": [
        {"linear": LINEAR | {"rows_per_class": 2}},
        {"cnn": {"model": "cnn", "filters": [4, 8], "dense": 8, "epochs": 12, "augment": {}}},
        {"linear": LINEAR},
        {"stumps": STUMPS},
    ],
}


def write_bars(folder, count, seed):
    """Noisy 8x8 pictures of a bar that lies across, down or aslant."""
    random = np.random.default_rng(seed)
    for index in range(count):
        kind, at = ("across", "down", "aslant")[index % 3], random.integers(2, 6)
        pixels = random.integers(0, 120, (8, 8), np.uint8)
        bar = {"across": np.s_[at], "down": np.s_[:, at], "aslant": np.eye(8, k=at - 4) > 0}
        pixels[bar[kind]] += 130
        (folder / kind).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / kind / f"{index}.png")


def tell_story(commands, work, name):
    env = {"PATH": f"{commands}{os.pathsep}{os.defpath}", "LOGNAME": "test"}
    project, new = work / name, "new.csv" if name == "table" else "new"

    def call(*words, folder=project):
        return run(folder, *words, env=env).stdout

    if name == "table":
        flowers(500).to_csv(work / "rows.csv", index=False)
        call("bakeoff", "init", name, "--data", "rows.csv", "--target", "kind", folder=work)
        flowers(12, seed=5).drop(columns="kind").to_csv(project / new, index=False)
        (project / "custom/own.py").write_text(NETWORK)
    else:
        write_bars(work / "bars", 300, seed=0)
        call("bakeoff", "init", name, "--data", "bars", folder=work)
        write_bars(project / new, 12, seed=5)
    for version, variants in enumerate(STORIES[name], 1):
        params = YAML().load(project / "params.yaml")
        params.update(variants=variants, threads=1, split={"validation": 0.2, "test": 0.3})
        YAML().dump(params, project / "params.yaml")
        if version != 3:  # Version 3 comes from uncommitted settings.
            call("git", "add", "-A")
            call("git", "commit", "-qm", f"Try {', '.join(variants)}")
        call("dvc", "repro")
        forced = ["--force", "--reason", "A trial"] if version == 3 else []
        print(call("bakeoff", "promote", *forced))
        (project / "expected").mkdir(exist_ok=True)
        if version < 3:
            call("bakeoff", "predict", new, "--output", f"expected/version-{version}.csv")
        if version == 3:
            print(call("bakeoff", "rollback", "--reason", "The trial is over"))
    (project / "expected/history.json").write_text(call("bakeoff", "history", "--json"))
    call("git", "add", "-A")
    call("git", "commit", "-qm", "Keep the results")
    call("git", "gc", "-q")
    return project


def main(commands, work):
    work.mkdir()
    code = "from importlib.metadata import version; print(version('bakeoff'))"
    release = run(work, commands / "python", "-c", code).stdout.strip()
    for name in STORIES:
        project = tell_story(commands, work, name)
        for litter in (".dvc/tmp", ".git/hooks", "custom/__pycache__"):
            shutil.rmtree(project / litter, ignore_errors=True)
        with tarfile.open(Path(__file__).with_name(f"{release}-{name}.tar.xz"), "x:xz") as archive:
            archive.add(project, name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
