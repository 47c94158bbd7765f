import numpy as np
import pandas as pd
import pytest

from bakeoff.serving.session import open_session
from tests.workloads import fitted, workload_of


def prices(rows=300, skewed=False):
    """Far from 0 and 1, so that a scale that is not undone shows."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"area": random.normal(size=rows), "age": random.normal(size=rows)})
    frame["town"] = random.choice(["Ash", "Elm", "Oak"], rows)
    score = frame.area - frame.age / 2 + (frame.town == "Oak") + random.normal(0, 0.1, rows)
    frame.loc[::40, "age"] = np.nan
    targets = 1e5 * np.exp(score / 2) if skewed else 2e5 + 3e4 * score
    return workload_of(frame, targets.to_numpy(), validation=0.3)


def brightness(rows=200):
    random = np.random.default_rng(0)
    light = random.integers(0, 150, rows)
    pixels = random.integers(0, 100, (rows, 8, 8, 1)) + light[:, None, None, None]
    return workload_of(pixels.astype(np.uint8), light / 1e4 - 1, validation=0.3)


def validation_of(workload):
    rows = workload.split.folds[0].validation
    return workload.dataset.rows.take(rows), workload.dataset.targets[rows]


def run_export(source, workload, stem):
    graph, rows = source.export(stem), validation_of(workload)[0]
    encoder, schema = workload.final_encoder, workload.dataset.schema
    feed = {
        given.name: encoder.encode(schema, rows, given.name).astype(np.float32)
        for given in graph.graph.input
    }
    return open_session(graph.SerializeToString(), 1).run(None, feed)[0]


MLP = {"model": "mlp", "hidden": [16], "learning_rate": 0.02}
MODELS = {
    "mlp": (prices, MLP | {"early_stopping": 3}),
    "tabular": (prices, {"model": "tabular", "hidden": [32]}),
    "boosted": (prices, {"model": "boosted", "rounds": 60}),
    "forest": (prices, {"model": "forest"}),
    "linear": (prices, {"model": "linear"}),
    "ensemble": (prices, {"model": "ensemble", "members": [MLP, {"model": "linear"}]}),
    "mlp on images": (brightness, MLP | {"learning_rate": 0.005, "epochs": 40}),
    "cnn": (brightness, {"model": "cnn", "filters": [4], "dense": 16, "epochs": 7}),
}


@pytest.mark.parametrize(("make", "keys"), MODELS.values(), ids=MODELS)
def test_a_model_learns_a_number_and_its_export_agrees(make, keys, tmp_path):
    workload = make()
    trainer, result = fitted(workload, **keys)
    targets = validation_of(workload)[1]
    assert np.mean((result.outputs[:, 0] - targets) ** 2) < 0.3 * targets.var()
    exported = run_export(*trainer.sources, workload, tmp_path / "model")
    np.testing.assert_allclose(exported, result.outputs, rtol=0, atol=1e-4 * targets.std())
