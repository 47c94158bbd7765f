"""`init` among other people's files: interrupted, killed, and inside a repository."""

import signal
import sys
from pathlib import Path

import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.sections import read_yaml
from bakeoff.params import parse_params
from bakeoff.project.creation import writing
from bakeoff.project.creation.drafts import project_name
from tests.driving import edit_params
from tests.invoking import TREES, bakeoff
from tests.projects import flowers, run

INIT = ["init", "projects/a", "--data", "rows.csv", "--target", "kind"]
# Dies when `init` makes the given call for the given time.
KILLED = """
import os, pathlib, shutil, sys
from bakeoff.cli.main import dispatch
from bakeoff.project.creation import writing

owner, name, calls = eval(sys.argv[1])
real = getattr(owner, name)

def call(*arguments, **options):
    global calls
    if not (calls := calls - 1):
        os.kill(os.getpid(), 9)
    return real(*arguments, **options)

setattr(owner, name, call)
dispatch(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def _rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flowers().to_csv("rows.csv", index=False)


def everything():
    return sorted(str(path) for path in Path("projects").rglob("*"))


def kill_init(moment):
    done = run(".", sys.executable, "-c", KILLED, moment, *INIT, check=False)
    assert done.returncode == -signal.SIGKILL, done.stderr


def test_ctrl_c_takes_back_only_what_init_wrote(monkeypatch):
    def interrupted(root, paths):
        Path("projects/b").mkdir()
        for name in ("projects/b/notes.txt", "projects/a/data/notes.txt"):
            Path(name).write_text("mine")
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "_commit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        bakeoff(*INIT)
    assert everything() == [
        *("projects/a", "projects/a/data", "projects/a/data/notes.txt"),
        *("projects/b", "projects/b/notes.txt"),
    ]


@pytest.mark.parametrize(
    "moment",
    [
        "pathlib.Path, 'rename', 9",
        pytest.param("shutil, 'copyfile', 1", marks=pytest.mark.slow),
        pytest.param("writing.dvc, 'add', 1", marks=pytest.mark.slow),
        pytest.param("writing, '_commit', 1", marks=pytest.mark.slow),
        pytest.param("shutil, 'rmtree', 1", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_after_a_kill_the_same_init_succeeds(moment):
    kill_init(moment)
    Path("projects/a/notes.txt").write_text("mine")
    bakeoff(*INIT)
    assert run("projects/a", "git", "status", "--porcelain").stdout == "?? notes.txt\n"
    assert Path("projects/a/data/raw/rows.csv").read_bytes() == Path("rows.csv").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("since", ["edited", "committed", "moved"])
def test_what_someone_has_used_since_a_kill_stays(since):
    kill_init("writing, '_commit', 1")
    if since == "edited":
        edit_params(Path("projects/a"), seed=7)
    elif since == "committed":
        run("projects/a", "git", "commit", "-q", "--allow-empty", "-m", "My work")
    else:
        Path("rows.csv").unlink()
    before = [name for name in everything() if ".bakeoff-init" not in name]
    with pytest.raises(UserError, match="already has"):
        bakeoff(*INIT)
    assert everything() == before


@pytest.mark.slow
def test_inside_a_repository_it_joins_and_commits_nothing(capsys):
    run(".", "git", "init", "-q")
    Path(".gitignore").write_text("data/\n*.lock\n")
    bakeoff(*INIT)
    assert "has joined the git repository" in capsys.readouterr().err
    assert not {Path("projects/a/.git"), Path("projects/a/.github")} & {*Path().glob("*/*/.*")}
    assert read_yaml(Path(".github/workflows/retrain-projects-a.yml"))["env"] == {
        "PROJECT": "projects/a"
    }
    assert run(".", "git", "ls-files").stdout == ""
    to_commit = run(".", "git", "status", "--porcelain", "-uall").stdout
    assert ("data/raw.dvc" in to_commit, "raw/rows.csv" in to_commit) == (True, False)
    assert "up to date" in run("projects/a", "bakeoff", "upgrade").stdout


@pytest.mark.parametrize("file", [".gitignore", "bakeoff/py.typed"])
def test_where_git_ignores_it_or_in_a_clone_of_bakeoff_it_gets_its_own_repository(file):
    run(".", "git", "init", "-q")
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("projects/\n")
    bakeoff(*INIT)
    assert "params.yaml" in run("projects/a", "git", "ls-files").stdout
    assert Path("projects/a/.github/workflows/retrain.yml").is_file()


@pytest.mark.slow
def test_a_project_in_a_folder_of_a_repository_runs_experiments_and_rebuilds():
    run(".", "git", "init", "-q")
    Path(".gitignore").write_text("data/\n*.lock\n")
    bakeoff(*INIT)
    project = Path("projects/a")
    edit_params(project, variants={"trees": TREES}, split={})
    run(".", "git", "add", "-A")
    run(".", "git", "commit", "-qm", "Start")
    run(project, "dvc", "exp", "run", "--temp", "-S", "variants.trees.rounds=9")
    run(project, "dvc", "repro")
    assert "version 2" in run(project, "bakeoff", "promote").stdout
    assert "uncommitted  none" in run(project, "bakeoff", "lineage").stdout
    assert "uncommitted  params.yaml\n" in run(project, "bakeoff", "lineage", "1").stdout
    run(project, "bakeoff", "lineage", "1", "--checkout", "../../again")
    assert read_yaml(Path("again/projects/a/params.yaml"))["variants"]["trees"]["rounds"] == 9


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("отток", "отток"),
        ("売上 予測", "売上-予測"),
        ("बिक्री", "बिक्री"),
        ("cafe\u0301", "café"),
        ("it's 50%", "it-s-50"),
        ("my_project-1.0", "my_project-1.0"),
    ],
)
def test_a_project_is_named_after_its_folder_in_any_script(folder, name):
    assert project_name(Path(folder)) == name
    draft = {"name": name, "data": {"folder": ".", "train": "*"}, "variants": {"trees": TREES}}
    assert parse_params(draft).name == name
