from dataclasses import replace

import numpy as np
import pytest

from bakeoff.serving.class_output import apply_temperature
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.classification.calibration import suspect_labels


def test_flipped_labels_are_found_worst_first(rng, model):
    clean = model(np.arange(6000) % 10, 4.2, classes=10)
    flipped = rng.random(6000) < 0.05
    labels = (clean.labels + flipped * rng.integers(1, 10, 6000)) % 10
    noisy = replace(clean, labels=labels, probabilities=0.944 * clean.probabilities + 0.0056)
    found = suspect_labels(noisy)
    assert flipped[found].mean() >= 0.9 and flipped[found].sum() >= 0.9 * flipped.sum()
    odds = noisy.probability_of(labels) / noisy.probabilities.max(axis=1)
    assert (np.diff(odds[found]) >= -1e-12).all()


@pytest.mark.parametrize("temperature", [1, 0.3])
@pytest.mark.parametrize(("classes", "skill"), [(2, 0.95), (10, 2.3)])
def test_a_hard_table_with_honest_labels_has_few(model, classes, skill, temperature):
    hard = model(np.arange(3000) % classes, skill, classes)
    hard = replace(hard, probabilities=apply_temperature(hard.probabilities, temperature))
    assert hard.correct.mean() == pytest.approx(0.75, abs=0.04)
    assert len(suspect_labels(hard)) < 0.025 * 3000


def test_a_rare_label_is_not_suspect_for_being_rare(rng, model):
    labels = (rng.random(20_000) < 0.014).astype(int)
    odds = model(labels, 0.9, classes=2).probabilities * [0.986, 0.014]
    truth = Predictions(labels, odds.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True))
    assert len(suspect_labels(truth)) < 0.03 * labels.sum()


def test_no_mistakes_no_suspects(erring):
    assert len(suspect_labels(erring(np.arange(3)))) == 0
