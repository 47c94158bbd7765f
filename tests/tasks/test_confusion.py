import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chi2

from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.classification.scores import (
    class_statistics,
    confusion_counts,
    overall_statistics,
)

CARET = json.loads(Path(__file__).with_name("confusion-statistics.json").read_text())


def plain(statistics):
    return {name.replace("_", "").replace(" ", "").lower(): v for name, v in statistics.items()}


@pytest.mark.parametrize("case", [name for name in CARET if name != "about"])
def test_statistics_equal_carets(case):
    counts = np.array(CARET[case]["counts"])
    assert plain(overall_statistics(counts)) == pytest.approx(plain(CARET[case]["overall"]))
    ours, theirs = plain(class_statistics(counts)), plain(CARET[case]["by_class"])
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        expected = np.atleast_1d(expected).tolist()
        assert ours[name][: len(expected)] == pytest.approx(expected), name


def test_mcnemar_has_a_continuity_correction_for_two_classes():
    found = overall_statistics(np.array([[20, 9], [2, 30]]))["mcnemar_p_value"]
    assert found == pytest.approx(chi2.sf(36 / 11, 1))


def test_counts_have_true_classes_as_rows_and_survive_narrow_integers():
    labels, predicted = np.array([199, 199], np.uint8), np.array([3, 199], np.uint8)
    counts = confusion_counts(Predictions(labels, predicted, np.zeros((2, 200))))
    assert counts[199, 3] == counts[199, 199] == 1 and counts.sum() == 2
