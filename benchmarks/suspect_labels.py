"""Flip 5% of MNIST's training labels, and see how many reports/suspect-labels.csv finds.

python benchmarks/suspect_labels.py [--folds N] [--seed N]
"""

import argparse
import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.data.split import load_split

REPOSITORY = Path(__file__).parents[1]
DATA = "data/raw/mnist"
LABELS_HEADER = 8  # bytes
FLIPPED_SHARE = 0.05


def make_project(folder, folds):
    for name in ("stages", "custom", DATA):
        shutil.copytree(REPOSITORY / name, folder / name)
    (folder / ".dvc").mkdir()
    for name in ("dvc.yaml", ".gitignore", ".dvcignore", ".dvc/config"):
        shutil.copy(REPOSITORY / name, folder / name)
    files = {"train": "train-images-idx3-ubyte.gz", "test": "t10k-images-idx3-ubyte.gz"}
    params = {
        "name": "flipped",
        "data": {"folder": DATA, **files},
        "split": {"folds": folds},
        "variants": {"cnn": {"model": "cnn"}},
    }
    (folder / layout.PARAMS).write_text(json.dumps(params))
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)


def flip_labels(path, seed):
    """Give some rows one of the nine other digits, and return their numbers, counted from 1."""
    content = bytearray(gzip.decompress(path.read_bytes()))
    labels = np.frombuffer(content, np.uint8, offset=LABELS_HEADER)
    random = np.random.default_rng(seed)
    rows = random.choice(len(labels), round(FLIPPED_SHARE * len(labels)), replace=False)
    labels[rows] = (labels[rows] + random.integers(1, 10, len(rows))) % 10
    path.write_bytes(gzip.compress(content))
    return set((rows + 1).tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folds", type=int, default=1, help="2 or more examine every row")
    parser.add_argument("--seed", type=int, default=0, help="chooses the flips")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_project(folder, arguments.folds)
        flipped = flip_labels(folder / DATA / "train-labels-idx1-ubyte.gz", arguments.seed)
        env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }
        subprocess.run(["dvc", "repro", "--quiet", "compare"], cwd=folder, env=env, check=True)
        examined = set((load_split(folder / layout.SPLIT).held_out + 1).tolist())
        with (folder / layout.SUSPECT_LABELS).open(newline="") as file:
            suspects = {int(suspect["row"]) for suspect in csv.DictReader(file)}
    flipped &= examined
    found = len(suspects & flipped)
    print("| rows examined | flipped among them | suspects | recall | precision |")
    print("| --: | --: | --: | --: | --: |")
    print(
        f"| {len(examined):,} | {len(flipped):,} | {len(suspects):,} "
        f"| {found / len(flipped):.1%} | {found / max(1, len(suspects)):.1%} |"
    )


if __name__ == "__main__":
    main()
