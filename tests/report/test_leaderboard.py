import numpy as np
import pytest
from sklearn import metrics

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.report.comparison import load_comparison
from bakeoff.report.leaderboard import build_leaderboard, console_leaderboard, markdown_leaderboard
from bakeoff.report.page import compare_variants
from bakeoff.report.wording import score_text
from bakeoff.training.results import Evaluation, load_evaluation, load_leaderboard, save_evaluation
from tests.report.results import (
    SCRIPT,
    compared,
    edit_training,
    simulated_predictions,
    write_results,
)

METRICS = ["accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc"]


def leaderboard_of(accuracies, **options):
    return build_leaderboard(load_comparison(write_results(accuracies, **options)))


def column(leaderboard, key):
    return [getattr(entry, key) for entry in leaderboard.variants]


@pytest.mark.parametrize("metric", METRICS)
def test_held_out_rows_decide_the_order_and_test_rows_do_not(metric):
    board = leaderboard_of(
        {"weak": 0.6, "strong": 0.95}, test_accuracies={"weak": 1, "strong": 0.5}, metric=metric
    )
    assert column(board, "name") == ["strong", "weak"]
    assert column(board, "tied_with_best") == [True, False]
    strong, weak = column(board, "test_score")
    assert (strong > weak) == (metric == "log_loss")
    assert board.summary.startswith("This fit of strong leads with")
    assert "ahead of weak" in board.summary


def test_a_small_lead_is_too_close_to_call():
    board = leaderboard_of({"one": 0.9, "two": 0.9, "poor": 0.5})
    assert column(board, "tied_with_best") == [True, True, False]
    assert board.summary.startswith("Too close to call")
    assert "poor" not in board.summary
    lines = console_leaderboard(board).splitlines()
    assert ["tied" in line for line in lines[4:7]] == [False, True, False]


def test_a_leader_that_only_guesses_is_not_called_a_winner():
    board = leaderboard_of({"guess": 1 / 3, "worse": 0.05})
    assert board.summary.startswith("No variant is clearly better than a blind guess")


def test_failed_variants_come_last_with_their_cause():
    board = compared({"wild": "the loss became NaN", "calm": 0.9})
    assert column(board, "status") == ["ok", "failed"]
    assert board.variants[1].cause == "the loss became NaN"
    assert "wild failed: the loss became NaN" in console_leaderboard(board)
    assert "the loss became NaN" in layout.REPORT.read_text()


def test_when_all_fail_each_cause_is_given():
    with pytest.raises(UserError, match=r"one: diverged\n  two: too large"):
        compared({"one": "diverged", "two": "too large"})


@pytest.mark.slow
def test_a_removed_variant_leaves_though_its_folder_stays():
    compared({"kept": 0.8, "removed": 0.99})
    compare_variants(write_results({"kept": 0.8}))
    assert column(load_leaderboard(), "name") == ["kept"]
    assert {path.name for path in layout.SCORES.iterdir()} == {"kept.json", "GENERATED.txt"}


def test_seed_luck_is_either_measured_or_owned_up_to():
    once = console_leaderboard(leaderboard_of({"a": 0.9, "b": 0.7}))
    assert "the fitted models and not their settings" in once
    assert "spread" not in once
    often = console_leaderboard(leaderboard_of({"a": 0.9, "b": 0.7}, folds=3, repeats=4))
    assert "fitted models" not in often and "This fit" not in often
    assert "600 out-of-fold rows, 3 folds, 4 seeds" in often
    assert "spread" in often.splitlines()[2]


def test_a_tuned_variant_is_marked_optimistic():
    tuned = {"b": {"model": "mlp", "tuned_trials": 30}}
    board = leaderboard_of({"a": 0.9, "b": 0.7}, variants=tuned)
    assert column(board, "optimistic") == [False, True]
    assert "The score of b is optimistic" in console_leaderboard(board)


@pytest.mark.parametrize("metric", METRICS)
def test_the_console_needs_no_more_than_100_columns(metric):
    lengths = np.random.default_rng(len(metric)).integers(1, 64, 5)
    names = [letter + "x" * length for letter, length in zip("abcde", lengths, strict=True)]
    accuracies = dict.fromkeys(names, 0.9) | {"z" * 64: 0.9, "wild": "very " * 90 + "\x1b[2J"}
    tuned = {"z" * 64: {"model": "mlp", "tuned_trials": 9}}
    text = console_leaderboard(leaderboard_of(accuracies, metric=metric, folds=2, variants=tuned))
    assert max(map(len, text.splitlines())) <= 100
    assert all(name in text for name in accuracies)
    assert "\x1b" not in text


def test_markdown_keeps_a_cause_as_text():
    from markdown_it import MarkdownIt

    board = leaderboard_of({"a_b_": 0.9, "wild": f"no class {SCRIPT} |\n# [a](b)"})
    html = MarkdownIt("commonmark").enable("table").render(markdown_leaderboard(board))
    assert ">a_b_</td>" in html
    assert "no class &lt;script&gt;x&lt;/script&gt; | # [a](b)" in html


LABELS = np.repeat([0, 1], [240, 60])
BLIND_SCORES = {
    "accuracy": 0.8,
    "balanced_accuracy": 0.5,
    "macro_f1": 0.5,
    "log_loss": metrics.log_loss(LABELS, np.full(300, 0.2)),
    "roc_auc": 0.5,
    "f1": metrics.f1_score(LABELS, np.ones(300)),
    "average_precision": 0.2,
    "cost": 0.8,  # Flagging every row is cheaper than missing a fifth of them at 10 each.
}


@pytest.mark.parametrize(("metric", "blind"), BLIND_SCORES.items())
def test_the_blind_guess_is_scored_in_the_project_s_metric(metric, blind):
    keys = {"classes": ["well", "ill"], "data": {"positive": "ill"}, "costs": {"ill": {"well": 10}}}
    params = write_results({"a": 0.9}, metric=metric, **keys)
    seeds = [simulated_predictions(LABELS, 2, 0.9, seed) for seed in range(2)]
    save_evaluation("a", Evaluation(seeds, seeds[0]))
    board = build_leaderboard(load_comparison(params))
    assert board.baseline == pytest.approx(blind)
    for text in (console_leaderboard(board), markdown_leaderboard(board)):
        assert f"A blind guess scores {score_text(metric, blind)}." in text


@pytest.mark.parametrize("order", [("blend", "a"), ("a", "blend")])
def test_a_blend_of_one_variant_is_no_rival_to_it(order):
    accuracies = dict.fromkeys(order, 0.9) | {"poor": 0.5}
    params = write_results(accuracies, variants={"blend": {"model": "blend"}})
    save_evaluation("blend", load_evaluation("a"))
    edit_training("blend", weights={"a": 1.0, "poor": 0.0})
    compare_variants(params)
    board = load_leaderboard()
    assert board.best == order[0]
    assert "ahead of poor" in board.summary
    assert board.summary.endswith("blend gives all its weight to a, so they count as one model.")
    assert "Settle the tie" not in layout.REPORT.read_text()
