import json

import numpy as np
import pytest

from bakeoff.serving.drift import DriftCheck, drift_reference

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SIZES = [4, 5000]


def table(rng, rows):
    gappy = np.where(rng.random(rows) < 0.3, np.nan, rng.lognormal(size=rows))
    columns = [rng.normal(size=rows), rng.integers(3, size=rows) / 10, np.full(rows, 0.1), gappy]
    codes = [rng.choice(3, rows, p=[0.6, 0.3, 0.1]), rng.integers(5000, size=rows)]
    return np.column_stack([*columns, np.full(rows, np.nan)]), np.column_stack(codes)


def moved(training, *batches, sizes=SIZES):
    check = DriftCheck(json.loads(json.dumps(drift_reference(*training, sizes), allow_nan=False)))
    for batch in batches:
        check.add(*batch)
    return {found.column: found.description for found in check.moved()}


@pytest.mark.parametrize("training_rows", [3, 40, 5000])
def test_quiet_on_fresh_samples(rng, training_rows):
    for rows in [0, 1, 2, 10, 100, 1000] * 5:
        assert moved(table(rng, training_rows), table(rng, rows)) == {}


def test_quiet_on_a_million_rows_with_a_slight_shift(rng):
    numbers, codes = table(rng, 1_000_000)
    numbers[:, 0] += 0.1
    assert moved(table(rng, 20_000), (numbers.astype(np.float32), codes)) == {}


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [(0, 1, "above"), (1, -0.05, "below"), (2, -1, "100% of values are below 0.1, against 0%")],
)
def test_a_shifted_column_is_named(rng, column, change, words):
    numbers, codes = table(rng, 600)
    numbers[:, column] += change
    found = moved(table(rng, 2000), *zip(np.split(numbers, 60), np.split(codes, 60), strict=True))
    assert list(found) == [column] and words in found[column]


def test_missing_values_and_categories_are_named(rng):
    training, (numbers, codes) = table(rng, 2000), table(rng, 500)
    numbers[:300, 0], codes[:300, 0] = np.nan, 3
    assert moved(training, (numbers, codes)) == {
        0: "60% of values are missing, against 0% in training",
        5: "60% of values are rare or new, against 0% in training",
    }
    codes[:300, 0] = 2
    assert "mix of categories" in moved(training, (numbers, codes))[5]


def test_pixels_alone_and_categories_alone(rng):
    pixels, nothing = rng.integers(100, size=(300, 2), dtype=np.uint8), np.zeros((300, 0), int)
    assert list(moved((pixels, nothing), (pixels + 100, nothing), sizes=[])) == [0, 1]
    assert list(moved((nothing, pixels % 2), (nothing, pixels * 0), sizes=[2, 2])) == [0, 1]


def test_the_reference_is_small_and_ignores_row_order(rng):
    numbers, codes = table(rng, 5000)
    text = json.dumps(drift_reference(numbers, codes, SIZES))
    assert text == json.dumps(drift_reference(numbers[::-1], codes[::-1], SIZES))
    assert len(text) < 1500
