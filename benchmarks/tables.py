"""`init`'s defaults on public tables, in turn with AutoGluon. See docs/performance.md."""

import argparse
import json
import statistics
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd

import bakeoff
from benchmarks.timing import measure, row
from benchmarks.workspace import editing_params

TABLES = ("adult", "bank", "telco", "letter", "magic", "german")
SCORES = ("roc_auc", "log_loss", "accuracy")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with NAME-train.csv and NAME-test.csv, or .gz")
    parser.add_argument("names", nargs="*", default=TABLES)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--autogluon", metavar="PYTHON", help="of an environment that has it")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # Of the empty cells in the rows that are timed.
    row("table", "model", *SCORES, "seconds", "size", "a row")
    for name in arguments.names:
        files = [
            next(arguments.folder.resolve().glob(f"{name}-{x}.csv*")) for x in ("train", "test")
        ]
        with tempfile.TemporaryDirectory() as scratch:
            runs = [
                cold_run(Path(scratch, f"{name}-{n}"), files, n) for n in range(arguments.seeds)
            ]
            _show(name, runs)
            if arguments.autogluon:
                peer = autogluon(arguments.autogluon, scratch, files)
                models = f"AutoGluon ({len(peer['models'])} models)"
                row(name, models, *_means([peer]), f"{peer['seconds']:.1f}", "", "")


def autogluon(python, scratch, files, *task):
    script = Path(__file__).with_name("autogluon_fit.py")
    printed = measure(scratch, python, script, *files, "peer", *task).printed
    return json.loads(printed.splitlines()[-1])


def cold_run(project, files, seed, *options):
    """A cold `dvc repro`. The leader is chosen on held-out rows, and scored on the test file."""
    data = "--data", files[0], "--test", files[1], "--target", "label", *options
    measure(project.parent, "bakeoff", "init", project, *data)
    with editing_params(project) as params:
        params["seed"] = seed
    seconds = measure(project, "dvc", "repro").seconds
    leader = json.loads((project / "reports/leaderboard.json").read_text())["variants"][0]
    tested = {
        folder.name: json.loads((folder / "metrics.json").read_text())["test"]
        for folder in (project / "reports/variants").iterdir()
    }
    model, rows = bakeoff.load(project, leader["name"]), pd.read_csv(files[1], nrows=50)
    calls = []
    for record in rows.to_dict("records"):
        started = time.perf_counter()
        model.predict(record)
        calls.append(time.perf_counter() - started)
    return leader | {"seconds": seconds, "tested": tested, "call": statistics.median(calls)}


def _show(name, runs):
    leaders = ", ".join(f"{x} {n}x" for x, n in Counter(run["name"] for run in runs).items())
    seconds = [run["seconds"] for run in runs]
    size, call = (statistics.median(run[key] for run in runs) for key in ("bytes", "call"))
    row(
        name,
        f"leader: {leaders}",
        *_means([run["tested"][run["name"]] for run in runs]),
        f"{statistics.median(seconds):.1f} (at most {max(seconds):.1f})",
        f"{size / 1e6:.1f} MB",
        f"{1000 * call:.1f} ms",
    )
    for variant in sorted(runs[0]["tested"]):
        row(name, variant, *_means([run["tested"][variant] for run in runs]), "", "", "")


def _means(results):
    return [
        f"{statistics.mean(each[key] for each in results):.4f}" if key in results[0] else ""
        for key in SCORES
    ]


if __name__ == "__main__":
    main()
