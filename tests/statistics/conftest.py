import numpy as np
import pytest

from bakeoff.statistics.answers import Answers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc"])
def metric(request):
    return request.param


@pytest.fixture
def model(rng):
    """Answers of a model that is calibrated on even classes; skill 1.65 errs on a fifth of 3."""

    def answer(labels, skill, classes=3):
        logits = skill * (rng.normal(size=(len(labels), classes)) + skill * np.eye(classes)[labels])
        odds = np.exp(logits)
        return Answers(labels, logits.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True))

    return answer


@pytest.fixture
def erring():
    """Answers that are wrong on exactly the given rows."""

    def answer(labels, wrong=(), classes=3, sure=0.9):
        predicted, wrong = labels.copy(), np.array(wrong, dtype=int)
        predicted[wrong] = (labels[wrong] + 1) % classes
        probabilities = np.where(np.eye(classes)[predicted], sure, (1 - sure) / (classes - 1))
        return Answers(labels, predicted, probabilities)

    return answer
