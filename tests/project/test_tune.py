import json
import shutil
import signal
import subprocess
from pathlib import Path

import mlflow
import numpy as np
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data.normalize import normalize_data
from bakeoff.data.split import load_split, split_data
from bakeoff.data.validation.validate import validate_data
from bakeoff.params import load_params
from bakeoff.project import tuning as tune
from bakeoff.training.search.space import space_of
from bakeoff.training.search.trials import Trial, TrialResult, read_trials
from tests.clusters import have_ended, started, wait_for
from tests.projects import make_project, run, write_params

TREES = {"model": "boosted", "rounds": 3, "early_stopping": None}


def runs_in(folder, experiment):
    client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
    return client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


@pytest.mark.slow
def test_a_search_never_reads_test_rows_and_has_one_parent_run(tmp_path, monkeypatch):
    search = {"trees": {"leaves": {"low": 2, "high": 40}, "class_weight": [None, "balanced"]}}
    settings = {"search": search, "metric": "log_loss", "threads": 1}
    settings["variants"] = {"trees": TREES | {"leaves": 31}}
    monkeypatch.chdir(make_project(tmp_path, **settings))
    params = load_params()
    validate_data(params.data)
    split_data(params.split)
    normalize_data()
    tune.search(params, "trees", 3, workers=1)
    clean = tune.search(params, "trees", 5, workers=1)

    for name, poison in (("numbers", np.nan), ("codes", 10**6), ("labels", 99), ("identities", 0)):
        array = np.load(f"data/validated/{name}.npy")
        array[load_split().test] = poison
        np.save(f"data/validated/{name}.npy", array)
    shutil.rmtree(".bakeoff/searches")
    assert tune.search(params, "trees", 5, workers=1) == clean

    runs = runs_in(tmp_path, "flowers-search")
    (parent,) = [logged for logged in runs if "mlflow.parentRunId" not in logged.data.tags]
    children = sorted(
        (logged for logged in runs if logged is not parent), key=lambda child: child.info.run_name
    )
    assert parent.info.status == "FINISHED"
    for child, trial in zip(children, clean, strict=True):
        assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert child.data.metrics == {"validation_log_loss": trial.result.score}
        assert 2 <= int(child.data.params["leaves"]) <= 40
        assert child.data.params["class_weight_choice"] in ("0", "1")


def test_without_a_better_trial_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_params(tmp_path, variants={"trees": TREES}, search={"trees": {"leaves": [2, 3]}})
    params, before = load_params(), Path("params.yaml").read_bytes()
    space = space_of(params, "trees")

    def both(result):
        return [Trial(2, {"leaves": 0}, result), Trial(1, None, result)]

    assert "unchanged" in tune.conclude(
        params, "trees", space, both(TrialResult("finished", 0.9, []))
    )
    with pytest.raises(UserError, match="All 2 trials diverged"):
        tune.conclude(params, "trees", space, both(TrialResult("diverged", None, [])))
    assert Path("params.yaml").read_bytes() == before


@pytest.mark.parametrize(("error", "text"), [(27326.4, "27,326"), (0.00042, "0.0004200")])
def test_the_least_error_wins_and_is_legible_at_any_size(error, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    search = {"trees": {"leaves": [2, 3]}}
    write_params(tmp_path, variants={"trees": TREES}, search=search, metric="mae")
    params, draws = load_params(), {2.0: None, 1.0: {"leaves": 0}, 1.5: {"leaves": 1}}
    trials = [
        Trial(number, draw, TrialResult("finished", factor * error, []))
        for number, (factor, draw) in enumerate(draws.items(), 1)
    ]
    said = tune.conclude(params, "trees", space_of(params, "trees"), trials)
    assert f"trial 2, with validation mae {text} " in said
    assert load_params().variants["trees-tuned"].leaves == 2


@pytest.mark.slow
def test_a_killed_search_resumes_and_dvc_reproduces_its_winner(tmp_path):
    net = {"model": "mlp", "hidden": [8, 8], "dropout": 0.1, "optimizer": "sgd", "calibrate": True}
    project = make_project(
        tmp_path,
        variants={"net": net | {"learning_rate": 1e12, "epochs": 5}},
        search={"net": {"learning_rate": {"low": 0.001, "high": 0.3, "log": True}}},
        split={"test": 0.2, "folds": 2},
        repeats=2,
        metric="log_loss",
    )

    def trials():
        return [
            trial
            for path in project.glob(".bakeoff/searches/*.jsonl")
            for trial in read_trials(path)
        ]

    command = ["bakeoff", "tune", "net", "--workers", "2", "--trials"]
    with started(project, *command, "500", stderr=subprocess.DEVNULL) as first:
        wait_for(lambda: len(trials()) >= 3 or first.poll() is not None)
        workers = first.children(recursive=True)
        first.send_signal(signal.SIGKILL)
    assert len(workers) >= 2
    wait_for(lambda: have_ended(workers))
    kept = trials()
    count = len(kept) + 3
    done = run(project, *command, count)
    assert "Resuming" in done.stderr
    assert "net-tuned is in params.yaml" in done.stdout
    assert trials()[: len(kept)] == kept
    assert sorted(trial.number for trial in trials()) == list(range(1, count + 1))
    assert [trial.result.status for trial in trials() if trial.draw is None] == ["diverged"]

    run(project, "dvc", "repro")
    winner = json.loads((project / "reports/leaderboard.json").read_text())["variants"][0]
    best = min(trial.result.score for trial in trials() if trial.result.status == "finished")
    assert (winner["name"], winner["optimistic"]) == ("net-tuned", True)
    assert winner["score"] == pytest.approx(best, abs=2e-6)
    assert len(runs_in(project, "flowers")) == 2
    assert len(runs_in(project, "flowers-search")) == count + 1
