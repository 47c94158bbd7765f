"""Two projects of one name on one store."""

import shutil
from pathlib import Path

import pytest

import bakeoff
from bakeoff.config.errors import UserError
from bakeoff.params import load_params
from bakeoff.project.template import manifest_of
from bakeoff.promotion.promote import history, rollback
from bakeoff.tracking.mirror import is_mirrored, mirror
from tests.driving import GOOD, alias, client, edit_params, promote, reproduce, snapshot
from tests.projects import run


@pytest.fixture
def other(project, tmp_path, monkeypatch):
    """Work in a copy that shares the store of `project`, which has a champion."""
    promote()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project}/mlflow.db")
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "other"))


def become_another_project():
    Path(".bakeoff.json").write_bytes(manifest_of("another", "", {}).to_bytes())


def test_another_project_can_neither_write_nor_read_the_model(other, project):
    become_another_project()
    params = load_params()
    assert not is_mirrored(params)
    before = snapshot(project)
    for action in (mirror, history, rollback, lambda _: promote(forced_for="Mine")):
        with pytest.raises(UserError, match=r"belongs to another project.*`name`"):
            action(params)
    with pytest.raises(UserError, match="belongs to another project"):
        bakeoff.load()
    assert snapshot(project) == before


@pytest.mark.slow
def test_a_name_of_its_own_in_any_script_settles_it(other):
    become_another_project()
    edit_params(name="отток")
    assert promote().verdict == "promoted"
    assert bakeoff.load().version == 1
    assert is_mirrored(load_params())


@pytest.mark.slow
def test_a_project_that_asks_takes_over_and_faces_the_champion(other):
    become_another_project()
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    decision = promote(take_over=True)
    assert (decision.verdict, decision.champion, alias()) == ("held", 1, 1)
    assert len(history(load_params())) == 2


@pytest.mark.slow
def test_a_model_with_no_owner_goes_to_the_project_whose_commits_made_it(other):
    client().delete_registered_model_tag("flowers", "bakeoff.project")
    Path(".git").rename("../history")
    run(".", "git", "init", "-q")
    run(".", "git", "commit", "-q", "--allow-empty", "-m", "Another history")
    with pytest.raises(UserError, match="belongs to another project"):
        promote()
    shutil.rmtree(".git")
    Path("../history").rename(".git")
    assert promote().verdict == "unchanged"
    assert "bakeoff.project" in client().get_registered_model("flowers").tags


def test_a_model_with_no_owner_is_known_by_its_data_after_a_squash(other):
    client().delete_registered_model_tag("flowers", "bakeoff.project")
    shutil.rmtree(".git")
    run(".", "bash", "-ec", "git init -q; git add -A; git commit -qm Squashed")
    assert promote().verdict == "unchanged"


def test_a_shallow_clone_of_an_old_project_is_not_taken_for_a_new_one(other, monkeypatch):
    client().set_registered_model_tag("flowers", "bakeoff.project", "made-by-init")
    run(".", "git", "commit", "-q", "--allow-empty", "-m", "More")
    run(".", "git", "clone", "-q", "--depth=1", Path.cwd().as_uri(), "../ci")
    monkeypatch.chdir("../ci")
    with pytest.raises(UserError, match="belongs to another project"):
        history(load_params())


@pytest.mark.slow
@pytest.mark.parametrize("owner", [None, "git:0123/"])
def test_a_shallow_clone_that_shows_no_tie_to_a_model_reads_it_but_cannot_write(
    other, project, monkeypatch, owner
):
    client().delete_registered_model_tag("flowers", "bakeoff.project")
    if owner:
        client().set_registered_model_tag("flowers", "bakeoff.project", owner)
    Path(".bakeoff.json").unlink(missing_ok=True)
    shutil.rmtree(".git")
    run(".", "bash", "-ec", "git init -q; git commit -q --allow-empty -m One")
    run(".", "git", "commit", "-q", "--allow-empty", "-m", "Two")
    run(".", "git", "clone", "-q", "--depth=1", Path.cwd().as_uri(), "../ci")
    shutil.rmtree(".git")
    Path("../ci/.git").rename(".git")
    params, before = load_params(), snapshot(project)
    assert len(history(params)) == 1
    for action in (mirror, rollback, lambda _: promote(forced_for="Mine")):
        with pytest.raises(UserError, match="git fetch --unshallow"):
            action(params)
    assert snapshot(project) == before
