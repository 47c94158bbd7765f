from dataclasses import replace

import numpy as np
import pytest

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


def advice(accuracies, predictions=None, **training):
    comparison = load_comparison(write_results(accuracies))
    board = build_leaderboard(comparison)
    leader = comparison.finished[board.best]
    held_out = [predictions] if predictions else leader.held_out
    leader = replace(leader, held_out=held_out, training=replace(leader.training, **training))
    board = replace(board, question=open_question(board.best, leader.training))
    view = view_variant(leader, comparison.dataset.schema.classes, None)
    steps = next_steps(comparison.params, board, view, 0)
    return [f"{step.title}: {step.code}" for step in steps]


def test_a_clear_leader_goes_to_the_gate_and_a_tie_to_more_folds():
    assert advice({"a": 0.97, "b": 0.6})[0] == "Put a to the gate: bakeoff promote --dry-run"
    assert advice({"a": 0.9, "b": 0.9})[0] == "Settle the tie: split: {folds: 5}"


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


def test_accuracy_that_hides_a_rare_class_is_pointed_out():
    labels = np.repeat([0, 1, 2], [260, 20, 20])
    predicted = np.where(labels == 2, 0, labels)
    steps = advice({"a": 0.9}, Predictions(labels, predicted, np.eye(3)[predicted]))
    assert steps[0].endswith("metric: balanced_accuracy")
    assert "Help class “rose”: metric: balanced_accuracy" in steps
