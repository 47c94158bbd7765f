"""A model with `data.features`, through each way of serving and through the gate."""

import io
import shutil
from contextlib import chdir
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from bakeoff.data.dataset import load_dataset
from bakeoff.data.split import load_split
from bakeoff.params import load_params
from bakeoff.promotion.challenge import score_test_rows
from bakeoff.serving.loading import load_model
from bakeoff.tracking.packaging import save_model
from tests.invoking import bakeoff as command
from tests.invoking import train_trees
from tests.passengers import FEATURES, KEYS, passengers, write_features
from tests.tracking.posting import post, probabilities

TABLE = passengers(600)
ROWS = TABLE.drop(columns=["note", "kind"])[:40]


def trained(folder, source, table=TABLE):
    (folder / "data/raw").mkdir(parents=True)
    table.to_csv(folder / "data/raw/rows.csv", index=False)
    with chdir(folder):
        write_features(source or "")
    return train_trees(folder, target="kind", **KEYS | ({} if source else {"features": None}))


@pytest.fixture(scope="module")
def titled(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("titled"), FEATURES)


@pytest.mark.slow
def test_every_interface_derives_what_training_did_without_custom(titled, tmp_path, capsys):
    with chdir(shutil.copytree(titled, tmp_path / "copy")):
        shutil.rmtree("custom")
        model, rows = load_model(Path("models/trees")), load_dataset().rows.take(slice(40))
        save_model(Path("models/trees"), tmp_path / "saved")
        ROWS.to_csv("new.csv", index=False)
        command("predict", "new.csv", "--variant", "trees")
        retyped = pd.read_csv("new.csv")  # 00501 becomes 501, and TRUE a boolean.
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    expected, served = model.score(rows), mlflow.pyfunc.load_model(str(tmp_path / "saved"))
    assert np.mean(printed.prediction == TABLE.kind[:40]) > 0.9
    assert np.allclose(probabilities(printed), expected, atol=1e-4)
    records = retyped.astype(object).where(retyped.notna(), None).to_dict("records")
    for given in (ROWS, retyped, records, ROWS.to_numpy(), ROWS.assign(title="Mr")):
        assert np.array_equal(model.parse(given).numbers, rows.numbers, equal_nan=True)
    for predictions in (
        served.predict(ROWS),
        post(served, ROWS.to_csv(index=False)),
        post(served, {"dataframe_records": records}),
        post(served, {"inputs": records}),
        pd.concat(post(served, {"dataframe_records": [record]}) for record in records),
    ):
        assert np.array_equal(probabilities(predictions), expected)


def test_the_functions_own_columns_are_required(titled):
    model = load_model(titled / "models/trees")
    with pytest.raises(ValueError, match="Missing column 'name'"):
        model.predict(ROWS.drop(columns="name"))
    assert len(model.predict(ROWS[:1].assign(name=None, boarded=None))) == 1
    assert len(model.predict(ROWS[:0])) == 0


def test_the_gate_scores_each_model_with_its_own_function(titled, tmp_path):
    plain = trained(tmp_path / "plain", None)
    other = trained(tmp_path / "other", "def derive(df): return {'title': df.age // 10}")
    for today in (plain, other, titled):
        with chdir(today):
            params, dataset, split = load_params(), load_dataset(), load_split()
            rows = np.concatenate([split.test, split.train[:50]])
            for folder in (plain / "models/trees", other / "models/trees", titled / "models/trees"):
                scored = score_test_rows(params, dataset, rows, folder)
                own = load_model(folder).predict_proba(TABLE.iloc[rows])
                assert np.array_equal(scored.predictions.probabilities, own)
                assert scored.seen.tolist() == [False] * len(split.test) + [True] * 50


def test_a_slightly_changed_row_is_still_recognised(titled):
    model = load_model(titled / "models/trees")
    with chdir(titled):
        seen = TABLE.iloc[load_split().train]
    assert model.recognises(model.parse(seen.assign(party=seen.party + 1))).mean() > 0.9
    assert model.recognises(model.parse(passengers(300, seed=1))).mean() < 0.1
