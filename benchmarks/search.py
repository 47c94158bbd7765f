"""`bakeoff tune` against a plain Optuna loop around `model.fit`: python -m benchmarks.search

Both search one space for an MNIST MLP, from the same first trial and on the same rows. Each is
timed as a whole process, with the data already read and split. bakeoff's time includes DVC's check
of the data stages and making an MLflow store; the plain loop tracks nothing.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bakeoff.config.process import go_offline

EPOCHS = 6
FIRST = {"hidden": [128], "learning_rate": 1e-3, "dropout": 0.0, "batch_size": 64}
SPACE = {
    "hidden": [[64], [128], [256], [128, 64], [256, 128]],
    "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
    "dropout": {"low": 0.0, "high": 0.5},
    "batch_size": [32, 64, 128],
}
DATA = {"folder": "data/raw/mnist", "train": "train-images-idx3-ubyte.gz"}
DATA["test"] = "t10k-images-idx3-ubyte.gz"


def plain_loop(seed, trials):
    """Runs in a project's folder, and prints the best validation accuracy."""
    import keras
    import numpy as np
    import optuna

    pixels, labels = np.load("data/validated/numbers.npy"), np.load("data/validated/labels.npy")
    split = np.load("data/split/rows.npz")
    train, validation = (
        (pixels[rows].astype("float32") / 255, labels[rows])
        for rows in (split["train_0"], split["validation_0"])
    )

    def objective(trial):
        hidden = trial.suggest_categorical(
            "hidden", [json.dumps(hidden) for hidden in SPACE["hidden"]]
        )
        rate = trial.suggest_float("learning_rate", **SPACE["learning_rate"])
        dropout = trial.suggest_float("dropout", **SPACE["dropout"])
        batch_size = trial.suggest_categorical("batch_size", SPACE["batch_size"])
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        model = keras.Sequential([keras.Input((784,))])
        for units in json.loads(hidden):
            model.add(keras.layers.Dense(units, activation="relu"))
            model.add(keras.layers.Dropout(dropout))
        model.add(keras.layers.Dense(10, activation="softmax"))
        model.compile(
            keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"]
        )
        model.fit(*train, batch_size=batch_size, epochs=EPOCHS, verbose=0)
        return model.evaluate(*validation, batch_size=1024, verbose=0)[1]

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(FIRST | {"hidden": json.dumps(FIRST["hidden"])})
    study.optimize(objective, n_trials=trials)
    print(study.best_value)


def measure(seed, trials, threads):
    """One row of the table."""
    from bakeoff.training.search.study import best_trial
    from bakeoff.training.search.trials import read_trials
    from tests.projects import REPOSITORY, make_project, run

    def timed(*command):
        environment = {"PYTHONPATH": str(REPOSITORY), "MLFLOW_TRACKING_URI": ""}
        started = time.perf_counter()
        output = run(project, *command, env=environment).stdout
        return time.perf_counter() - started, output

    with tempfile.TemporaryDirectory() as scratch:
        project = make_project(
            Path(scratch),
            name="mnist",
            seed=seed,
            threads=threads,
            data=DATA,
            split={"validation": 0.1},
            variants={"mlp": {"model": "mlp", "epochs": EPOCHS} | FIRST},
            search={"mlp": SPACE},
        )
        shutil.copytree(REPOSITORY / DATA["folder"], project / DATA["folder"])
        run(project, "dvc", "repro", "normalize")
        options = ["--plain", "--seeds", seed, "--trials", trials]
        plain_seconds, plain_best = timed(sys.executable, "-m", "benchmarks.search", *options)
        seconds, _ = timed("bakeoff", "tune", "mlp", "--trials", trials)
        ended = read_trials(next(project.glob(".bakeoff/searches/*.jsonl")))
    best = best_trial("accuracy", ended).result.score
    return plain_seconds, seconds, plain_seconds / seconds, float(plain_best), best


def show(title, figures):
    print(
        "| {} | {:.0f} s | {:.0f} s | {:.1f}x | {:.2%} | {:.2%} |".format(title, *figures),
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--threads", type=int, default=2, help="bakeoff's `threads`")
    parser.add_argument("--plain", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    go_offline()
    if arguments.plain:
        plain_loop(arguments.seeds[0], arguments.trials)
        return
    print("| seed | plain loop | `bakeoff tune` | sooner | plain loop's best | bakeoff's best |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    rows = []
    for seed in arguments.seeds:
        rows.append(measure(seed, arguments.trials, arguments.threads))
        show(seed, rows[-1])
    show("median", map(statistics.median, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
