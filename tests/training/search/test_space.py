import pytest

from bakeoff.config.errors import UserError
from bakeoff.params import parse_params
from bakeoff.training.search.space import check_space_suits, space_of
from bakeoff.training.search.study import Sampler, best_trial, pruning_thresholds
from bakeoff.training.search.trials import Trial, TrialResult
from tests.projects import flowers
from tests.workloads import dataset_of, prices

MLP = {"model": "mlp", "hidden": [8]}


def params_of(variant, axes=None, **more):
    content = {"name": "x", "data": {"folder": ".", "train": "."}, "variants": {"v": variant}}
    return parse_params(content | {"search": {"v": axes or {}}} | more)


def draws(variant, axes, count):
    params = params_of(variant, axes)
    space = space_of(params, "v")
    sampler = Sampler(params, space)
    asked = (sampler.ask(number) for number in range(2, 2 + count))
    return [draw and space.variant(draw) for draw in asked]


@pytest.mark.parametrize(
    "variant",
    [
        MLP,
        {"model": "mlp", "optimizer": "sgd", "batch_size": "full"},
        {"model": "cnn"},
        {"model": "tabular"},
        {"model": "boosted"},
        {"model": "custom", "function": "a.b"},
        {"model": "ensemble", "members": [MLP, {"model": "boosted"}]},
    ],
)
def test_every_model_has_a_default_space_of_valid_variants(variant):
    variants = draws(variant, None, 10)
    assert len({drawn.model_dump_json() for drawn in variants}) == 10
    assert {drawn.model for drawn in variants} == {variant["model"]}


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"learning_rat": [0.1]}, r"search.v.learning_rat: .*Did you mean 'learning_rate'"),
        ({"dropout": {"low": 0.0, "high": 1.5}}, r"search.v.dropout: .*less than 1"),
        ({"epochs": {"low": 1.0, "high": 4.0}}, r"search.v.epochs: .*integer"),
        ({"dropout": {"low": 0.5, "high": 0.1}}, "expected low < high"),
        ({"weight_decay": {"low": 0, "high": 0.1, "log": True}}, "expected 0 < low < high"),
        ({"hidden": []}, "at least one choice"),
        ({"hidden": [8, 16]}, r"search.v.hidden: .*list"),
        ({"hidden.3": [8]}, "no such setting"),
        ({"model": ["cnn"]}, "cannot be searched"),
        ({"momentum": [0.5, 0.9]}, "momentum needs optimizer"),
    ],
)
def test_a_bad_space_is_named(axes, message):
    with pytest.raises(UserError, match=message):
        draws(MLP, axes, 1)


def test_a_choice_that_does_not_suit_the_data_is_named():
    table = flowers(30)
    schema = dataset_of(table.drop(columns="kind"), table["kind"]).schema
    space = space_of(params_of(MLP, {"scaling": ["standard", "per_image"]}), "v")
    with pytest.raises(UserError, match="scaling 'per_image'"):
        check_space_suits("v", space, schema)


def test_regression_searches_no_key_that_is_for_classes():
    members = [MLP, *({"model": name} for name in ("tabular", "boosted", "forest", "linear"))]
    ensemble, schema = {"model": "ensemble", "members": members}, prices().dataset.schema
    space = space_of(params_of(ensemble, metric="mae"), "v")
    check_space_suits("v", space, schema)
    left_out = space_of(params_of(ensemble), "v").axes.keys() - space.axes.keys()
    assert left_out == {"members.1.label_smoothing"}


@pytest.mark.parametrize(
    "axes",
    [
        {"label_smoothing": [0, 0.1]},
        {"class_weight": [None, "balanced"]},
        {"rows_per_class": [9]},
        {"threshold": [0.3]},
    ],
)
def test_a_given_key_that_is_for_classes_is_named(axes):
    space = space_of(params_of(MLP, axes, metric="rmse"), "v")
    with pytest.raises(UserError, match=f"from its search: {min(axes)} is not for regression"):
        check_space_suits("v", space, prices().dataset.schema)


def test_no_draw_is_repeated_or_invalid_and_a_small_space_runs_out():
    *found, last = draws(MLP, {"optimizer": ["adam", "sgd"], "momentum": [0, 0.9]}, 3)
    assert {(drawn.optimizer, drawn.momentum) for drawn in found} == {("sgd", 0), ("sgd", 0.9)}
    assert last is None


def test_keys_reach_inside_a_setting():
    (found,) = draws({"model": "cnn", "augment": {"flip": True}}, {"augment.shift": [0.1]}, 1)
    assert (found.augment.flip, found.augment.shift) == (True, 0.1)


def trial(number, early, score=None):
    return Trial(
        number, {}, TrialResult("finished" if score else "stopped", score or early, [(20, early)])
    )


def test_the_bar_is_the_median_unless_the_leader_started_slowly():
    trials = [trial(1, 0.5, 0.6), trial(2, 0.7, 0.9), trial(3, 0.3)]
    assert pruning_thresholds("accuracy", trials) == {}
    trials.append(trial(4, 0.95))
    assert best_trial("accuracy", trials).number == 2  # A stopped trial never wins.
    assert pruning_thresholds("accuracy", trials) == {20: 0.6}
    assert pruning_thresholds("accuracy", [*trials, trial(5, 0.2, 0.99)]) == {20: 0.2}
    assert best_trial("log_loss", trials).number == 1
    assert pruning_thresholds("log_loss", trials) == {20: -0.6}
