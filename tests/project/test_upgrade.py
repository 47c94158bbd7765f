import json
import random
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from bakeoff.config import interpreter
from bakeoff.config.errors import UserError
from bakeoff.project import template
from bakeoff.project.pins import renewed_constraints, renewed_requirements, requirements
from tests.invoking import bakeoff
from tests.projects import REPOSITORY, flowers, run


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    flowers().to_csv(folder / "rows.csv", index=False)
    run(folder, "bakeoff", "init", "project", "--data", "rows.csv", "--target", "kind")
    return folder / "project"


@pytest.fixture
def release(made, tmp_path, monkeypatch):
    """A project to work in. Gives the template of a later release, to be edited."""
    later = shutil.copytree(made, tmp_path / "release")
    shutil.copy(REPOSITORY / ".gitignore", later)
    monkeypatch.setattr(template, "template_root", lambda: later)
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "project"))
    return later


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_version_names_the_commit():
    commit = run(REPOSITORY, "git", "rev-parse", "HEAD").stdout.strip()
    shown = run(".", "bakeoff", "--version").stdout
    assert shown.startswith(f"bakeoff {version('bakeoff')} (commit {commit}")


@pytest.mark.slow
def test_a_new_project_pins_its_environment_and_needs_no_upgrade(release, capsys):
    pins = Path("constraints.txt").read_text().splitlines()
    assert {f"{name}=={version(name)}" for name in ("tensorflow", "protobuf", "h5py")} < {*pins}
    assert "--constraint constraints.txt" in Path("requirements.txt").read_text()
    assert f'python-version: "{interpreter.PYTHON}"' in Path(template.WORKFLOW).read_text()
    before = contents()
    bakeoff("upgrade")
    assert "up to date" in capsys.readouterr().out
    assert contents() == before


def test_files_are_renewed_added_and_removed_and_edits_stay(release, capsys):
    edit(release / "stages/split.py", "Choose the", "Pick the")
    edit(release / "dvc.yaml", "title: Learning curves", "title: Curves")
    (release / "stages/blend.py").write_text("print('blend')\n")
    for name in ("normalize", "track"):
        (release / f"stages/{name}.py").unlink()
    edit(release / "stages/compare.py", "Rank the", "Order the")
    edit(release / ".gitignore", ".hypothesis/\n", ".hypothesis/\n/later/\n")
    edit("dvc.yaml", "stages:\n", "stages:\n  mine: {cmd: echo mine}\n")
    edit("stages/track.py", "Mirror", "My own: mirror")
    edit("stages/train.py", "Train the", "My own: train the")
    Path("stages/compare.py").unlink()
    before = contents()
    bakeoff("upgrade", "--dry-run")
    assert contents() == before

    bakeoff("upgrade")
    said = capsys.readouterr().out
    for line in ("renewed stages/split.py", "added stages/blend.py", "removed stages/normalize.py"):
        assert f"  {line}\n" in said
    assert "renewed dvc.yaml, with your edits" in said
    assert "stages/compare.py was left as it is: you deleted it" in said
    assert re.search(r"(?s)echo mine.*title: Curves", Path("dvc.yaml").read_text())
    assert {"/later/", "/data/raw/"} < {*Path(".gitignore").read_text().splitlines()}
    assert "Pick the" in Path("stages/split.py").read_text()
    assert sorted(path.stem for path in Path("stages").iterdir()) == [
        *("blend", "evaluate", "preflight", "split", "track", "train", "validate")
    ]
    for name in ("stages/track.py", "stages/train.py", "params.yaml", "README.md"):
        assert Path(name).read_bytes() == before[Path(name)]


def test_an_edit_that_cannot_be_merged_stays_until_the_user_has_merged_it(release):
    edit(release / "stages/split.py", "Choose the", "Pick the")
    edit("stages/split.py", "Choose the", "Draw the")
    for _ in range(2):
        with pytest.raises(UserError, match=r"stages/split.py  stages/split.py.new"):
            bakeoff("upgrade")
        assert "Draw the" in Path("stages/split.py").read_text()
        assert "Pick the" in Path("stages/split.py.new").read_text()
    Path("stages/split.py.new").unlink()
    bakeoff("upgrade")
    assert "Draw the" in Path("stages/split.py").read_text()


@pytest.mark.slow
def test_no_edit_is_ever_lost(release):
    for seed in range(12):
        draw = random.Random(seed)
        for path, line in ((release / "dvc.yaml", "# theirs"), (Path("dvc.yaml"), "# mine")):
            lines = path.read_text().splitlines()
            lines.insert(draw.randrange(4), f"{line} {seed}")
            path.write_text("\n".join([*lines, ""]))
        try:
            bakeoff("upgrade")
            assert f"# theirs {seed}\n" in Path("dvc.yaml").read_text()
        except UserError:
            assert f"# theirs {seed}\n" in Path("dvc.yaml.new").read_text()
            Path("dvc.yaml.new").unlink()
        assert all(f"# mine {past}\n" in Path("dvc.yaml").read_text() for past in range(seed + 1))


@pytest.mark.slow
def test_a_project_of_a_later_release_is_left_alone(release):
    manifest = json.loads(Path(".bakeoff.json").read_text())
    Path(".bakeoff.json").write_text(json.dumps(manifest | {"bakeoff": "0.100.0"}))
    with pytest.raises(UserError, match=r"come from bakeoff 0\.100\.0"):
        bakeoff("upgrade")
    assert "0.100.0" in run(".", "python", "stages/preflight.py").stderr


URL, LOCAL = "git+https://a.invalid/b", "git+file:///src/bakeoff@new"


@pytest.mark.parametrize(
    ("line", "source", "expected"),
    [
        ("bakeoff @ file:///src/bakeoff", LOCAL, f"bakeoff @ {LOCAL}"),
        (f"bakeoff[gpu] @ {URL}@old", f"{URL}@new", f"bakeoff[gpu] @ {URL}@new"),
        (f"bakeoff @ {URL}@old", LOCAL, f"bakeoff @ {URL}@new"),
        ("bakeoff @ git+ssh://git@a.invalid/b", LOCAL, "bakeoff @ git+ssh://git@a.invalid/b@new"),
        (f"{URL}/bakeoff@old", f"{URL}@new", None),
        ("./wheels/bakeoff-0.1.0-py3-none-any.whl", LOCAL, None),
    ],
)
def test_requirements_get_this_bakeoff_and_keep_the_users_lines(line, source, expected):
    text, notes = renewed_requirements(f"{line}\ndvc-s3  # the remote\n", "", source, "new")
    active = {line for line in text.splitlines() if line[0] != "#"}
    assert active == {expected or line, "dvc-s3  # the remote", "--constraint constraints.txt"}
    assert line in text
    assert bool(notes) == (expected is None)
    assert renewed_requirements(text, requirements(source), source, "new")[0] == text


def test_pins_are_renewed_but_for_the_users_own():
    base, new = "a==1\nb==1\nc==1\ngone==1\n", "a==2\nb==2\nc==2\nd==2\n"
    text, notes = renewed_constraints("a==1\nB>=1  # mine\ngone==1\ne<3\n", base, new)
    assert text == "a==2\nd==2\nB>=1  # mine\ne<3\n"
    assert notes == ["constraints.txt keeps your line for b; b==2 is installed."]
    assert renewed_constraints(text, new, new)[0] == text
