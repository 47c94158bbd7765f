import re
from dataclasses import replace

import numpy as np
import pytest

from bakeoff.config import layout
from bakeoff.config.sections import read_yaml
from bakeoff.params import parse_params
from bakeoff.report.advice import next_steps
from bakeoff.report.comparison import load_comparison
from bakeoff.report.leaderboard import build_leaderboard
from bakeoff.report.views import view_variant
from bakeoff.statistics.metric import Predictions
from bakeoff.training.support import open_question
from tests.report.results import write_results

RISING = [
    {"epoch": epoch, "loss": 0.1, "accuracy": 1, "validation_loss": loss, "validation_accuracy": 1}
    for epoch, loss in enumerate([0.5, 0.3, 0.6], 1)
]


def steps_for(params, predictions=None, **training):
    comparison = load_comparison(params)
    board = build_leaderboard(comparison)
    leader = comparison.finished[board.best]
    held_out = [predictions] if predictions else leader.held_out
    leader = replace(leader, held_out=held_out, training=replace(leader.training, **training))
    board = replace(board, question=open_question(board.best, leader.training))
    view = view_variant(leader, comparison.dataset.schema.classes, None, board.confidence)
    return next_steps(params, board, view, 0)


def advice(accuracies, predictions=None, **training):
    steps = steps_for(write_results(accuracies), predictions, **training)
    return [f"{step.title}: {step.code}" for step in steps]


def test_a_clear_leader_may_be_live_already_and_a_tie_needs_more_folds():
    assert advice({"a": 0.97, "b": 0.6})[0] == "See whether a is live: bakeoff status"
    assert advice({"a": 0.9, "b": 0.9})[0] == "Settle the tie: folds: 5"


def test_a_guess_is_neither_promoted_nor_tuned():
    assert advice({"a": 1 / 3}) == ["Look at the data before the models: "]


@pytest.mark.parametrize(
    ("finding", "step"),
    [
        ({"curves": RISING}, "early_stopping"),
        ({"shifted": {"0": 0.97, "1": 0.95, "2": 0.5}}, "augment"),
        ({"support": "length"}, "“length” is no leak"),
    ],
)
def test_a_weak_spot_is_named_only_when_it_is_there(finding, step):
    assert step in " ".join(advice({"a": 0.99}, **finding))
    assert step not in " ".join(advice({"a": 0.99}))


def missing_a_rare_class():
    labels = np.repeat([0, 1, 2], [260, 20, 20])
    predicted = np.where(labels == 2, 0, labels)
    return Predictions(labels, predicted, np.eye(3)[predicted])


def test_accuracy_that_hides_a_rare_class_is_pointed_out():
    steps = advice({"a": 0.9}, missing_a_rare_class())
    assert steps[0].endswith("metric: balanced_accuracy")
    assert "Help class “rose”: metric: balanced_accuracy" in steps


def follow(params, steps):
    """Put each line where its words say. Returns the keys, once each has changed the params."""
    keys = set()
    for step in steps:
        if not step.code or step.code.startswith("bakeoff "):
            assert step.place is None
            continue
        content = section = params.model_dump(exclude_unset=True)
        assert "params.yaml" in step.place
        for key in re.findall(r"([\w-]+):", step.place):
            section = section.setdefault(key, {})
        section |= (line := read_yaml(layout.PARAMS, step.code))
        assert parse_params(content) != params
        keys |= line.keys()
    return keys


def test_each_line_is_valid_where_the_advice_puts_it():
    params = write_results({"a": 0.7}, image=[8, 8, 1])
    keys = follow(params, steps_for(params, curves=RISING))
    assert keys == {"early_stopping", "calibrate", "augment"}
    assert "metric" in follow(params, steps_for(params, missing_a_rare_class()))
    params = write_results({"a": 0.9, "b": 0.9})
    assert "folds" in follow(params, steps_for(params))


def test_folds_are_not_advised_beside_a_supplied_validation_set():
    params = write_results({"a": 0.9, "b": 0.9}, data={"validation": "more.csv"})
    assert follow(params, steps_for(params)) & {"folds", "repeats"} == {"repeats"}
