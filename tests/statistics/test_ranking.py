import numpy as np
import pytest

from bakeoff.statistics.ranking import rank_variants
from bakeoff.tasks.classification.metrics import ACCURACY

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LABELS = np.arange(600) % 3
ONE_SPLIT = np.zeros(600, int)


def rank(held_out, folds=ONE_SPLIT, groups=None):
    return rank_variants(ACCURACY, held_out, folds, 0.95, groups)


def test_order_ties_and_differences(model, metric):
    good = model(LABELS, 2.3)
    held_out = {"poor": [model(LABELS, 1)], "good": [good], "copy": [good]}
    leader, copy, poor = rank_variants(metric, held_out, ONE_SPLIT, 0.95)
    assert [leader.name, copy.name, poor.name] == ["good", "copy", "poor"]
    assert leader.tied_with_best and copy.tied_with_best and not poor.tied_with_best
    assert leader.low < leader.score == pytest.approx(metric.score(good))
    assert leader.score < leader.high and leader.spread is None and leader.behind == 0
    assert poor.behind == pytest.approx(abs(leader.score - poor.score))
    assert 0 < poor.behind_low < poor.behind < poor.behind_high


def test_a_clear_winner_is_found_over_folds_and_seeds(model, metric):
    skills = {"poor": 1.3, "good": 2.3}
    held_out = {name: [model(LABELS, skill) for _ in range(3)] for name, skill in skills.items()}
    good, poor = rank_variants(metric, held_out, np.arange(600) % 5, 0.95)
    assert good.name == "good" and not poor.tied_with_best and good.spread > 0
    assert good.score == pytest.approx(np.mean([metric.score(a) for a in held_out["good"]]))


def test_more_variants_folds_and_groups_each_ask_for_more_evidence(erring):
    pair = {"a": [erring(LABELS, range(10))], "b": [erring(LABELS, range(10, 35))]}
    assert not rank(pair)[1].tied_with_best
    assert rank(pair | {"c": pair["b"], "d": pair["b"]})[1].tied_with_best
    assert rank(pair, folds=np.arange(600) % 5)[1].tied_with_best
    assert rank(pair, groups=np.arange(600, dtype=np.uint64) // 5)[1].tied_with_best


def test_one_lucky_seed_or_fold_wins_nothing(erring):
    steady = erring(LABELS, range(120))
    lucky = {"a": [erring(LABELS), steady, steady], "b": [steady] * 3}
    assert rank(lucky)[1].tied_with_best
    assert rank({"a": [erring(LABELS)], "b": [steady]}, np.arange(600) // 120)[1].tied_with_best


def test_one_variant_and_none(model):
    assert rank({"only": [model(LABELS, 2)]})[0].tied_with_best
    assert rank({}) == []


@pytest.mark.slow
def test_equal_variants_rarely_have_a_clear_winner(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    from ranking_simulation import DESIGNS, clear_wins

    for name, design in DESIGNS.items():
        if not name.startswith("Equal settings, unequal fits"):
            assert clear_wins(design, "accuracy", 2, False, 300) <= 0.08, name
            assert clear_wins(design, "accuracy", 5, False, 60) <= 0.05, name
