"""`init`'s defaults on photographs and text. See docs/performance.md."""

import argparse
import base64
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import requests
from PIL import Image

import bakeoff
from benchmarks.timing import measure, row
from tests.tracking.servers import free_port, serving


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[part.__name__ for part in PARTS])
    parser.add_argument("given", nargs="+", help="a folder, or numbers of rows")
    arguments = parser.parse_args()
    [part] = [part for part in PARTS if part.__name__ == arguments.part]
    for given in arguments.given:
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch), given)


def photographs(scratch, given):
    """The folder holds train/ and test/, each with a folder for each class."""
    project = _cold(scratch, "photographs", "--data", Path(given).resolve())
    files = sorted((project / "data/raw/train").glob("*/*"))
    for file in files[:: len(files) // 100][:100]:
        mirrored = Image.open(file).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        mirrored.save(file.with_name(f"new-{file.name}"))
    row("100 more photographs", measure(project, "dvc", "repro"))
    _one_row(project, [base64.b64encode(file.read_bytes()).decode() for file in files[:30]])


def banking77(scratch, given):
    train, test = (next(Path(given).resolve().glob(f"*{name}.csv*")) for name in ("train", "test"))
    project = _cold(scratch, "banking77", "--data", train, "--test", test, "--target", "category")
    _one_row(project, pd.read_csv(test, nrows=30)[["text"]].to_dict("records"))


def many_photographs(scratch, given):
    random = np.random.default_rng(0)
    for number in range(int(given)):
        coarse = random.integers(0, 200, (12, 16, 3), np.uint8)
        coarse[..., number % 3] += 50
        (folder := scratch / "files" / "rgb"[number % 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(coarse).resize((400, 300)).save(folder / f"{number}.jpg")
    _cold(scratch, f"{int(given):,} photographs", "--data", scratch / "files")


def many_texts(scratch, given):
    """Of twelve common words, three of which go with the label."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    random, count = np.random.default_rng(0), int(given)
    words, labels = np.array(sorted(ENGLISH_STOP_WORDS)), random.integers(10, size=count)
    chosen = random.integers(len(words), size=(count, 12))
    chosen[:, :3] = random.integers(len(words) // 10, size=(count, 3)) * 10 + labels[:, None]
    texts = list(map(" ".join, words[random.permuted(chosen, axis=1)]))
    pd.DataFrame({"text": texts, "label": labels}).to_csv(scratch / "texts.csv", index=False)
    _cold(scratch, f"{count:,} texts", "--data", scratch / "texts.csv")


def _cold(scratch, title, *options):
    project = scratch / "project"
    row(f"{title}: init", measure(scratch, "bakeoff", "init", project, *options))
    row("cold `dvc repro`", measure(project, "dvc", "repro"))
    for own in json.loads((project / "reports/leaderboard.json").read_text())["variants"]:
        scores = json.loads(
            (project / "reports/variants" / own["name"] / "metrics.json").read_text()
        )
        accuracies = (f"{scores[part]['accuracy']:.2%} {part}" for part in ("validation", "test"))
        row(own["name"], *accuracies, f"{own['bytes'] / 1e6:.1f} MB")
    return project


def _one_row(project, inputs):
    def median(call):
        seconds = []
        for one in inputs:
            started = time.perf_counter()
            call([one])
            seconds.append(time.perf_counter() - started)
        return f"{1000 * statistics.median(seconds):.1f} ms"

    row("promote", measure(project, "bakeoff", "promote"))
    row("one row from Python", median(bakeoff.load(project).predict))
    port, uri = free_port(), "models:/project@champion"
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", uri, "-p", port]
    with serving([*command, "--env-manager", "local"], port, "/ping", project) as address:

        def post(rows):
            requests.post(f"{address}/invocations", json={"inputs": rows}).raise_for_status()

        row("one row over HTTP", median(post))


PARTS = (photographs, banking77, many_photographs, many_texts)

if __name__ == "__main__":
    main()
