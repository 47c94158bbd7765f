"""Serving through MLflow.

Each format_N/ is a model as bakeoff stored it, and must keep its recorded predictions.
Never remake one for a change of code. For a new format, make another folder, in a project from
`make_project(folder, variants={"good": GOOD})` after `dvc repro`:

    save_model(Path("models/good"), target)     # bakeoff.tracking.packaging
    rows = flowers(12, seed=5).drop(columns="kind")
    rows.join(mlflow.pyfunc.load_model(target).predict(rows)).to_csv(target / "predictions.csv")

Then cut each path in MLmodel down to the name of its file.
"""

import base64
import io
import json
import os
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.exceptions import MlflowException
from PIL import Image

import bakeoff
from bakeoff.serving.loading import load_model
from bakeoff.tracking.location import find_store
from bakeoff.tracking.packaging import save_model
from tests.driving import GOOD, promote, reproduce, versions
from tests.invoking import bakeoff as command
from tests.projects import flowers, run
from tests.tracking.posting import post, probabilities
from tests.tracking.servers import free_port, serving

ROWS = flowers(30, seed=3).drop(columns="kind").round(0)


@pytest.fixture(scope="module")
def models(built):
    """The logged model and the stored that was scored."""
    (stored,) = [
        path.parents[1]
        for path in (built / "mlruns").rglob("model.onnx")
        if path.read_bytes() == (built / "models/good/model.onnx").read_bytes()
    ]
    return mlflow.pyfunc.load_model(str(stored)), load_model(built / "models/good")


def test_every_form_of_the_same_rows_gets_the_stored_models_predictions(models):
    served, stored = models
    records = ROWS.to_dict("records")
    for predictions in (
        served.predict(ROWS),
        served.predict(ROWS.astype({"length": "int64", "width": "int64"})),
        served.predict(ROWS.iloc[:, ::-1].assign(extra=1)),
        served.predict(ROWS.to_numpy()),
        served.predict(records),
        post(served, ROWS.to_csv(index=False)),
        post(served, {"dataframe_records": records}),
        post(served, {"dataframe_split": ROWS.to_dict("split")}),
        post(served, {"inputs": records}),
        post(served, {"inputs": ROWS.to_dict("list")}),
        post(served, {"inputs": ROWS.to_numpy().tolist()}),
        post(served, {"instances": records}),
    ):
        assert predictions.prediction.tolist() == stored.predict(ROWS).tolist()
        assert np.array_equal(probabilities(predictions), stored.predict_proba(ROWS))
        assert np.allclose(predictions.confidence, probabilities(predictions).max(axis=1))
    assert post(served, {"inputs": records[0]}).prediction[0] == stored.predict(ROWS)[0]


@pytest.mark.parametrize("key", ["dataframe_records", "inputs", "instances"])
def test_missing_values_are_filled_as_in_training(models, key):
    served, stored = models
    records = [
        {"length": None, "width": 7, "soil": "clay"},
        {"length": 9, "width": 5, "soil": None},
    ]
    with pytest.warns(UserWarning, match="empty cells"):
        predictions, expected = post(served, {key: records}), stored.predict_proba(records)
    assert np.array_equal(probabilities(predictions), expected)


