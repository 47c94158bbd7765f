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
from bakeoff.config.files import write_json
from bakeoff.data.dataset import load_dataset
from bakeoff.params import Params
from bakeoff.tracking import names
from bakeoff.tracking.artifacts import PICTURE_KEYS, artifacts_of
from bakeoff.tracking.candidates import Result, candidate, chosen_settings
from bakeoff.tracking.card import score_text
from bakeoff.tracking.lineage import Lineage, Lineages
from bakeoff.tracking.packaging import log_model
from bakeoff.tracking.signature import dataset_input
from bakeoff.tracking.store import Store, experiment_id, upsert
from bakeoff.training.results import (
    Metrics,
    Training,
    load_metrics,
    load_training,
    training_seconds,
)

# On a server, a younger run that has not ended may be a colleague's, still being written.
ABANDONED_AFTER_SECONDS = 600


def ensure_runs(
    store: Store, params: Params, results: list[Result], lineages: Lineages
) -> dict[str, Any]:
    """Each variant's run, logged now if the store lacks it."""
    experiment = experiment_id(store)
    runs = {}
    for result in results:
        if (run := _sole_run(store, experiment, result)) is None:
            _log_run(store, experiment, params, result, lineages()[result.variant])
            run = _sole_run(store, experiment, result)
        runs[result.variant] = run
    return runs


def _sole_run(store: Store, experiment: str, result: Result) -> Any:
    """The oldest whole run of a result. Twins and abandoned halves go to MLflow's bin."""
    kept = None
    query = f"tags.`{names.RESULT_DIGEST}` = '{result.digest}'"
    for run in sorted(store.client.search_runs([experiment], query), key=_logged_at):
        ended = run.info.status in ("FINISHED", "FAILED")
        old = time.time() - _logged_at(run)[0] / 1000 > ABANDONED_AFTER_SECONDS
        if ended and kept is None and store.has_files(run.info.artifact_uri):
            kept = run
        elif ended or old or store.location.database:
            store.client.delete_run(run.info.run_id)
    return kept


def _logged_at(run: Any) -> tuple[int, str]:
    return int(run.data.tags.get(names.LOGGED, run.info.start_time)), run.info.run_id


def _log_run(
    store: Store, experiment: str, params: Params, result: Result, lineage: Lineage
) -> None:
    client, name = store.client, result.variant
    training = load_training(name)
    scores = load_metrics(name)
    succeeded = scores.status == "ok"
    artifacts = artifacts_of(name, training) if succeeded else None
    tables = artifacts.tables if artifacts else {}
    dataset, now, seconds = load_dataset(), round(1000 * time.time()), training_seconds(name)
    chosen = chosen_settings(params, name)
    score = score_text(training.goal.metric, scores.validation) if succeeded else None
    tags = {
        names.RESULT_DIGEST: result.digest,
        names.MODEL_DIGEST: candidate(name).model_digest if succeeded else None,
        names.SCORE: score,
        names.VARIANT: name,
        names.RECIPE: training.recipe,
        names.DATA_DIGEST: dataset.digest,
        names.CHOSEN: chosen and json.dumps({key: result.settings.get(key) for key in chosen}),
        names.LOGGED: str(now),
        "mlflow.source.name": "dvc repro",
        **lineage.tags(),
        "mlflow.note.content": scores.cause or f"Validation {score}. Artifacts has the report.",
        "mlflow.loggedArtifacts": json.dumps([{"path": path, "type": "table"} for path in tables]),
        "dvc.experiment": os.environ.get("DVC_EXP_NAME"),
    }
    started = now - round(1000 * (seconds or 0))  # So that MLflow's Duration is the training time.
    run = client.create_run(experiment, started, {k: v for k, v in tags.items() if v}, name)
    run_id = run.info.run_id
    model_id = log_model(store, run, params, lineage).model_id if succeeded else None
    client.log_batch(
        run_id,
        metrics=_metrics(training, scores, seconds, now, model_id),
        params=[Param(key, value) for key, value in (result.settings | chosen).items()],
        synchronous=True,
    )
    upsert(client.log_inputs, run_id, [dataset_input(dataset, params.data.folder)])
    with tempfile.TemporaryDirectory() as scratch:
        for path, table in tables.items():
            write_json(Path(scratch, path), table, compact=True)
        reports = layout.VARIANT_REPORTS / name
        for file in ("metrics.json", *([*artifacts.files, artifacts.picture] if artifacts else [])):
            shutil.copyfile(reports / file, Path(scratch, file))
        client.log_artifacts(run_id, scratch)
    if artifacts:
        from PIL import Image

        with Image.open(reports / artifacts.picture) as picture:  # A key puts runs side by side.
            key = PICTURE_KEYS[dataset.schema.task]
            client.log_image(run_id, picture, key=key, step=0, synchronous=True)
    status = "FINISHED" if succeeded else "FAILED"
    if seconds is None:  # It was trained elsewhere, so its Duration stays blank.
        client.update_run(run_id, status)
    else:
        client.set_terminated(run_id, status, now)


def _metrics(
    training: Training, scores: Metrics, seconds: float | None, now: int, model_id: str | None
) -> list[Any]:
    final = {
        f"{rows}_{key}": value
        for rows, own in (("validation", scores.validation), ("test", scores.test))
        for key, value in sorted(own.items())  # The UI plots the first.
    }
    final["parameters"] = training.parameters or None
    final["training_seconds"] = seconds
    points = [(key, value, 0) for key, value in final.items()]
    for epoch in training.curves:
        points += [(f"epoch_{k}", v, int(epoch["epoch"])) for k, v in epoch.items() if k != "epoch"]
    on_model = {f"{rows}_{training.goal.metric_name}" for rows in ("validation", "test")}
    return [
        Metric(key, value, now, step, model_id if key in on_model else None)
        for key, value, step in points
        if value is not None
    ]
