"""The ways in that are no stage: the Python API, MLflow serving, and a store with many runs."""

import os
import shutil
import statistics
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
import requests

import bakeoff
from bakeoff.tracking.location import sqlite_uri
from benchmarks.timing import measure, median, row
from benchmarks.wide import mixed_table, pixel_csv
from benchmarks.workspace import editing_params
from tests.tracking.servers import free_port, serving

CALLS = 30
OLD_RUNS = 1_000


def _promoted(scratch, name, write, variant):
    """A project with a champion, and 1,000 rows to ask it about."""
    write(data := scratch / f"{name}.csv", 5_000)
    measure(scratch, "bakeoff", "init", name, "--data", data, "--target", "label")
    with editing_params(project := scratch / name) as params:
        params["variants"] = {"only": variant}
    measure(project, "dvc", "repro")
    measure(project, "bakeoff", "promote")
    return project, pd.read_csv(data, nrows=1000).drop(columns="label")


def _milliseconds(call, given):
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        call(given)
        times.append(time.perf_counter() - started)
    return f"{1000 * statistics.median(times):.1f} ms"


def serving_times(scratch, runs):
    row("model", "interface", "1 row", "1,000 rows")
    _answering(scratch, "table", mixed_table, {"model": "tabular", "epochs": 2})
    _answering(scratch, "pixels", pixel_csv, {"model": "cnn", "filters": [8, 32], "epochs": 2})


def _answering(scratch, name, write, variant):
    project, rows = _promoted(scratch, name, write, variant)
    batches = (rows[:1], rows)
    predict = bakeoff.load(project).predict
    with warnings.catch_warnings(action="ignore"):  # The table has gaps.
        row(name, "`bakeoff.load().predict`", *(_milliseconds(predict, batch) for batch in batches))

    port, programs = free_port(), Path(sys.executable).parent
    command = [programs / "mlflow", "models", "serve", "-m", f"models:/{name}@champion"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    env = {"MLFLOW_TRACKING_URI": sqlite_uri(project / "mlflow.db")}
    env["PATH"] = f"{programs}{os.pathsep}{os.defpath}"
    with serving(command, port, "/ping", project, env) as address, requests.Session() as session:
        session.headers["Content-Type"] = "application/json"

        def post(body):
            session.post(f"{address}/invocations", body).raise_for_status()

        tables = (batch.to_json(orient="split", index=False) for batch in batches)
        bodies = (f'{{"dataframe_split": {table}}}' for table in tables)
        row(name, "`mlflow models serve`", *(_milliseconds(post, body) for body in bodies))


def store(scratch, runs):
    project, rows = _promoted(scratch, "table", mixed_table, {"model": "mlp", "epochs": 1})
    rows.to_csv(scratch / "new.csv", index=False)
    asks = "status", "promote", "history", "predict"
    row("runs in the store", "edit a variant", "nothing to do", *asks, "status()", "ui")
    _time_commands(project, 1, runs)
    _copy_first_run(project, OLD_RUNS)
    _time_commands(project, OLD_RUNS, runs)


def _time_commands(project, stored, runs):
    def each_command():
        with editing_params(project) as params:
            params["variants"]["only"]["epochs"] += 1
        asks = (["status"], ["promote"], ["history"], ["predict", "../new.csv"])
        commands = [["dvc", "repro"]] * 2 + [["bakeoff", *words] for words in asks]
        return [measure(project, *command) for command in commands]

    costs = zip(*(each_command() for _ in range(runs)), strict=True)
    seconds = [median(cost).seconds for cost in costs]
    seconds += [
        statistics.median(ask(project) for _ in range(runs)) for ask in (_status_call, _ui_start)
    ]
    row(f"{stored:,}", *(f"{each:.1f} s" for each in seconds))


def _status_call(project):
    started = time.perf_counter()
    bakeoff.Project(project).status()
    return time.perf_counter() - started


def _ui_start(project):
    """Until the page is served."""
    port, started = free_port(), time.perf_counter()
    program = Path(sys.executable).with_name("bakeoff")
    with serving([program, "ui", "--no-browser", "--port", port], port, "/", project):
        return time.perf_counter() - started


def _copy_first_run(project, count):
    """Old runs with the params, metrics, tags and files of a real one."""
    from mlflow import MlflowClient
    from mlflow.entities import Param

    from bakeoff.tracking.names import COMPARISON, RANK, RESULT_DIGEST, STANDING

    client = MlflowClient(sqlite_uri(project / "mlflow.db"))
    experiment = client.get_experiment_by_name(project.name).experiment_id
    real = client.search_runs([experiment])[0]
    data = real.data
    metrics = [
        point for key in data.metrics for point in client.get_metric_history(real.info.run_id, key)
    ]
    tags = {k: v for k, v in data.tags.items() if k not in (COMPARISON, RANK, STANDING)}
    for number in range(count):
        run = client.create_run(experiment, tags=tags | {RESULT_DIGEST: f"old-{number}"}).info
        client.log_batch(run.run_id, metrics, [Param(*item) for item in data.params.items()])
        shutil.copytree(real.info.artifact_uri, run.artifact_uri, copy_function=os.link)
        client.set_terminated(run.run_id)
