"""DINOv2 and MiniLM themselves: against their reference, and from `init` to an HTTP request."""

import base64
import json
import shutil
import sys
from pathlib import Path

import mlflow
import numpy as np
import pytest
import requests
from PIL import Image

from bakeoff.estimators.embedding_cache import backbone_folder
from bakeoff.estimators.pretrained.backbones import prepare_backbones
from bakeoff.serving.embedding import Embedder
from bakeoff.serving.pictures import Picture
from tests.backbones import COLOURS, downloaded, messages, photograph, write_photographs
from tests.clusters import cluster_in
from tests.driving import edit_params
from tests.projects import run
from tests.tracking.servers import free_port, mlflow_server, serving

pytestmark = pytest.mark.slow

# 24 evenly spaced places of the normalised embedding, from transformers 5.27.1 on torch 2.13.
# fmt: off
REFERENCE = {
    "image": [
        -0.06391, -0.03247, -0.01841, 0.04526, 0.06335, -0.03394, 0.02483, 0.00975,
        0.01524, -0.09987, 0.02862, 0.02105, -0.04054, -0.0468, -0.00579, 0.03166,
        0.02351, -0.03548, 0.03276, 0.02096, -0.00219, -0.01044, 0.03025, 0.01104,
    ],
    "text": [
        -0.02244, -0.02428, -0.03689, -0.07629, -0.13106, -0.00863, 0.02827, -0.02289,
        -0.01968, 0.03112, 0.06743, 0.03156, 0.03851, -0.07712, -0.00747, -0.01538,
        -0.01707, 0.00603, -0.01309, -0.08726, 0.02428, 0.00633, 0.01741, 0.10725,
    ],
}
# fmt: on
NO_HUB = {"HF_HUB_OFFLINE": "1", "HF_HOME": "nowhere"}


def reference_input(kind):
    if kind == "text":
        return "My new card hasn't arrived: où est-elle? 卡"
    y, x = np.mgrid[:140, :140]
    disc = (x - 60) ** 2 + (y - 80) ** 2 < 40**2
    channels = [127 + 120 * np.sin(x / 9 + y / 23), 255 * disc, x * y % 256]
    return Picture.of(Image.fromarray(np.stack(channels, -1).astype(np.uint8)))


