import json
from pathlib import Path

import pytest

from bakeoff import Project
from tests.driving import GOOD, VARIANTS, WEAK, client, delete_store, edit_params, promote, snapshot
from tests.invoking import bakeoff
from tests.projects import flowers, make_project


@pytest.fixture
def status(capsys):
    def printed(*words):
        capsys.readouterr()
        bakeoff("status", *words)
        return " ".join(capsys.readouterr().out.split())

    return printed


@pytest.mark.slow
def test_before_any_run(tmp_path, monkeypatch, status):
    monkeypatch.chdir(make_project(tmp_path))
    said = status()
    assert "Live Nothing: flowers has no champion. Leader Unknown" in said
    assert "run `dvc repro`" in said
    assert not (tmp_path / "mlflow.db").exists()


def test_it_says_what_is_live_and_what_the_gate_would_do_and_writes_nothing(project, status):
    first = promote(variant="weak", forced_for="a placeholder")
    before = snapshot(project)
    said = status()
    assert f"Version 2 of flowers (weak), since {first.time[:10]}" in said
    assert "Forced: a placeholder" in said
    assert "`bakeoff promote` would promote good. The challenger is better" in said
    assert said.endswith("Out of date Nothing.")
    assert snapshot(project) == before

    edit_params(variants=VARIANTS | {"good": GOOD | {"rounds": 3}})
    found = json.loads(status("--json"))
    assert (found["live"]["version"], found["leader"]) == (2, None)
    assert "train@good" in found["stale"]
    assert "train@weak" not in found["stale"]
    assert found["uncommitted"] == ["params.yaml"]


@pytest.mark.slow
def test_a_damaged_champion_is_still_named(project, status):
    promote(variant="weak", forced_for="a placeholder")
    Path(client().get_model_version("flowers", "2").source, "artifacts/model.onnx").write_text("x")
    said = status()
    assert "Live Version 2" in said
    assert "The gate cannot judge it. The files of version 2" in said


@pytest.mark.slow
def test_a_champion_that_leads_a_held_leader_and_new_data(project, status):
    delete_store()
    promote()
    assert "good is the champion already." in status()
    flowers(1100).to_csv("data/raw/rows.csv", index=False)
    assert "validate" in Project().status().stale
    edit_params(variants={"weak": WEAK})
    Project().run()
    assert "would hold weak" in status()
    promote()
    said = status()
    assert "weak was held on" in said
    assert "The champion was trained on another version of the data." in said
