import re

import numpy as np
import pytest

from bakeoff.promotion.gate import fewest_decisive_rows, judge
from bakeoff.statistics.metric import Predictions
from bakeoff.statistics.spending import error_to_spend
from bakeoff.tasks.classification.metrics import ACCURACY, LOG_LOSS
from bakeoff.tasks.goal import NEED_A_POSITIVE
from benchmarks.gate_simulation import in_turn, rates, scenarios

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LABELS = np.arange(300) % 3


def decide(metric, challenger, champion, margin=0.0, floor=None, groups=None):
    options = {"confidence": 0.95, "margin": margin, "floor": floor, "units": groups}
    return judge(metric, challenger, champion, ["ash", "birch", "cedar"], **options)


def test_a_plainly_better_model_passes_and_a_worse_one_is_held(model, metric):
    rows = 900 if metric.name == "average_precision" else 300
    good, poor = (model(np.arange(rows) % 3, skill) for skill in (2.3, 1.6))
    won, lost = decide(metric, good, poor), decide(metric, poor, good)
    assert won.passed and won.outright and won.rows == rows and won.rows_needed is None
    assert not lost.passed and "worse than the champion" in lost.reason


def test_the_same_predictions_pass_only_within_a_margin(model, metric):
    predictions = model(LABELS, 2)
    assert not decide(metric, predictions, predictions).passed
    verdict = decide(metric, predictions, predictions, margin=0.2)
    assert verdict.passed and not verdict.outright and verdict.difference == 0


@pytest.mark.parametrize("wrong", [[], [0], [1], [2]])
def test_a_good_first_champion_passes_on_few_rows(erring, metric, wrong):
    # A metric of one class has only that class's rows to go by.
    rows = 45 if metric.name in NEED_A_POSITIVE else 15
    assert decide(metric, erring(LABELS[:rows], wrong), None).outright


def test_guessing_never_makes_a_first_champion_whatever_the_margin(metric):
    labels = np.repeat([0, 1, 2], [900, 50, 50])
    guess = Predictions(labels, np.zeros(1000, int), np.tile([0.9, 0.05, 0.05], (1000, 1)))
    verdict = decide(metric, guess, None, margin=0.5)
    assert not verdict.passed and "guessing" in verdict.reason


def test_a_class_that_collapses_holds_a_better_model(erring):
    champion = erring(LABELS, np.flatnonzero(LABELS != 1)[:80])
    birches = np.flatnonzero(LABELS == 1)
    verdict = decide(ACCURACY, erring(LABELS, birches[:20]), champion)
    assert verdict.low > 0 and not verdict.passed
    assert "'birch' fell from 100.0% to 80.0%" in verdict.reason
    assert decide(ACCURACY, erring(LABELS, birches[:9]), champion).passed  # significant, small


def test_a_fall_in_recall_is_corrected_for_the_number_of_classes(erring):
    labels = np.repeat([0, 1, 2], [100, 100, 10])
    champion = erring(labels, range(60))
    assert decide(ACCURACY, erring(labels, range(200, 205)), champion).passed  # p = 1/32
    assert not decide(ACCURACY, erring(labels, range(200, 206)), champion).passed


@pytest.mark.parametrize(("rows", "found"), [(3, 3), (3, 2), (4, 4), (6, 5), (6, 6)])
def test_a_rare_class_that_is_lost_holds_a_better_model(erring, rows, found):
    labels = np.repeat([0, 1, 2], [200, 200, rows])
    champion = erring(labels, [*range(70), *range(400 + found, 400 + rows)])
    others = range(60, 85)
    verdict = decide(ACCURACY, erring(labels, [*others, *range(400, 400 + rows)]), champion)
    assert verdict.low > 0 and not verdict.passed
    assert "to 0.0%" in verdict.reason and "--force accepts it" in verdict.reason
    assert decide(ACCURACY, erring(labels, [*others, 400]), champion).passed


def test_among_many_small_classes_one_may_be_lost_by_chance(model):
    labels = np.arange(600) % 200
    options = {"confidence": 0.95, "margin": 0, "floor": None}
    pairs = [(model(labels, 3.5, 200), model(labels, 2.8, 200)) for _ in range(20)]
    assert sum(judge(ACCURACY, *pair, range(200), **options).passed for pair in pairs) >= 17


def test_the_errors_of_all_challengers_add_up_to_the_whole():
    spent = [error_to_spend(0.95, earlier) for earlier in range(10_000)]
    assert 0.0499 < sum(spent) < 0.05 and spent == sorted(spent, reverse=True)
    assert spent[1] < error_to_spend(0.95, 0.5) < spent[0]