@pytest.mark.parametrize("kind", REFERENCE)
def test_a_backbone_gives_the_values_of_its_reference_in_any_batch(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("copy").mkdir()
    for name, file in downloaded(kind).items():
        shutil.copy(file, Path("copy", name))

    def embedder(paths, int8):
        [backbone] = prepare_backbones(paths, [kind], 140, int8, None, 16).values()
        return Embedder(backbone, backbone_folder())

    given, rounding = reference_input(kind), embedder([], True)
    [exact], [rounded] = (own([given]).astype(float) for own in (embedder([], False), rounding))
    assert exact[:: len(exact) // 24] == pytest.approx(REFERENCE[kind], abs=1e-4)
    assert exact @ rounded > 0.97
    others = [Picture.of(photograph(own, 0)) for own in COLOURS]
    batch = [*(others if kind == "image" else ["a", "long " * 400]), given]
    assert np.array_equal(rounding(batch)[-1], rounded)
    assert np.array_equal(embedder(["copy"], True)([given])[0], rounded)


def copies_in(*folders):
    """Of a backbone's graph, not counting hard links."""
    files = [file for folder in folders for file in folder.rglob("backbones/*.onnx")]
    return len({file.stat().st_ino for file in files})


def ask_champion(project, tmp_path, body, env=None):
    """Through MLflow's server, with no hub and nothing of the project."""
    code = (
        "import mlflow, sys; mlflow.artifacts.download_artifacts(sys.argv[1], dst_path=sys.argv[2])"
    )
    env = env or {"MLFLOW_TRACKING_URI": f"sqlite:///{project}/mlflow.db"}
    run(project, "python", "-c", code, "models:/made@champion", tmp_path / "served", env=env)
    shutil.rmtree(project)
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "served", "-p", port]
    path = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    with serving(
        [*command, "--env-manager", "local"], port, "/ping", tmp_path, NO_HUB | path
    ) as at:
        answer = requests.post(f"{at}/invocations", json=body, timeout=60)
    assert answer.ok, answer.text
    return [row["prediction"] for row in answer.json()["predictions"]]


def test_photographs_from_init_to_a_request(tmp_path):
    downloaded("image")
    write_photographs(tmp_path / "photos/train", range(15))
    write_photographs(tmp_path / "photos/test", range(15, 25))
    said = run(tmp_path, "bakeoff", "init", "made", "--data", "photos").stderr
    assert "will download facebook/dinov2-small" in said
    project = tmp_path / "made"
    run(project, "dvc", "repro")

    write_photographs(project / "data/raw/train", range(30, 32))
    variants = {"pretrained": {"model": "pretrained"}, "smooth": {"model": "pretrained", "l2": 3}}
    edit_params(project, variants=variants | {"blend": {"model": "blend"}})
    said = run(project, "dvc", "repro", env=NO_HUB).stderr
    assert said.count("Embedded") == said.count("Embedded 6 images") == 1
    assert copies_in(project / "mlruns") == copies_in(project / "models", project / ".bakeoff") == 1
    lock = (project / "dvc.lock").read_text()
    shutil.rmtree(project / ".bakeoff/embeddings")
    run(project, "dvc", "repro", "-f", "-s", "train@pretrained")
    assert (project / "dvc.lock").read_text() == lock

    assert "Promoted" in run(project, "bakeoff", "promote").stdout
    files = [(tmp_path / "photos/test" / kind / "15.jpg").read_bytes() for kind in COLOURS]
    uris = [f"data:image/jpeg;base64,{base64.b64encode(file).decode()}" for file in files]
    assert ask_champion(project, tmp_path, {"inputs": uris}) == list(COLOURS)


def test_text_from_init_to_a_request_by_way_of_a_cluster_and_a_server(tmp_path):
    downloaded("text")
    messages(400).to_csv(tmp_path / "messages.csv", index=False)
    run(tmp_path, "bakeoff", "init", "made", "--data", "messages.csv")
    project = tmp_path / "made"
    edit_params(
        project, variants={k: {"model": "pretrained", "l2": 1 + len(k)} for k in ("a", "bb")}
    )
    database = f"sqlite:///{tmp_path}/server.db"
    with cluster_in(tmp_path / "cluster") as cluster, mlflow_server(database, tmp_path) as address:
        cluster.add_worker()
        env = {"MLFLOW_TRACKING_URI": address}
        run(project, "bakeoff", "repro", "--jobs", "1", "--scheduler", cluster.address, env=env)
        lock = (project / "dvc.lock").read_text()
        shutil.rmtree(project / ".bakeoff/embeddings")
        run(project, "dvc", "repro", "-f", "-s", "train@a")
        assert (project / "dvc.lock").read_text() == lock

        # The experiment's, and the registered version's. The other run's model fetches the first.
        assert copies_in(tmp_path / "artifacts") == 2
        client, texts = mlflow.MlflowClient(address), ["a goat is here", "some pizza", "hail again"]
        experiment = client.get_experiment_by_name("made").experiment_id
        logged = [own.artifact_location for own in client.search_logged_models([experiment])]
        code = (
            "import mlflow, sys, json\nfor uri in sys.argv[2:]: print(*mlflow.pyfunc"
            ".load_model(uri).predict({'message': json.loads(sys.argv[1])}).prediction)"
        )
        said = run(tmp_path, "python", "-c", code, json.dumps(texts), *logged, env=env).stdout
        assert said.splitlines() == ["animals food weather"] * 2

        assert "Promoted" in run(project, "bakeoff", "promote", env=env).stdout
        body = {"dataframe_records": [{"message": text} for text in texts]}
        assert ask_champion(project, tmp_path, body, env) == ["animals", "food", "weather"]
