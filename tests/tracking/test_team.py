"""A team's set-up for real: PostgreSQL, an MLflow server, a DVC remote and the CI workflow."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import mlflow
import numpy as np
import pytest
import requests

from bakeoff.promotion.decisions import Decision
from bakeoff.promotion.record import append, settled_record
from bakeoff.tracking.store import open_store
from tests.driving import GOOD, alias, client, edit_params, promote, runs
from tests.projects import flowers, make_project, run
from tests.tracking.servers import mlflow_server, postgresql
from tests.tracking.workflow import run_step

pytestmark = pytest.mark.slow
PASSWORD = "hunter2-of-the-team"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """The server's URI, a function that dumps its database, and its folder."""
    folder = tmp_path_factory.mktemp("server")
    with postgresql() as (database, programs), mlflow_server(database, folder) as address:
        dump = [programs / "pg_dump", database.replace("+psycopg2", "")]
        yield (
            address.replace("://", f"://ci:{PASSWORD}@"),
            lambda: run(folder, *dump).stdout,
            folder,
        )


def retrain_step(clone, ref, uri):
    """Run the workflow's own step, as GitHub would."""
    done = run_step("Retrain", clone, GITHUB_REF=ref, MLFLOW_TRACKING_URI=uri)
    assert PASSWORD not in done.stdout + done.stderr
    return done.stdout, done.stderr


def mislabelled(share):
    """Training rows in which some roses are called irises, and some irises roses."""
    table = flowers(900, seed=1)
    wrong = np.random.default_rng(0).random(len(table)) < share
    table.loc[wrong, "kind"] = table.kind[wrong].replace({"rose": "iris", "iris": "rose"})
    return table


def test_the_workflow_from_first_champion_to_rollback(team, tmp_path, monkeypatch):
    uri, dump, _ = team
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    source, clones = tmp_path / "export.csv", count()
    data = {"folder": "data/raw", "train": "train.csv", "test": "rows.csv", "target": "kind"}
    origin = make_project(tmp_path / "origin", data=data, variants={"trees": GOOD}, threads=1)
    mislabelled(0.5).to_csv(source, index=False)
    run(origin, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    run(origin, "dvc", "import-url", source, "data/raw/train.csv")
    run(origin, "git", "add", "-A")
    run(origin, "git", "commit", "-qm", "Import the data")

    def fresh_clone():
        clone = tmp_path / f"clone-{next(clones)}"
        run(tmp_path, "git", "clone", "-q", origin, clone)
        return clone

    def ci(share, ref="refs/heads/main"):
        mislabelled(share).to_csv(source, index=False)
        return retrain_step(fresh_clone(), ref, uri)

    assert "Promoted" in ci(0.5)[0]
    assert alias() == 1

    def everything_shared():
        rows = [line for line in dump().splitlines() if not line.startswith("\\")]
        return sorted(rows), sorted((tmp_path / "remote").rglob("*"))

    before = everything_shared()
    report, _ = ci(0, "refs/pull/7/merge")
    assert "would be promoted" in report
    assert "| version 1 | +0." in report
    assert "| trees" in report.replace("**", "")
    assert everything_shared() == before

    assert "Promoted" in ci(0)[0]
    assert "is worse than the champion" in ci(0.9)[0]
    assert alias() == 2

    colleague = fresh_clone()
    assert "version 1" in run(colleague, "bakeoff", "rollback").stdout
    report, log = ci(0)
    assert "rolled back" in report
    assert "stages/train.py" not in log  # The run cache has these inputs.
    assert (alias(), len(runs())) == (1, 3)

    decisions = json.loads(run(colleague, "bakeoff", "history", "--json").stdout)
    verdicts = [decision["verdict"] for decision in decisions]
    assert verdicts == ["promoted", "promoted", "held", "rolled_back", "held"]
    assert len(mlflow.pyfunc.load_model("models:/flowers@champion").predict(flowers(3))) == 3
    assert PASSWORD not in dump()


def test_the_documented_server_answers_to_its_host_name(team):
    def status(host, **headers):
        url, body = f"{team[0]}/api/2.0/mlflow/experiments/search", {"max_results": 1}
        return requests.post(url, json=body, headers={"Host": host, **headers}).status_code

    assert status("mlflow.example.com") == status("mlflow.example.com:5000") == 200
    assert status("mlflow.example.com", Origin="https://mlflow.example.com") == 200
    assert status("another.example.com") == 403


def test_a_server_that_lost_a_champions_files_gets_them_back(team, project, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team[0])
    edit_params(name="отток")
    promote()
    source = client().get_model_version("отток", "1").source
    assert json.loads(run(project, "bakeoff", "lineage", "--json").stdout)["bakeoff"]
    shutil.rmtree(team[2] / "artifacts" / source.removeprefix("mlflow-artifacts:/"))
    assert "accuracy 0.9" in run(project, "bakeoff", "predict", "data/raw/rows.csv").stderr
    served = mlflow.pyfunc.load_model("models:/отток@champion")
    assert set(served.predict(flowers(3)).model_version) == {1}


def test_many_promotions_at_once_form_one_chain(team, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team[0])
    client().create_registered_model("race")
    made = client().create_run(client().create_experiment("race")).info
    source = ("race", f"{made.artifact_uri}/model", made.run_id)
    numbers = [int(client().create_model_version(*source).version) for _ in range(6)]

    def make_champion(version):
        while True:
            record = settled_record(store)
            champion = record.decisions[-1].version if record.decisions else None
            if append(store, record, Decision("promoted", "", version, champion)):
                return

    with open_store("race") as store, ThreadPoolExecutor(6) as pool:
        list(pool.map(make_champion, numbers))
        chain = settled_record(store).decisions
    assert sorted(decision.version for decision in chain) == numbers
    assert [decision.champion for decision in chain] == [None, *(d.version for d in chain[:-1])]
    assert int(client().get_registered_model("race").aliases["champion"]) == chain[-1].version
