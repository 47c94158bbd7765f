"""The examples, the tutorial and an installed wheel, run as a user would run them."""

import io
import os
import re
import site
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

import bakeoff
from bakeoff.config.files import read_json
from bakeoff.config.sections import DataParams, SplitParams
from bakeoff.data.dataset import load_dataset
from bakeoff.data.split import make_split
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.params import load_params
from bakeoff.project.creation.example_projects import KAGGLE_ROWS
from bakeoff.tracking.location import find_store
from tests.projects import REPOSITORY, flowers, run, write_params
from tests.tracking.servers import free_port, serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")

    def made(name):
        if not (folder / name).exists():
            run(folder, "bakeoff", "init", name, "--example", name)
        return folder / name

    return made


def reproduced(project):
    run(project, "dvc", "repro")
    return {
        entry["name"]: entry
        for entry in read_json(project / "reports/leaderboard.json")["variants"]
    }


def test_mnist_csv(example):
    variants = reproduced(example("mnist-csv"))
    counts = [variants[name]["parameters"] for name in ("sgd-32-8", "sgd-128-64-32", "adam-128-32")]
    assert counts == [25_474, 111_146, 104_938]
    assert variants["cnn"]["test_score"] > 0.98


def test_optdigits(example):
    variants = reproduced(example("optdigits"))
    assert variants["leaky-128-64"]["test_score"] > 0.886
    assert variants["cnn"]["test_score"] > 0.98


def test_mnist_png(example):
    variants = reproduced(example("mnist-png"))
    assert 0.84 < variants["softmax-200"]["test_score"] < 0.9
    assert variants["cnn"]["test_score"] > 0.985


def test_iris(example):
    variants = reproduced(example("iris"))
    assert variants["perceptron"]["test_score"] == 0.5
    assert variants["tabular"]["score"] > 0.85


def test_diabetes_gives_the_same_predictions_by_http_command_and_python(example, tmp_path):
    project = example("diabetes")
    assert reproduced(project).keys() == {"linear", "forest", "boosted", "blend"}
    assert run(project, "bakeoff", "promote").stdout.startswith("Promoted")
    rows = pd.read_csv(project / "data/raw/diabetes.csv", nrows=40).drop(columns="progression")
    rows.to_csv(tmp_path / "new.csv", index=False)
    written = run(project, "bakeoff", "predict", tmp_path / "new.csv").stdout

    programs, port = Path(sys.executable).parent, free_port()
    command = [programs / "mlflow", "models", "serve", "-m", "models:/diabetes@champion"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    with chdir(project):
        env = {"MLFLOW_TRACKING_URI": find_store().uri}
    env["PATH"] = f"{programs}{os.pathsep}{os.defpath}"
    with serving(command, port, "/ping", tmp_path, env) as address:
        body = {"dataframe_records": rows.to_dict("records")}
        served = requests.post(f"{address}/invocations", json=body, timeout=60).json()

    expected = bakeoff.Project(project).predict(rows)
    assert list(expected) == ["prediction", "low", "high", "model_version"]
    assert ((expected.low < expected.prediction) & (expected.prediction < expected.high)).all()
    for found in (pd.DataFrame(served["predictions"]), pd.read_csv(io.StringIO(written))):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_mnist_in_three_forms_has_the_same_pixels_and_split(example, tmp_path):
    def split_rows(dataset):
        split = make_split(dataset, SplitParams())[0]
        rows = np.concatenate([split.train, split.held_out, split.test])
        return np.c_[dataset.labels[rows].astype(np.uint8), dataset.rows.numbers[rows]]

    def of_example(name):
        with chdir(example(name)):
            validated = (example(name) / "data/validated").exists()
            return load_dataset() if validated else inspect_data(load_params().data).dataset

    with chdir(REPOSITORY):
        idx = inspect_data(load_params().data).dataset
    assert np.array_equal(split_rows(idx), split_rows(of_example("mnist-png")))

    images, labels = idx.rows.numbers[:KAGGLE_ROWS], idx.labels[:KAGGLE_ROWS].astype(np.uint8)
    for name, values in (("images-idx3", images.reshape(-1, 28, 28)), ("labels-idx1", labels)):
        header = np.array([0x800 + values.ndim, *values.shape], ">u4")
        (tmp_path / f"{name}-ubyte").write_bytes(header.tobytes() + values.tobytes())
    first_rows = inspect_data(DataParams(folder=str(tmp_path), train="*")).dataset
    assert np.array_equal(split_rows(first_rows), split_rows(of_example("mnist-csv")))


def test_the_tutorial(tmp_path):
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    text = (REPOSITORY / "docs/tutorial.md").read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    done = run(tmp_path, "bash", "-e", "-c", commands)
    project = tmp_path / "penguins"
    assert (project / "predictions.csv").read_text().count("\n") == 6
    assert "promoted" in (done.stdout + done.stderr).lower()
    [python] = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert "Adelie" in run(project, sys.executable, "-c", python).stdout

    run(tmp_path, "git", "clone", "-q", project, "clone")
    retrained = run(tmp_path / "clone", "bakeoff", "retrain")
    assert "Running stage 'train@" not in retrained.stderr
    assert (tmp_path / "clone/data/raw/penguins-raw.csv").is_file()
    assert (tmp_path / "clone/models/blend/model.onnx").is_file()


def test_the_readme(tmp_path):
    """Its `make` commands are what CI itself runs; these are the ones for the user's own data."""
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)
    [commands] = [block for block in blocks if "bakeoff init" in block]
    flowers(2100).rename(columns={"kind": "species"}).to_csv(tmp_path / "their.csv", index=False)
    flowers(30, seed=1).drop(columns="kind").to_csv(tmp_path / "new.csv", index=False)
    done = run(tmp_path, "bash", "-e", "-c", commands)
    assert "Promoted" in done.stdout
    assert len(re.findall(r"(?m)^(\d+,)?(aster|iris|rose),0", done.stdout)) >= 25


def test_a_wheel_works_outside_the_checkout(tmp_path):
    run(tmp_path, "uv", "build", "--wheel", "--out-dir", tmp_path, REPOSITORY)
    [wheel] = tmp_path.glob("*.whl")
    run(tmp_path, sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    run(tmp_path, "uv", "pip", "install", "--python", python, "--no-deps", wheel)
    # The dependencies are borrowed. The .pth files beside them, the checkout's too, are not read.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    def outside(folder, command):
        return run(folder, "bash", "-c", f". {tmp_path}/env/bin/activate && {command}")

    assert str(packages) in outside(tmp_path, "python -c 'import bakeoff; print(bakeoff)'").stdout
    flowers(2100).to_csv(tmp_path / "rows.csv", index=False)
    outside(tmp_path, "bakeoff init project --data rows.csv --target kind")
    project = tmp_path / "project"
    assert f"bakeoff @ {wheel.as_uri()}" in (project / "requirements.txt").read_text()
    assert (project / ".github/workflows/retrain.yml").is_file()
    write_params(project, data=load_params(project / "params.yaml").data.model_dump())
    outside(project, "dvc repro")
    assert "accuracy 0.9" in outside(project, "bakeoff predict ../rows.csv --variant linear").stderr
    outside(tmp_path, "bakeoff init digits --example optdigits")
