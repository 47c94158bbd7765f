"""Each step on large and awkward inputs, one run each: does cost grow in step with the rows?"""

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image
from pyarrow import csv

from benchmarks.timing import measure, row
from benchmarks.workspace import editing_params

# One short pass, so that the cost of each step follows the rows and not a budget of epochs.
VARIANT = {"model": "mlp", "hidden": [64], "epochs": 1, "batch_size": 256}
STAGES = ("validate", "split", "normalize", "train", "evaluate", "compare", "track")


def _pixels(rows):
    random = np.random.default_rng(0)
    labels = random.integers(10, size=rows)
    pixels = random.integers(0, 200, (rows, 784), dtype=np.uint8)
    pixels[:, :300] = 0
    # A bar for each class: one short pass must learn enough to be promoted.
    pixels[:, 336:616].reshape(rows, 10, 28)[np.arange(rows), labels] = 255
    return pixels, labels


def pixel_csv(path, rows):
    pixels, labels = _pixels(rows)
    columns = {f"pixel{index}": column for index, column in enumerate(pixels.T)}
    csv.write_csv(pa.table({"label": labels, **columns}), path)


def png_folders(path, rows):
    for index, (pixels, label) in enumerate(zip(*_pixels(rows), strict=True)):
        (path / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.reshape(28, 28)).save(path / f"{label}/{index}.png")


def mixed_table(path, rows, numbers=20, classes=4):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=rows)
    centres = random.normal(size=(numbers, classes))
    table = {f"n{i}": random.normal(centre[labels]).round(3) for i, centre in enumerate(centres)}
    table["n0"][::50] = np.nan
    for index, levels in enumerate((2, 3, 5, 8, 12, 30, 100, 300)):
        names = pa.array([f"level {level}" for level in range(levels)])
        table[f"c{index}"] = names.take((labels + random.integers(levels, size=rows)) % levels)
    table["day"] = np.datetime64("2020-01-01") + random.integers(2000, size=rows)
    table["flag"] = random.random(rows) < 0.3
    table["label"] = pd.Series(labels).map("class {}".format)
    csv.write_csv(pa.table(table), path)


def each_step(scratch, name, write, rows, variants=1, **options):
    scratch = scratch / str(rows)
    scratch.mkdir()
    data, project = (
        scratch / ("images" if write is png_folders else "rows.csv"),
        scratch / "project",
    )
    write(data, rows, **options)
    target = () if data.is_dir() else ("--target", "label")
    costs = {"init": measure(scratch, "bakeoff", "init", project, "--data", data, *target)}
    names = [f"v{number}" for number in range(variants)]
    with editing_params(project) as params:
        params["split"]["folds"] = 1
        params["variants"] = {
            variant: VARIANT | {"hidden": [64 + i]} for i, variant in enumerate(names)
        }
    for stage in STAGES:
        script = ("python", f"stages/{stage}.py")
        each = [(variant,) for variant in names] if stage in ("train", "evaluate") else [()]
        if stage == "track":  # It and `promote` need dvc.lock, so DVC records what has been made.
            measure(project, "python", "stages/preflight.py")
            measure(project, "dvc", "commit", "--force")
        first, *others = (measure(project, *script, *words) for words in each)
        costs[stage] = sum(others, first)
    costs["nothing to do"] = measure(project, "dvc", "repro")
    costs["promote"] = measure(project, "bakeoff", "promote")
    costs["status"] = measure(project, "bakeoff", "status")
    costs["predict"] = measure(project, "bakeoff", "predict", data, "--output", "answers.csv")
    typed = sum(path.stat().st_size for path in (project / "data/validated").iterdir()) / 2**20
    largest = max(costs, key=lambda step: costs[step].megabytes)
    memory = f"{costs[largest].megabytes:,.0f} ({largest}) of {1536 + 2 * typed:,.0f}"
    row(f"{rows:,} {name}", *(f"{cost.seconds:.1f}" for cost in costs.values()), memory)


def _part(name, write, sizes, **options):
    def part(scratch, runs):
        asks = "nothing to do", "promote", "status", "predict"
        row("input", "init", *STAGES, *asks, "peak MB, of allowed")
        for rows in sizes:
            each_step(scratch, name, write, rows, **options)

    return part


PARTS = {
    "png": _part("PNG files", png_folders, (7_000, 70_000)),
    "pixels": _part("pixel rows", pixel_csv, (60_000, 600_000)),
    "rows": _part("rows of 30 mixed columns", mixed_table, (200_000, 2_000_000)),
    "columns": _part("rows of 5,000 columns", mixed_table, (5_000,), numbers=4990),
    "classes": _part("rows of 200 classes", mixed_table, (100_000,), classes=200),
    "variants": _part("rows, 20 variants", mixed_table, (5_000,), variants=20),
}
