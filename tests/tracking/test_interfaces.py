"""The same rows get the same predictions through every interface, alone or in any batch."""

import io
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server

import bakeoff
from bakeoff.tracking.packaging import save_model
from tests.driving import reproduce
from tests.invoking import bakeoff as command
from tests.invoking import train_trees
from tests.projects import flowers
from tests.tracking.posting import post, probabilities

pytestmark = pytest.mark.filterwarnings("ignore:Column")
START = pd.Timestamp("2024-03-09 07:00")


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,")).removesuffix(",00")


def dated(form, days=9):
    return lambda at: (START + pd.Timedelta(days=days * at, minutes=at)).strftime(form)


# Each writes the steps 0 to 3 in its own way.
SPELLINGS = {
    "plain": lambda at: str(1.125 + at),
    "dollars": ["$950.50", "$4,717", "$5,001", "($1,200)"].__getitem__,
    "german": lambda at: german([950.5, 1000, 4717, 1234.25][at]),
    "percent": lambda at: f"{12.5 * (at + 1)}%",
    "large": lambda at: str(20_000_000 + at),
    "spent": lambda at: f"{10 * at}:30:00",
    "iso": dated("%Y-%m-%d %H:%M"),
    "seconds": lambda at: f"2024-03-09 07:00:0{at}",
    "zoned": dated("%Y-%m-%dT%H:%M+02:00"),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y %I:%M %p"),
    "month name": dated("%d %b %Y", days=30),
    "diagnosis": ["250.10", "250.1", "V58", "401.90"].__getitem__,
    "zip": ["00501", "02134", "10001", "501"].__getitem__,
    "product": lambda at: str(9007199254740992 + at),
    "region": ["NA", "EMEA", "APAC", ""].__getitem__,
    "member": ["TRUE", "FALSE", "", "TRUE"].__getitem__,
    "cover": ["None", "full", "null", "Part"].__getitem__,
}


