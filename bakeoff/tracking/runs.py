"""One MLflow run for each result. A run counts only once it has ended, which is its last write."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param

from bakeoff.config import layout
from bakeoff.config.files import read_json, write_json
from bakeoff.models.results import Training, load_training
from bakeoff.tracking import names
from bakeoff.tracking.origin import git_commit
from bakeoff.tracking.packaging import log_model
from bakeoff.tracking.results import Result
from bakeoff.tracking.store import Store, experiment_id, flatten

# On a server, a younger run that has not ended may be a colleague's, still being written.
ABANDONED_AFTER_SECONDS = 600


def ensure_runs(store: Store, results: list[Result]) -> dict[str, Any]:
    """Each variant's run, logged now if the store lacks it."""
    experiment = experiment_id(store)
    runs = {}
    for result in results:
        if (run := _sole_run(store, experiment, result)) is None:
            _log_run(store, experiment, result)
            run = _sole_run(store, experiment, result)
        runs[result.variant] = run
    return runs


def _sole_run(store: Store, experiment: str, result: Result) -> Any:
    """The oldest whole run of a result. Twins and abandoned halves go to MLflow's bin."""
    kept = None
    query = f"tags.`{names.RESULT_DIGEST}` = '{result.digest}'"
    for run in store.client.search_runs([experiment], query, order_by=["start_time ASC"]):
        ended = run.info.status in ("FINISHED", "FAILED")
        old = time.time() - run.info.start_time / 1000 > ABANDONED_AFTER_SECONDS
        if ended and kept is None and store.has_files(run.info.artifact_uri):
            kept = run
        elif ended or old or store.location.database:
            store.client.delete_run(run.info.run_id)
    return kept


def _log_run(store: Store, experiment: str, result: Result) -> None:
    client, name = store.client, result.variant
    training = load_training(name)
    scores = read_json(layout.VARIANT_REPORTS / name / "metrics.json")
    succeeded = scores["status"] == "ok"
    tables = _tables(name, training) if succeeded else {}
    tags = {
        names.RESULT_DIGEST: result.digest,
        names.VARIANT: name,
        names.RECIPE: training.recipe,
        names.DATA_DIGEST: read_json(layout.VALIDATED / "dataset.json")["digest"],
        "mlflow.source.name": "dvc repro",
        "mlflow.source.git.commit": git_commit(),
        "mlflow.note.content": scores.get("cause"),
        "mlflow.loggedArtifacts": json.dumps([{"path": path, "type": "table"} for path in tables]),
        "dvc.experiment": os.environ.get("DVC_EXP_NAME"),
    }
    run = client.create_run(experiment, run_name=name, tags={k: v for k, v in tags.items() if v})
    run_id = run.info.run_id
    client.log_batch(
        run_id,
        metrics=_metrics(name, training, scores, run.info.start_time),
        params=[Param(key, value) for key, value in flatten(result.settings).items()],
        synchronous=True,
    )
    with tempfile.TemporaryDirectory() as scratch:
        for path, table in tables.items():
            write_json(Path(scratch, path), table, compact=True)
        reports = layout.VARIANT_REPORTS / name
        for file in ("metrics.json", *(["confusion.json", "confusion.png"] if succeeded else [])):
            shutil.copyfile(reports / file, Path(scratch, file))
        shutil.copyfile(layout.SHAREABLE_REPORT, Path(scratch, "report.html"))
        client.log_artifacts(run_id, scratch)
    if succeeded:
        from PIL import Image

        with Image.open(reports / "confusion.png") as picture:  # A key puts runs side by side.
            client.log_image(run_id, picture, key="confusion matrix", step=0, synchronous=True)
        log_model(store, run, name)
    client.set_terminated(run_id, "FINISHED" if succeeded else "FAILED")


def _metrics(name: str, training: Training, scores: dict[str, Any], now: int) -> list[Any]:
    final = {
        f"{rows}_{key}": value
        for rows in ("validation", "test")
        for key, value in sorted((scores.get(rows) or {}).items())  # The UI plots the first.
    }
    final["parameters"] = training.parameters or None
    if (timings := layout.TIMINGS / f"{name}.json").is_file():
        final |= read_json(timings)
    points = [(key, value, 0) for key, value in final.items()]
    for epoch in training.curves:
        points += [(f"epoch_{k}", v, int(epoch["epoch"])) for k, v in epoch.items() if k != "epoch"]
    return [Metric(key, value, now, step) for key, value, step in points if value is not None]


def _tables(name: str, training: Training) -> dict[str, Any]:
    """Tables in the form that MLflow's UI shows and `load_table` reads."""
    confusion = read_json(layout.VARIANT_REPORTS / name / "confusion.json")
    classes, test = confusion["classes"], confusion["test"]
    layer_keys = ["name", "kind", "shape", "parameters"]
    return {
        "per_class.json": {
            "columns": ["class", *test["by_class"]],
            "data": list(zip(classes, *test["by_class"].values(), strict=True)),
        },
        "confusion_counts.json": {
            "columns": ["true class", *(f"predicted {label}" for label in classes)],
            "data": [[label, *row] for label, row in zip(classes, test["counts"], strict=True)],
        },
        "layers.json": {
            "columns": layer_keys,
            "data": [[layer[key] for key in layer_keys] for layer in training.layers],
        },
    }