def test_a_close_call_names_the_margin_that_would_accept_it(erring):
    pair = erring(LABELS, range(20)), erring(LABELS, range(20, 42))
    margin = re.search(r"gate.margin of ([\d.]+) would", decide(ACCURACY, *pair).reason)[1]
    assert decide(ACCURACY, *pair, margin=float(margin)).passed
    assert not decide(ACCURACY, *pair, margin=0.9 * float(margin)).passed


def test_the_floor_is_a_ceiling_for_log_loss(erring):
    predictions = erring(LABELS, range(30))
    assert decide(ACCURACY, predictions, None, floor=0.9).passed
    assert "floor of 0.95" in decide(ACCURACY, predictions, None, floor=0.95).reason
    assert decide(LOG_LOSS, predictions, None, floor=0.5).passed
    assert not decide(LOG_LOSS, predictions, None, floor=0.3).passed


def test_too_few_rows_groups_or_classes_hold(erring, metric):
    good, poor = erring(LABELS), erring(LABELS, range(300))
    for rows in range(fewest_decisive_rows(metric, 0.03)):
        verdict = decide(metric, good.take(slice(rows)), poor.take(slice(rows)), margin=0.9)
        assert not verdict.passed and f"Too few test rows to judge: {rows}," in verdict.reason
    groups = np.arange(300, dtype=np.uint64) // 100
    assert "Too few test units" in decide(metric, good, poor, groups=groups).reason
    assert "one class" in decide(metric, good.take(LABELS == 0), poor.take(LABELS == 0)).reason


def test_the_fewest_decisive_rows_can_decide(erring):
    labels = LABELS[: fewest_decisive_rows(ACCURACY, 0.03)]
    assert decide(ACCURACY, erring(labels), erring(labels, range(len(labels)))).outright


def test_a_win_inside_two_groups_is_no_win(erring):
    pair = erring(LABELS), erring(LABELS, range(20))
    assert decide(ACCURACY, *pair).passed
    assert not decide(ACCURACY, *pair, groups=np.arange(300, dtype=np.uint64) // 10).passed


def test_the_rows_said_to_settle_it_mostly_do(rng, erring):
    pair = erring(LABELS, range(20)), erring(LABELS, range(20, 48))
    verdict = decide(ACCURACY, *pair)
    assert f"about {verdict.rows_needed:,} test rows would settle it" in verdict.reason
    assert "likely against" not in verdict.reason
    assert "likely against the challenger" in decide(ACCURACY, *pair[::-1]).reason
    draws = rng.integers(300, size=(100, verdict.rows_needed))
    passed = [decide(ACCURACY, *(each.take(rows) for each in pair)).passed for rows in draws]
    assert 0.7 <= np.mean(passed) <= 0.93


OF_ALL_CLASSES = ["accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc"]
NULLS = [name for name in scenarios(50) if not name.startswith("Power")]


@pytest.mark.slow
@pytest.mark.parametrize("rows", [50, 500])
@pytest.mark.parametrize("case", NULLS)
def test_a_challenger_that_is_no_better_rarely_passes(case, rows):
    draw, options = scenarios(rows)[case]
    for metric, (gate, _) in rates(draw, rows, 300, **options).items():
        assert gate <= 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / 300), metric


@pytest.mark.parametrize("case", [name for name in NULLS if "loss" in name])
def test_rare_confident_errors_fool_a_plain_comparison_but_not_the_gate(case):
    draw, options = scenarios(50)[case]
    gate, plain = rates(draw, 50, 200, **options)["log_loss"]
    assert gate <= 0.07 and plain > 0.5


@pytest.mark.slow
def test_a_year_of_equal_challengers_rarely_promotes_one():
    gate, plain = in_turn(500, 100, metrics=["accuracy"])["accuracy"]
    assert gate <= 0.08 and plain > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metrics", "rows", "earlier", "least"),
    [
        (OF_ALL_CLASSES, 500, 0, 0.7),
        (OF_ALL_CLASSES, 2000, 19, 0.9),
        (["f1", "cost"], 2000, 0, 0.9),
        (["average_precision"], 4000, 0, 0.9),
    ],
)
def test_a_better_challenger_still_passes(metrics, rows, earlier, least):
    draw, _ = scenarios(rows)["Power: errors fall from 20% to 15%"]
    for metric, (gate, _) in rates(draw, rows, 400, metrics, earlier=earlier).items():
        assert gate >= least, metric