@pytest.mark.slow
def test_every_interface_names_the_version_that_predicted(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", find_store().uri)
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    assert promote().version == 2
    columns = ["prediction", "confidence", *(f"probability_{k}" for k in ("aster", "iris", "rose"))]
    served = mlflow.pyfunc.load_model("models:/flowers@champion")
    ROWS.to_csv("new.csv", index=False)
    command("predict", "new.csv", "--output", "out.csv")
    for predictions in (served.predict(ROWS), post(served, ROWS.to_csv()), pd.read_csv("out.csv")):
        assert list(predictions) == [*columns, "model_version"]
        assert set(predictions.model_version) == {2}
    command("predict", "new.csv", "--output", "out.csv", "--variant", "only")
    assert list(pd.read_csv("out.csv")) == columns
    assert (bakeoff.load().version, bakeoff.load("only").version) == (2, None)


def test_bad_input_gives_its_message_and_force_waives_the_contract(models):
    served, _ = models
    with pytest.raises(MlflowException, match="Missing column 'width'") as error:
        post(served, ROWS.drop(columns="width").to_csv(index=False))
    assert error.value.get_http_status_code() == 400
    assert json.loads(error.value.serialize_as_json())["message"].startswith("Missing column")
    body = {"dataframe_records": ROWS.assign(length=ROWS.length * 1000).to_dict("records")}
    with pytest.raises(MlflowException, match="'length' seems to have changed its unit"):
        post(served, body)
    with pytest.warns(UserWarning, match="changed its unit"):
        assert len(post(served, body | {"params": {"force": True}})) == len(ROWS)


@pytest.mark.slow
def test_images_come_as_pixels_or_files(project, tmp_path):
    random = np.random.default_rng(0)
    kinds = random.integers(2, size=200)
    pixels = random.integers(0, 128, (200, 4, 4), np.uint8)
    pixels[kinds == 1, 1:3] += 128
    table = pd.DataFrame(pixels.reshape(200, 16)).add_prefix("p")
    data = {"folder": "data/raw", "train": "*.csv", "target": "kind", "image": [4, 4, 1]}
    reproduce(table.assign(kind=kinds), data=data, variants={"good": GOOD})
    save_model(Path("models/good"), tmp_path / "model")
    assert "pillow==" in (tmp_path / "model/requirements.txt").read_text()
    served = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    files = []
    for picture in pixels[:8]:
        Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
        files.append(base64.b64encode(file.getvalue()).decode())
    expected = load_model(Path("models/good")).predict_proba(pixels[:8])
    for predictions in (
        served.predict(pixels[:8]),
        served.predict(table[:8]),
        post(served, {"inputs": pixels[:8].tolist()}),
        post(served, {"inputs": files}),
        post(served, {"inputs": [f"data:image/png;base64,{file}" for file in files]}),
        post(served, {"dataframe_records": [{"image": file} for file in files]}),
    ):
        assert np.array_equal(probabilities(predictions), expected)


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
def test_a_model_of_each_format_still_gives_its_predictions(monkeypatch, stored):
    folder = Path(__file__).with_name(stored)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    recorded = pd.read_csv(folder / "predictions.csv")
    predictions = mlflow.pyfunc.load_model(str(folder)).predict(recorded)
    assert predictions.prediction.tolist() == recorded.prediction.tolist()
    direct = load_model(folder / "artifacts").predict_proba(recorded)
    for found in (probabilities(predictions), direct):
        assert np.allclose(found, probabilities(recorded), atol=1e-6)


@pytest.mark.slow
def test_the_champion_serves_in_an_environment_built_from_its_own_requirements(project, tmp_path):
    promote()
    programs = tmp_path / "environment/bin"
    run(tmp_path, "uv", "venv", "-q", "--python", sys.executable, programs.parent)
    requirements = Path(versions()[0].source, "requirements.txt")
    run(tmp_path, "uv", "pip", "install", "-q", "--python", programs.parent, "-r", requirements)
    for absent in ("bakeoff", "tensorflow"):
        assert run(tmp_path, programs / "python", "-Ic", f"import {absent}", check=False).returncode

    port = free_port()
    command = [programs / "mlflow", "models", "serve", "-m", "models:/flowers@champion"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    env = {"MLFLOW_TRACKING_URI": find_store().uri, "PYTHONPATH": ""}
    env["PATH"] = f"{programs}{os.pathsep}{os.defpath}"
    with serving(command, port, "/ping", tmp_path, env) as address:
        url, csv = f"{address}/invocations", {"Content-Type": "text/csv"}
        good = requests.post(url, ROWS.to_csv(index=False), headers=csv, timeout=60)
        bad = requests.post(url, json={"dataframe_records": [{"length": 1}]}, timeout=60)
    expected = load_model(Path("models/good")).predict_proba(ROWS)
    assert np.array_equal(probabilities(pd.DataFrame(good.json()["predictions"])), expected)
    assert {row["model_version"] for row in good.json()["predictions"]} == {1}
    assert (bad.status_code, "Missing column 'width'" in bad.text) == (400, True)
