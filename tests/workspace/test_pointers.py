"""`dvc repro` must not take a folder that was never pulled for the whole data set."""

import re
import shutil
from pathlib import Path

import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.sections import read_yaml
from bakeoff.workspace.pointers import refuse_unpulled_data
from tests.projects import flowers, run

pytestmark = pytest.mark.slow
RAW = Path("data/raw")


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("origin")
    for week in (1, 2):
        flowers(200, week).to_csv(folder / f"week {week}.csv", index=False)
    run(folder, "bakeoff", "init", "project", "--data", "week*", "--target", "kind")
    project = folder / "project"
    run(project, "dvc", "remote", "add", "-d", "team", folder / "remote")
    run(project, "git", "commit", "-qam", "Add the remote")
    run(project, "dvc", "push")
    return project


@pytest.fixture
def clone(origin, tmp_path, monkeypatch):
    run(tmp_path, "git", "clone", "-q", origin, "clone")
    monkeypatch.chdir(tmp_path / "clone")
    return tmp_path / "clone"


def add_batch():
    RAW.mkdir(exist_ok=True)
    flowers(200, 3).to_csv(RAW / "week 3.csv", index=False)


def follow_advice(message, weeks=(1, 2, 3)):
    run(".", "bash", "-ec", "\n".join(re.findall(r"(?m)^  (.+)", message)))
    assert sorted(path.name for path in RAW.iterdir()) == [f"week {n}.csv" for n in weeks]


def test_a_new_file_in_a_clone_that_never_pulled_stops_the_run(clone):
    add_batch()
    stopped = run(clone, "dvc", "repro", check=False)
    assert stopped.returncode
    assert "lacks data that data/raw.dvc stands for: the 2 files" in stopped.stderr
    assert run(clone, "git", "status", "--porcelain").stdout == ""
    follow_advice(stopped.stderr)
    assert "600 rows" in run(clone, "dvc", "repro", "validate").stderr
    assert read_yaml(Path("data/raw.dvc"))["outs"][0]["nfiles"] == 3


def test_it_stops_too_if_dvc_has_already_rewritten_the_pointer(clone):
    add_batch()
    run(clone, "dvc", "repro", "data/raw.dvc")
    with pytest.raises(UserError, match="git checkout") as error:
        refuse_unpulled_data(RAW)
    follow_advice(str(error.value))
    refuse_unpulled_data(RAW)


def test_data_that_was_fetched_but_never_checked_out_is_missed(clone, origin):
    run(clone, "dvc", "fetch")
    add_batch()
    with pytest.raises(UserError, match=r"'week 1\.csv', 'week 2\.csv'"):
        refuse_unpulled_data(RAW)
    shutil.copy(origin / RAW / "week 1.csv", RAW)  # As far as an interrupted pull came.
    with pytest.raises(UserError, match=r"stands for: 'week 2\.csv'"):
        refuse_unpulled_data(RAW)


@pytest.mark.parametrize("ran_between", [True, False])
def test_a_batch_that_git_announces_is_missed_until_it_is_checked_out(clone, ran_between):
    run(clone, "dvc", "pull", "data/raw.dvc")
    add_batch()
    run(clone, "dvc", "add", RAW)
    run(clone, "git", "commit", "-qam", "Add a batch")
    refuse_unpulled_data(RAW)
    run(clone, "git", "checkout", "-q", "HEAD~")
    run(clone, "dvc", "checkout", "data/raw.dvc")
    if ran_between:
        refuse_unpulled_data(RAW)
    run(clone, "git", "checkout", "-q", "main")
    for command in ("true", "dvc repro data/raw.dvc")[: 1 + ran_between]:
        run(clone, *command.split())
        with pytest.raises(UserError, match=r"'week 3\.csv'") as error:
            refuse_unpulled_data(RAW)
    run(clone, "bash", "-ec", str(error.value).partition("as you want it:")[2])
    refuse_unpulled_data(RAW)


def test_a_file_may_be_removed_on_purpose_after_a_pull(clone, tmp_path):
    run(clone, "dvc", "cache", "dir", "--local", tmp_path / "elsewhere")
    run(clone, "dvc", "pull", "data/raw.dvc")
    (RAW / "week 1.csv").unlink()
    said = run(clone, "dvc", "repro", "validate").stderr
    assert "so from the data set: 'week 1.csv'" in said
    assert "200 rows" in said


def test_all_of_the_data_may_be_replaced_where_it_once_was(origin, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(origin, tmp_path / "copy"))
    shutil.rmtree(RAW)
    add_batch()
    for _ in range(2):  # The first run may end before DVC has rewritten the pointer.
        refuse_unpulled_data(RAW)
        assert "data set: 'week 1.csv', 'week 2.csv'" in capsys.readouterr().err


def test_data_that_was_copied_in_by_hand_must_be_the_same(clone, origin):
    shutil.copytree(origin / RAW, RAW)
    (RAW / ".DS_Store").touch()
    refuse_unpulled_data(RAW)
    add_batch()
    refuse_unpulled_data(RAW)
    shutil.rmtree(".bakeoff")
    (RAW / "week 1.csv").unlink()
    with pytest.raises(UserError, match="the 2 files"):
        refuse_unpulled_data(RAW)


@pytest.mark.parametrize("has_own_batch", [False, True])
def test_the_advice_keeps_a_colleagues_changes(clone, tmp_path, has_own_batch):
    run(clone, "dvc", "pull", "data/raw.dvc")
    refuse_unpulled_data(RAW)
    colleague = shutil.copytree(clone, tmp_path / "colleague")
    (colleague / RAW / "week 1.csv").write_text("mended")
    (colleague / RAW / "week 2.csv").rename(colleague / RAW / "week 4.csv")
    run(colleague, "bash", "-ec", "dvc add data/raw; dvc push data/raw.dvc; git commit -qam Mend")
    run(clone, "git", "pull", "-q", colleague)
    if has_own_batch:
        add_batch()
    with pytest.raises(UserError) as error:
        refuse_unpulled_data(RAW)
    follow_advice(str(error.value), (1, 3, 4) if has_own_batch else (1, 4))
    assert (RAW / "week 1.csv").read_text() == "mended"
    refuse_unpulled_data(RAW)
    assert run(clone, "git", "status", "--porcelain").stdout == ""


def test_an_imported_folder_may_change_at_its_source(clone, origin, tmp_path, monkeypatch):
    source = shutil.copytree(origin / RAW, tmp_path / "source")
    run(clone, "git", "rm", "-q", "data/raw.dvc")
    Path("data").mkdir(exist_ok=True)
    run(clone, "dvc", "import-url", source, RAW)
    run(clone, "bash", "-ec", "git add -A; git commit -qm Import; git clone -q . ../ci")
    flowers(200, 3).to_csv(source / "week 3.csv", index=False)
    monkeypatch.chdir(tmp_path / "ci")
    run(".", "dvc", "update", "data/raw.dvc")
    assert "600 rows" in run(".", "dvc", "repro", "validate").stderr
