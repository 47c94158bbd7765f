import pytest

from bakeoff.config import layout
from bakeoff.config.sections import read_yaml
from bakeoff.report.settings import settings_line
from tests.workloads import params_of


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
@pytest.mark.parametrize(
    "keys",
    [
        "{model: forest}",
        "{model: boosted, early_stopping: null}",
        "{model: cnn, augment: {shift: 0.1}}",
        "{model: ensemble, members: [{model: tabular}, {model: mlp, hidden: [8, 4]}]}",
        "{model: sklearn, estimator: SVC, options: {gamma: null, shrinking: true}}",
    ],
)
def test_settings_are_written_as_params_yaml_has_them(keys, metric):
    params = params_of(read_yaml(layout.PARAMS, keys), metric=metric)
    assert settings_line(params, "x") == f"x: {keys}"


def test_a_key_that_is_unset_is_left_out():
    params = params_of({"model": "tabular", "epochs": None})
    assert settings_line(params, "x") == "x: {model: tabular}"
