"""Training time and test accuracy on images, beside `model.fit`."""

import json
import statistics
from pathlib import Path

from benchmarks.pipeline import CONVENTIONAL
from benchmarks.timing import measure, median, row
from benchmarks.workspace import MNIST, editing_params, idx_project, train_once

SEEDS = range(5)
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
MLP = {"model": "mlp", "hidden": [128, 64, 32], "batch_size": 32, "epochs": 10}
LARGER = {"model": "cnn", "filters": [24, 48, 64], "epochs": 13, "batch_size": 256}
FOR_FASHION = LARGER | {
    "filters": [24, 48, 96],
    "first_kernel": 3,
    "epochs": 10,
    "weight_decay": 0.2,
    "label_smoothing": 0.1,
    "augment": {"shift": 0.04, "flip": True},
}


def mlp(scratch, runs):
    _against_fit(scratch, runs, "mlp", {"MLP at batch 32, 10 epochs": MLP})


def convnet(scratch, runs):
    variants = {"`cnn`, one epoch": {"model": "cnn", "epochs": 1}, "`cnn`": {"model": "cnn"}}
    _against_fit(scratch, runs, "convnet", variants)


def _against_fit(scratch, runs, kind, variants):
    project = idx_project(scratch / "mnist", MNIST)
    ours = {work: _over_seeds(work, project, variant) for work, variant in variants.items()}
    fit = ("python", CONVENTIONAL / "fit.py", kind, MNIST)
    costs = [measure(scratch, *fit, seed) for seed in range(runs)]
    results = [json.loads(cost.printed.splitlines()[-1]) for cost in costs]
    training = statistics.median(result["training"] for result in results)
    accuracy = statistics.mean(result["accuracy"] for result in results)
    row("the peer", f"{accuracy:.2%}", f"{training:.1f} s", median(costs))
    for work, (seconds, cost) in ours.items():
        whole = median(costs).seconds / cost.seconds
        row(work, f"{training / seconds:.1f}x training, {whole:.1f}x whole process")


def optdigits(scratch, runs):
    measure(scratch, "bakeoff", "init", "optdigits", "--example", "optdigits")
    _over_seeds("optdigits, `cnn`", scratch / "optdigits", {"model": "cnn"})


def larger_cnn(scratch, runs):
    _over_seeds("MNIST, a larger `cnn`", idx_project(scratch / "mnist", MNIST), LARGER)


def fashion(scratch, runs):
    _over_seeds("Fashion-MNIST", idx_project(scratch / "fashion", FASHION), FOR_FASHION)


def _over_seeds(work, project, variant):
    with editing_params(project) as params:
        params["variants"] = {"measured": variant}
    seconds, costs, tests = zip(*(train_once(project, "measured", s) for s in SEEDS), strict=True)
    accuracies = [scores["accuracy"] for scores in tests]
    accuracy = f"{statistics.mean(accuracies):.2%} ({min(accuracies):.2%} to {max(accuracies):.2%})"
    calibration = (
        f"calibration error {statistics.mean(scores['calibration_error'] for scores in tests):.2%}"
    )
    row(work, accuracy, f"{statistics.median(seconds):.1f} s", median(costs), calibration)
    return statistics.median(seconds), median(costs)
