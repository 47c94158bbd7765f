"""Probabilities match the real rates, and the rule on top of them serves the metric."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from bakeoff.config.errors import UserError
from bakeoff.promotion.gate import judge
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.classification.calibration import fit_output
from bakeoff.tasks.goal import Goal, OutputContext, settle_goal
from bakeoff.training.postprocessing import fit_postprocessor
from bakeoff.training.probes import plan_probes
from tests.workloads import fitted, params_of, workload_of

MISS_COSTS_30 = [[0.0, 1.0], [30.0, 0.0]]


def rare_table(rng, rows=24_000):
    """About 1.4% are positive. Gives each row's true probability too."""
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["noise", "weak", "strong", "other"])
    truth = expit(-5.2 + 1.3 * frame.strong + 0.6 * frame.weak).to_numpy()
    return workload_of(frame, rng.random(rows) < truth, validation=0.3, test=0.3), truth


def trained(workload, **keys):
    trainer, result = fitted(workload, **keys)
    head = fit_postprocessor(workload, trainer.variant, result.outputs[None], slice(None))
    fresh = trainer.predict(workload.dataset.rows.take(workload.split.test))
    return head.output, head.output.calibrate(fresh), result


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "linear", "class_weight": "balanced"},
        {"model": "linear", "class_weight": "balanced", "calibrate": False},
        {"model": "linear", "rows_per_class": 500},
        {"model": "forest", "class_weight": {"True": 20}, "trees": 20},
        {"model": "boosted", "class_weight": "balanced"},
        {"model": "tabular", "class_weight": "balanced"},
        {"model": "mlp", "class_weight": "balanced", "epochs": 1, "label_smoothing": 0.1},
    ],
    ids=str,
)
def test_probabilities_match_a_rare_rate_whatever_the_weights(rng, keys):
    workload, truth = rare_table(rng)
    probabilities = trained(workload, **keys)[1]
    assert probabilities[:, 1].mean() == pytest.approx(truth.mean(), rel=0.2)


@pytest.mark.parametrize(("metric", "is_calibrated"), [("accuracy", False), ("log_loss", True)])
def test_log_loss_calibrates_a_variant_that_leaves_it_open(rng, metric, is_calibrated):
    workload = replace(rare_table(rng, 3000)[0], goal=Goal(metric, 1))
    output = trained(workload, model="linear", calibrate=None)[0]
    assert (output.floor > 0) == is_calibrated


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_the_cost_rule_comes_near_the_best_possible_cost(rng, weights):
    workload, truth = rare_table(rng)
    workload = replace(workload, goal=Goal("cost", 1, MISS_COSTS_30))
    output, probabilities, _ = trained(workload, model="linear", class_weight=weights)
    truth = truth[workload.split.test]
    expected = np.stack([30 * truth, 1 - truth], axis=1)
    own = expected[np.arange(len(truth)), output.decide(probabilities)].mean()
    assert own < 1.05 * expected.min(axis=1).mean() < 0.8 * expected[:, 0].mean()


@pytest.mark.parametrize("metric", ["average_precision", "f1", "cost", "balanced_accuracy"])
def test_importance_in_the_metric_finds_what_drives_a_rare_class(rng, metric):
    workload = replace(rare_table(rng)[0], goal=Goal(metric, 1, MISS_COSTS_30))
    output, _, result = trained(workload, model="linear")
    probed = np.stack([output.calibrate(each) for each in result.probed])
    assert next(iter(plan_probes(workload).importance(probed, output))) == "strong"


@pytest.mark.parametrize(
    ("metric", "shares", "positive"),
    [
        ("f1", [0.9, 0.1], 1),
        ("f1", [0.1, 0.9], 0),
        ("balanced_accuracy", [0.9, 0.1], 1),
        ("balanced_accuracy", [0.8, 0.15, 0.05], None),
        ("macro_f1", [0.8, 0.15, 0.05], None),
        ("cost", [0.8, 0.15, 0.05], None),
    ],
)
def test_no_other_rule_does_clearly_better(rng, metric, shares, positive):
    classes = len(shares)
    labels = rng.choice(classes, 40_000, p=shares)
    evidence = rng.normal(size=(len(labels), classes)) + np.eye(classes)[labels]
    truth = softmax(evidence + np.log(shares), axis=1)
    goal = Goal(metric, positive, [[0, 1, 1], [4, 0, 2], [20, 3, 0]] if metric == "cost" else None)
    setting = OutputContext(goal, list("abc")[:classes], labels, True, None, np.zeros(classes))
    output = fit_output(setting, truth, labels)

    def merit(predicted):
        return goal.metric.merit(goal.metric.score(Predictions(labels, predicted, truth)))

    others = [merit((truth * np.exp(rng.normal(0, 1.5, classes))).argmax(1)) for _ in range(60)]
    own = merit(output.decide(output.calibrate(truth)))
    assert own > max(others) - 0.005 and own > merit(truth.argmax(axis=1)) + 0.03


def test_a_threshold_that_the_user_set_stays(model):
    held_out, trained = model(np.arange(200) % 2, 1, 2), np.repeat([0, 1], [90, 10])
    setting = OutputContext(Goal("f1", 1), ["a", "b"], trained, True, 0.9, np.zeros(2))
    assert fit_output(setting, held_out.probabilities, held_out.labels).threshold == 0.9


def test_the_gate_lets_costs_trade_one_recall_for_another(erring):
    labels = np.repeat([0, 1], [900, 100])
    wary, bold = erring(labels, range(900, 960), 2), erring(labels, range(200), 2)
    rules = {"confidence": 0.95, "margin": 0, "floor": None}
    cost = Goal("cost", 1, MISS_COSTS_30).metric
    assert judge(cost, bold, wary, "ab", **rules).passed
    assert not judge(cost, wary, bold, "ab", **rules).passed


@pytest.mark.parametrize(
    ("classes", "keys", "goal"),
    [
        (["no", "yes"], {}, Goal("accuracy", 0)),
        (["False", "True"], {"positive": True}, Goal("accuracy", 1)),
        (["0", "1"], {"positive": 1, "costs": {1: {0: 30}}}, Goal("accuracy", 1, MISS_COSTS_30)),
        (["false", "true"], {"costs": {True: {False: 30}}}, Goal("accuracy", 0, MISS_COSTS_30)),
    ],
)
def test_classes_are_named_as_yaml_reads_them(classes, keys, goal):
    data = {"folder": ".", "train": ".", "positive": keys.get("positive")}
    params = params_of({"model": "linear"}, data=data, costs=keys.get("costs", {}))
    assert params.goal(classes, np.array([10, 90])) == goal


@pytest.mark.parametrize(
    ("metric", "positive", "costs", "classes", "message"),
    [
        ("f1", None, {}, "abc", "metric: f1 needs two classes"),
        ("f1", "yess", {}, ["no", "yes"], "data.positive: there is no class 'yess'. Did you mean"),
        ("cost", None, {"a": {"c": 2}}, "ab", "costs.a: there is no class 'c'"),
        ("cost", None, {"a": {"a": 5}}, "ab", "predicting 'b' costs less than being right"),
        ("cost", None, {"a": {"b": 0}, "b": {"a": 0}}, "ab", "no mistake costs more"),
    ],
)
def test_a_goal_that_does_not_suit_the_classes(metric, positive, costs, classes, message):
    with pytest.raises(UserError, match=message):
        settle_goal(metric, positive, costs, list(classes), np.ones(len(classes), int))


def test_the_cost_metric_needs_costs():
    with pytest.raises(UserError, match="needs `costs"):
        params_of({"model": "linear"}, metric="cost")
