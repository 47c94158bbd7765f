import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.sections import read_yaml
from bakeoff.params import load_params
from bakeoff.pipeline import stages
from bakeoff.workspace.inputs import uncommitted
from tests.driving import GOOD, edit_params, promote, reproduce, runs, versions
from tests.invoking import bakeoff
from tests.projects import REPOSITORY, flowers, run

NETWORK = """
import keras
import numpy as np

from sizes import UNITS


def build(shape, classes):
    start = keras.initializers.Constant(float(np.load("custom/start.npy")))
    hidden = keras.layers.Dense(UNITS, "tanh", bias_initializer=start)
    return keras.Sequential([keras.Input(shape), hidden, keras.layers.Dense(classes)])
"""


def lineage(capsys, *words):
    capsys.readouterr()
    bakeoff("lineage", *words, "--json")
    return json.loads(capsys.readouterr().out)


def test_a_committed_version(project, capsys):
    with pytest.raises(UserError, match="no champion"):
        bakeoff("lineage")
    with pytest.raises(UserError, match=r"Version 9 .* is missing"):
        bakeoff("lineage", 9)
    found = lineage(capsys, 1)
    deps = read_yaml(Path("dvc.lock"))["stages"]["validate"]["deps"]
    assert found["data_hash"] == next(dep["md5"] for dep in deps if dep["path"] == "data/raw")
    assert found["commit"] == run(project, "git", "rev-parse", "HEAD").stdout.strip()
    assert (found["author"], found["uncommitted"], found["custom_code"]) == ("test", [], {})
    assert (found["data_files"], found["settings"]["rounds"]) == (["rows.csv"], "15")
    assert found["device"] == versions()[0].tags["bakeoff.device"] == "CPU"


@pytest.mark.slow
def test_uncommitted_inputs_are_marked_and_stored(project, capsys):
    Path("custom/extra.py").write_text("UNITS = 3\n")
    Path("notes.txt").write_text("no input")
    run(project, "git", "config", "user.name", "The Operator")
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    marked = ["custom/extra.py", "params.yaml"]
    assert promote().uncommitted == lineage(capsys)["uncommitted"] == marked
    stored = Path(max(versions(), key=lambda version: version.version).source, "project")
    for name in (*marked, "dvc.yaml", "stages/train.py"):
        assert (stored / name).read_bytes() == Path(name).read_bytes()
    assert "\ntensorflow==" in (stored / "constraints.txt").read_text()
    bakeoff("history")
    details = r"The Operator; commit \w{8} by test; uncommitted: custom/extra.py, params.yaml"
    assert re.search(details, capsys.readouterr().out)


def test_settings_that_were_edited_during_the_run_are_never_logged(project):
    edit_params(variants={"good": GOOD | {"rounds": 3}})
    with pytest.raises(UserError, match="changed since `preflight`"):
        stages.track()
    assert len(runs()) == 2


@pytest.mark.slow
def test_a_checkout_says_which_uncommitted_inputs_it_cannot_restore(project, capsys):
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    promote()
    bakeoff("lineage", "--checkout", "../whole")
    assert "warning" not in capsys.readouterr().err
    assert run("../whole", "git", "diff", "HEAD", "--name-only").stdout.split() == [
        *("constraints.txt", "dvc.lock", "params.yaml")
    ]
    shutil.rmtree("mlruns")
    bakeoff("lineage", "--checkout", "../lacking")
    assert "'params.yaml' had uncommitted changes" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "marked"),
    [
        ("echo 1,2,clay,rose >> data/raw/rows.csv", ["data/raw"]),
        (
            "git rm -qr --cached data/raw; echo /data/raw >> .gitignore; git commit -qam.",
            ["data/raw"],
        ),
        ("echo '*.h5' >> .gitignore; touch custom/start.h5 custom/.DS_Store", ["custom/start.h5"]),
        ("git rm -qr --cached data/raw; git commit -qm.; dvc add -q data/raw", ["data/raw.dvc"]),
        ("rm stages/compare.py", ["stages/compare.py"]),
        ("touch data/raw/.DS_Store", []),
    ],
)
def test_what_counts_as_uncommitted(project, change, marked):
    run(project, "bash", "-ec", change)
    assert uncommitted(load_params().data) == marked


@pytest.mark.slow
def test_the_documented_sequence_rebuilds_a_version_from_a_fresh_clone(tmp_path):
    """The version comes from uncommitted data, settings, code and weights, all since replaced."""
    flowers().to_csv(tmp_path / "rows.csv", index=False)
    run(tmp_path, "bakeoff", "init", "churn", "--data", "rows.csv", "--target", "kind")
    project, store = tmp_path / "churn", {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/team.db"}
    run(project, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    run(project, "git", "commit", "-qam", "Add the remote")
    flowers(seed=1).to_csv(project / "data/raw/more.csv", index=False)
    (project / "custom/own.py").write_text(NETWORK)
    (project / "sizes.py").write_text("UNITS = 5\n")
    np.save(project / "custom/start.npy", 0.25)
    own = {"model": "custom", "function": "own.build", "epochs": 2}
    edit_params(project, variants={"own": own}, split={})
    run(project, "dvc", "repro", env=store)
    run(project, "dvc", "push", "data/raw.dvc")
    original = (project / "models/own/model.onnx").read_bytes()
    run(tmp_path, "git", "clone", "-q", project, "clone")
    shutil.rmtree(project)

    manual = (REPOSITORY / "docs/lineage.md").read_text()
    [documented] = [
        b for b in re.findall(r"```sh\n(.*?)```", manual, re.DOTALL) if "--checkout" in b
    ]
    first, *rest = documented.replace("VERSION", "1").replace("NAME", "own").splitlines()
    told = run(tmp_path / "clone", "bash", "-c", first, env=store).stdout
    assert told.split() == " ".join(rest).split()
    # This environment stands in for the new one; .ci/fresh-install builds one from the pins.
    steps = [line for line in rest if not re.search("venv|pip", line)]
    done = run(tmp_path / "clone", "bash", "-ec", "\n".join(steps))
    assert "Running stage 'train@own'" in done.stdout
    assert "models/own/model.onnx: OK" in done.stdout
    assert (tmp_path / "rebuilt/models/own/model.onnx").read_bytes() == original
