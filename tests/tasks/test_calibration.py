from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from bakeoff.serving.class_output import ClassOutput, apply_temperature
from bakeoff.tasks.classification.calibration import calibration_error, fit_calibration, reliability


def fit_temperature(probabilities, labels):
    return fit_calibration(
        ClassOutput(list("abc")), probabilities, labels, np.ones(3) / 3
    ).temperature


@pytest.mark.parametrize("temperature", [0.4, 1, 2.5])
def test_a_known_temperature_is_recovered(model, temperature):
    honest = model(np.arange(9000) % 3, 1.6)
    distorted = apply_temperature(honest.probabilities, 1 / temperature)
    fitted = fit_temperature(distorted, honest.labels)
    assert fitted == pytest.approx(temperature, rel=0.05)
    mended = replace(honest, probabilities=apply_temperature(distorted, fitted))
    assert calibration_error(mended) < 0.015 and (mended.predicted == distorted.argmax(1)).all()


def test_the_formula_is_a_softmax_of_scaled_logarithms():
    probabilities = np.array([[0, 0.2, 0.8], [1, 0, 0]], np.float32)
    expected = softmax(np.log(np.maximum(probabilities, 1e-30)) / 0.25, axis=1)
    assert apply_temperature(probabilities, 0.25) == pytest.approx(expected)


def test_few_perfect_rows_do_not_ask_for_certainty(erring):
    def fitted(rows, wrong=(), sure=0.9):
        predictions = erring(np.arange(rows) % 3, wrong, sure=sure)
        return fit_temperature(predictions.probabilities, predictions.labels)

    assert fitted(0) == 1 and 0.8 < fitted(15) < 1.1
    assert 0.25 <= fitted(3000, sure=0.5) < 0.26
    assert fitted(300, range(300)) == 4


def test_reliability_follows_the_predicted_class(erring):
    predictions = erring(np.arange(100) % 2, range(30), classes=2, sure=0.25)
    assert reliability(predictions) == [pytest.approx((0.25, 0.7, 100))]
    assert calibration_error(predictions) == pytest.approx(0.45)
