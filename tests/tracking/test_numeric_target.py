import json
from pathlib import Path

import mlflow
import pytest

from bakeoff.tracking.location import find_store
from bakeoff.training.results import load_metrics
from tests.driving import GOOD, alias, client, promote, runs, versions
from tests.projects import make_project, run
from tests.report.numeric_results import DATA, houses


@pytest.mark.slow
def test_a_regressor_goes_from_dvc_repro_to_a_served_champion(tmp_path, monkeypatch):
    table = houses()
    monkeypatch.chdir(make_project(tmp_path, table, data=DATA, metric="rmse", variants={"a": GOOD}))
    run(tmp_path, "dvc", "repro")
    [logged], [version], scores = runs(), versions(), load_metrics("a")
    for key in ("rmse", "mae", "r2", "coverage", "interval_width"):
        assert logged.data.metrics[f"validation_{key}"] == scores.validation[key]
        assert logged.data.metrics[f"test_{key}"] == scores.test[key]
    assert "epoch_validation_rmse" in logged.data.metrics
    files = {each.path for each in client().list_artifacts(logged.info.run_id)}
    assert files >= {"residuals.png", "largest_misses.json", "report.html"}
    assert f"RMSE {scores.test['rmse']:,.0f}" in version.description

    assert promote().verdict == "promoted"
    assert alias() == 1
    monkeypatch.setenv("MLFLOW_TRACKING_URI", find_store().uri)
    served = mlflow.pyfunc.load_model("models:/flowers@champion").predict(table[["area", "town"]])
    assert list(served)[:3] == ["prediction", "low", "high"]
    assert table.price.between(served.low, served.high).mean() > 0.8

    plots = json.loads(run(tmp_path, "dvc", "plots", "show", "--json").stdout)
    assert not plots.get("errors")
    [curves] = plots["data"][Path("reports/plots/curves.json").as_posix()]
    assert curves["content"]["encoding"]["y"]["field"] == "validation_rmse"
