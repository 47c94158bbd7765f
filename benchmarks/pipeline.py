"""Recipe A from end to end, beside the conventional pipeline; and this repository's own run."""

import shutil
from collections import defaultdict
from pathlib import Path

import pandas as pd

from benchmarks.timing import measure, median, row, total_megabytes, versus
from benchmarks.workspace import copy_of, editing_params
from tests.projects import REPOSITORY

CONVENTIONAL = Path(__file__).with_name("conventional")
EDITED = "sgd-128-64-32"


def recipe_a(scratch, runs):
    ours, peer, new_rows = _prepare(scratch)
    costs = defaultdict(list)
    for run in range(runs):
        project = copy_of(ours, f"ours-{run}")
        cold = measure(project, "dvc", "repro") + measure(project, "bakeoff", "promote")
        costs["cold"].append(cold)
        costs["edit"].append(_edit_and_rerun(project))
        for _ in range(3):
            costs["nothing"].append(measure(project, "dvc", "repro"))
            predict = ("bakeoff", "predict", new_rows, "--output", scratch / "answers.csv")
            for name, flags in (("variant", ("--variant", "adam-128-32")), ("registry", ())):
                costs[name].append(measure(project, *predict, *flags))
                (scratch / "answers.csv").unlink()
        for explicit in (False, True):
            project = copy_of(peer, f"peer-{run}-{explicit}")
            with editing_params(project) as params:
                params["explicit_requirements"] = explicit
            costs["cold", explicit].append(measure(project, "dvc", "repro"))
            costs["edit", explicit].append(_edit_and_rerun(project))
        costs["peer"].append(measure(project, "python", "predict.py", new_rows, "answers.csv"))
    for key, work in (("cold", "cold `dvc repro` and promote"), ("edit", "edit one variant")):
        versus(f"recipe A, {work}", costs[key], costs[key, False])
        versus("the same, peer with explicit requirements", costs[key], costs[key, True])
    row("`dvc repro` with nothing to do", median(costs["nothing"]), "", "")
    versus("`predict` 10,000 CSV rows, `--variant`", costs["variant"], costs["peer"])
    versus("the same, from the registry", costs["registry"], costs["peer"])
    total = total_megabytes(copy_of(ours, "sampled"), "dvc", "repro")
    row("recipe A, cold: all processes together", f"{total:,.0f} MB", "", "")


def _prepare(scratch):
    ours = scratch / "ours"
    measure(scratch, "bakeoff", "init", ours, "--example", "mnist-csv")
    with editing_params(ours) as params:
        del params["variants"]["cnn"]
    table = next((ours / "data/raw").glob("*.csv"))
    pd.read_csv(table, nrows=10_000).drop(columns="label").to_csv(scratch / "new.csv", index=False)
    peer = shutil.copytree(CONVENTIONAL, scratch / "peer")
    (peer / "pipeline.yaml").rename(peer / "dvc.yaml")
    shutil.copy(table, peer / "mnist.csv")
    shutil.copytree(
        REPOSITORY / ".dvc", peer / ".dvc", ignore=shutil.ignore_patterns("cache", "tmp")
    )
    measure(peer, "git", "init")
    return ours, peer, scratch / "new.csv"


def _edit_and_rerun(project):
    with editing_params(project) as params:
        params["variants"][EDITED]["learning_rate"] = 0.2
    return measure(project, "dvc", "repro")


def five_variants(scratch, runs):
    costs = []
    for run in range(runs):
        measure(scratch, "git", "clone", REPOSITORY, f"clone-{run}")
        costs.append(measure(scratch / f"clone-{run}", "dvc", "repro"))
    row("this repository's five variants, cold `dvc repro`", median(costs), "", "")
    measure(scratch, "git", "clone", REPOSITORY, "sampled")
    total = total_megabytes(scratch / "sampled", "dvc", "repro")
    row("the same: all processes together", f"{total:,.0f} MB", "", "")
