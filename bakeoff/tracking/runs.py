"""One MLflow run for each result. A run counts only once it has ended, which is its last write."""

import json
import os
import shutil
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param

from bakeoff.config import layout
from bakeoff.config.files import write_json
from bakeoff.data.dataset import load_dataset
from bakeoff.params import Params
from bakeoff.tracking import names
from bakeoff.tracking.artifacts import artifacts_of
from bakeoff.tracking.candidates import Result
from bakeoff.tracking.lineage import Lineage, lineages_of
from bakeoff.tracking.packaging import log_model
from bakeoff.tracking.store import Store, experiment_id
from bakeoff.training.results import (
    Metrics,
    Training,
    load_metrics,
    load_training,
    training_seconds,
)

# On a server, a younger run that has not ended may be a colleague's, still being written.
ABANDONED_AFTER_SECONDS = 600


def ensure_runs(store: Store, params: Params, results: list[Result]) -> dict[str, Any]:
    """Each variant's run, logged now if the store lacks it."""
    experiment = experiment_id(store)
    runs, lineage_of = {}, cache(lambda: lineages_of(params))
    for result in results:
        if (run := _sole_run(store, experiment, result)) is None:
            _log_run(store, experiment, params, result, lineage_of()[result.variant])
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


def _log_run(
    store: Store, experiment: str, params: Params, result: Result, lineage: Lineage
) -> None:
    client, name = store.client, result.variant
    training = load_training(name)
    scores = load_metrics(name)
    succeeded = scores.status == "ok"
    artifacts = artifacts_of(name, training) if succeeded else None
    tables = artifacts.tables if artifacts else {}
    tags = {
        names.RESULT_DIGEST: result.digest,
        names.VARIANT: name,
        names.RECIPE: training.recipe,
        names.DATA_DIGEST: load_dataset().digest,
        "mlflow.source.name": "dvc repro",
        **lineage.tags(),
        "mlflow.note.content": scores.cause,
        "mlflow.loggedArtifacts": json.dumps([{"path": path, "type": "table"} for path in tables]),
        "dvc.experiment": os.environ.get("DVC_EXP_NAME"),
    }
    run = client.create_run(experiment, run_name=name, tags={k: v for k, v in tags.items() if v})
    run_id = run.info.run_id
    client.log_batch(
        run_id,
        metrics=_metrics(name, training, scores, run.info.start_time),
        params=[Param(key, value) for key, value in result.settings.items()],
        synchronous=True,
    )
    with tempfile.TemporaryDirectory() as scratch:
        for path, table in tables.items():
            write_json(Path(scratch, path), table, compact=True)
        reports = layout.VARIANT_REPORTS / name
        for file in ("metrics.json", *([*artifacts.files, artifacts.picture] if artifacts else [])):
            shutil.copyfile(reports / file, Path(scratch, file))
        shutil.copyfile(layout.SHAREABLE_REPORT, Path(scratch, "report.html"))
        client.log_artifacts(run_id, scratch)
    if artifacts:
        from PIL import Image

        with Image.open(reports / artifacts.picture) as picture:  # A key puts runs side by side.
            client.log_image(run_id, picture, key=artifacts.key, step=0, synchronous=True)
        log_model(store, run, params, lineage)
    client.set_terminated(run_id, "FINISHED" if succeeded else "FAILED")


def _metrics(name: str, training: Training, scores: Metrics, now: int) -> list[Any]:
    final = {
        f"{rows}_{key}": value
        for rows, own in (("validation", scores.validation), ("test", scores.test))
        for key, value in sorted(own.items())  # The UI plots the first.
    }
    final["parameters"] = training.parameters or None
    final["training_seconds"] = training_seconds(name)
    points = [(key, value, 0) for key, value in final.items()]
    for epoch in training.curves:
        points += [(f"epoch_{k}", v, int(epoch["epoch"])) for k, v in epoch.items() if k != "epoch"]
    return [Metric(key, value, now, step) for key, value, step in points if value is not None]