def trained(folder, names, random):
    """A model whose label depends on each column, and its file's cells."""
    steps = random.integers(4, size=(600, len(names)))
    columns = {
        name: list(map(SPELLINGS[name], own))
        for name, own in zip(names, steps.T.tolist(), strict=True)
    }
    table = pd.DataFrame(columns).mask(random.random(steps.shape) < 0.03, "")
    table["noise"] = random.normal(size=600).round(4).astype(str)
    labels = (steps % 2).sum(axis=1) + random.normal(0, 0.5, 600) > len(names) / 2
    (folder / "data/raw").mkdir(parents=True)
    table.assign(label=labels).to_csv(folder / "data/raw/rows.csv", index=False)
    train_trees(folder, target="label", delimiter=",")
    save_model(folder / "models/trees", folder / "served")
    return table, mlflow.pyfunc.load_model(str(folder / "served"))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_any_types_and_spellings_in_any_batch(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = np.random.default_rng(0).permutation(list(SPELLINGS)).reshape(6, -1)[seed].tolist()
    random = np.random.default_rng(seed)
    names += [name for name in random.choice(list(SPELLINGS), 1).tolist() if name not in names]
    table, served = trained(tmp_path, names, random)
    model = bakeoff.load("trees")
    assert list(model.schema.columns) == [*names, "noise"]

    def by_command(rows):
        rows.to_csv("new.csv", index=False)
        command("predict", "new.csv", "--variant", "trees", "--output", "out.csv")
        return pd.read_csv("out.csv")

    expected = probabilities(by_command(table))
    for name in names:  # Or a wrong reading of it could not show.
        shuffled = table.assign(**{name: table[name].to_numpy()[::-1]})
        assert (model.predict_proba(shuffled) != expected).any(axis=1).mean() > 0.2, name
    for size in (1, 1, 1, 2, 3, 8, 100):
        rows = table.iloc[random.choice(600, size, replace=False)]
        records = rows.to_dict("records")
        for predictions in (
            by_command(rows),
            model.predict_frame(rows),
            model.predict_frame(records),
            served.predict(rows),
            post(served, rows.to_csv(index=False)),
            post(served, {"dataframe_records": records}),
            post(served, {"dataframe_split": rows.to_dict("split")}),
            post(served, {"inputs": rows.to_dict("list")}),
        ):
            np.testing.assert_allclose(probabilities(predictions), expected[rows.index], atol=1e-6)


def test_the_dataframe_that_pandas_makes_of_the_training_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["dollars", "day first", "member", "diagnosis"]
    table, served = trained(tmp_path, names, np.random.default_rng(0))
    model, loaded = bakeoff.load("trees"), pd.read_csv("data/raw/rows.csv")
    assert np.array_equal(model.predict_proba(loaded), model.predict_proba(table))
    assert (model.predict(loaded) == loaded.label).mean() > 0.6
    assert (model.classes, served.predict(loaded).prediction.dtype) == ([False, True], bool)
    numeric = pd.read_csv(io.StringIO(table[table.diagnosis == "250.10"].to_csv()))
    with pytest.raises(MlflowException, match=r"'diagnosis'.*ambiguous.*in JSON a string"):
        post(served, {"dataframe_records": numeric.dropna().to_dict("records")})


@pytest.mark.slow
def test_a_value_past_the_contracts_range_is_pointed_out(project, capsys):
    Path("contract.yaml").write_text("columns: {length: {type: number, range: [0, 30]}}")
    reproduce(flowers())
    Path("new.csv").write_text("length,width\n12,5\n11,5\n99,5\n")
    command("predict", "new.csv", "--variant", "good")
    assert "new.csv, row 4, column 'length': 99 is outside" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="row 3, column 'length': 99 is outside.*0 to 30"):
        bakeoff.load("good").predict(pd.read_csv("new.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("length,width,soil\n12,5,sand,\n", "row 1: expected 3 cells, found 4"),
        ("length,width,soil\n12,5,sand\n\n12,5\n", "row 2: expected 3 cells, found 2"),
        ("length,width,soil,width\n12,5,sand,6\n", "Two columns are named 'width'"),
    ],
)
def test_a_misshapen_csv_is_refused_rather_than_shifted(built, tmp_path, text, message):
    save_model(built / "models/good", tmp_path / "served")
    served = mlflow.pyfunc.load_model(str(tmp_path / "served"))
    with pytest.raises(MlflowException, match=message):
        post(served, text)


def test_a_real_number_is_never_read_by_a_german_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = np.random.default_rng(0).uniform(0, 3000, 300).round()
    Path("data/raw").mkdir(parents=True)
    table = pd.DataFrame({"x": map(german, sizes + 0.5), "z": sizes % 7, "label": sizes > 1500})
    table.astype({"z": int}).to_csv("data/raw/rows.csv", sep=";", index=False)
    train_trees(tmp_path, target="label")
    save_model(tmp_path / "models/trees", tmp_path / "served")
    served = mlflow.pyfunc.load_model(str(tmp_path / "served"))
    records = [{"x": cell, "z": 1} for cell in (2.125, "2.125", "13,50")]
    for predictions in (served.predict(records), post(served, {"dataframe_records": records})):
        assert predictions.prediction.tolist() == [False, True, False]
    for body in ("x,z\n2.125,1\n", {"inputs": {"x": [2.125, "13,50"], "z": [1, 1]}}):
        with pytest.raises(MlflowException, match=r"'2\.125' is ambiguous"):
            post(served, body)


def test_other_models_in_the_server_get_their_csv_as_before(built, tmp_path):
    save_model(built / "models/good", tmp_path / "served")
    for _ in range(2):
        mlflow.pyfunc.load_model(str(tmp_path / "served"))
    table = scoring_server.parse_csv_input(io.StringIO("code\n250.10\n"))
    assert (table.code.tolist(), list(table.attrs.values())) == ([250.1], ["code\n250.10\n"])
