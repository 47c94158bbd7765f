"""`init`'s defaults on tables with a numeric target: error, time and the intervals' coverage."""

import argparse
import statistics
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import bakeoff
from benchmarks.tables import autogluon, cold_run
from benchmarks.timing import row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with NAME-train.csv and NAME-test.csv, or .gz")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--autogluon", metavar="PYTHON", help="of an environment that has it")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    row("table", "test rows", "leader", "RMSE", "R²", "covered", "by third", "seconds")
    everywhere = []
    for name in arguments.names:
        files = [
            next(arguments.folder.resolve().glob(f"{name}-{x}.csv*")) for x in ("train", "test")
        ]
        test, runs, parts = pd.read_csv(files[1]), [], []
        with tempfile.TemporaryDirectory() as scratch:
            for seed in range(arguments.seeds):
                project = Path(scratch, f"{name}-{seed}")
                runs.append(cold_run(project, files, seed, "--task", "regression"))
                parts.append(_covered(bakeoff.load(project, runs[-1]["name"]), test))
            _show(name, len(test), runs, pd.concat(parts))
            if arguments.autogluon:
                peer = autogluon(arguments.autogluon, scratch, files, "regression")
                row(
                    name,
                    "",
                    "AutoGluon",
                    f"{peer['rmse']:,.5g}",
                    *[""] * 3,
                    f"{peer['seconds']:.1f}",
                )
        everywhere += parts
    row("all", "", "", "", "", *_coverage(pd.concat(everywhere)), "")


def _covered(model, test):
    """For each row, whether its interval holds the truth, and its third of the predictions."""
    found = model.predict_frame(test.drop(columns="label"))
    third = (found.prediction.rank(method="first").to_numpy() - 1) * 3 // len(found)
    return pd.DataFrame({"covered": test.label.between(found.low, found.high), "third": third})


def _coverage(rows):
    thirds = rows.groupby("third").covered.mean()
    return f"{rows.covered.mean():.1%}", ", ".join(f"{100 * share:.0f}" for share in thirds)


def _show(name, count, runs, rows):
    leaders = ", ".join(f"{x} {n}x" for x, n in Counter(run["name"] for run in runs).items())
    rmse, r2 = (
        np.mean([run["tested"][run["name"]][key] for run in runs]) for key in ("rmse", "r2")
    )
    seconds = [run["seconds"] for run in runs]
    time = f"{statistics.median(seconds):.1f} (at most {max(seconds):.1f})"
    row(name, f"{count:,}", leaders, f"{rmse:,.5g}", f"{r2:.3f}", *_coverage(rows), time)


if __name__ == "__main__":
    main()
