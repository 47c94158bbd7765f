from collections import Counter

import numpy as np
import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.sections import SplitParams
from bakeoff.data.quantities import Kind, kind_of_target
from bakeoff.data.split import make_split
from tests.projects import flowers
from tests.workloads import dataset_of

RANDOM = np.random.default_rng(0)
PRICES = (RANDOM.lognormal(7, 0.5, 500).round() * 100).astype(int).tolist()
FALLING = 3 + 3000 // np.arange(1, 101)

TARGETS = {
    Kind.CLASSES: {
        "words": ["a", "b", "c"] * 9,
        "nothing": [""] * 9,
        "0 and 1": [0, 1, "1.0", "n/a"] * 9,
        "padded codes": [f"{code:04}" for code in RANDOM.integers(3000, size=500)],
        "more words than strays": [*range(30), *"abcdefgh"] * 5,
    },
    Kind.DOUBTFUL: {
        "digits": RANDOM.integers(10, size=500),
        "wine quality": np.repeat(range(3, 10), [20, 163, 1457, 2198, 880, 175, 1]),
        "half stars": RANDOM.integers(1, 11, 500) / 2,
        "20 uneven classes": np.repeat(range(20), FALLING[:20]),
        "100 classes": RANDOM.integers(100, size=3000),
        "1,000 classes": np.repeat(range(1, 1001), 4),
        "one rare class": [*np.repeat(range(100), 30), 100],
        "100 uneven classes": np.repeat(RANDOM.permutation(100), FALLING),
        "scattered codes": np.repeat(RANDOM.choice(9000, 40, replace=False), 25),
    },
    Kind.WHOLE_QUANTITY: {
        "prices": PRICES,
        "prices with strays": [*PRICES, "POA", "n/a", "", "POA"],
        "few prices": PRICES[:15],
        "counts": RANDOM.poisson(6, 2000),
        "many counts with a cap": RANDOM.geometric(0.1, 50_000).clip(0, 40) - 1,
        "even ages": RANDOM.integers(18, 65, 2000),
        "ages from birth": RANDOM.triangular(0, 30, 95, 100_000).astype(int),
        "as floats": RANDOM.normal(150, 70, 400).round(),
        "too many for classes": np.repeat(range(2001), 3),
    },
    Kind.QUANTITY: {
        "fractions": RANDOM.random(200).round(2),
        "tenths": RANDOM.integers(50, size=5000) / 10,
        "dollars": [f"${price:,}" for price in PRICES],
        "decimal commas": [
            f"{price + 0.5:,}".translate(str.maketrans(",.", ".,")) for price in PRICES
        ],
    },
}


def kind_of(cells, name="y"):
    return kind_of_target(name, Counter(map(str, cells)))


@pytest.mark.parametrize(("kind", "case"), [(k, case) for k in TARGETS for case in TARGETS[k]])
def test_the_values_tell_a_quantity_from_classes(kind, case):
    assert kind_of(TARGETS[kind][case]) == kind


def test_the_name_settles_what_whole_numbers_leave_open():
    even, falling = np.repeat(range(100), 20), np.repeat(range(100), range(103, 3, -1))
    assert [kind_of(even, name).is_quantity for name in ("page", "PatientAge")] == [False, True]
    assert [kind_of(falling, name).is_quantity for name in ("paid", "class_id")] == [True, False]
    assert kind_of(PRICES, "label").is_quantity


def test_a_split_of_quantities_taken_for_classes_names_the_task():
    with pytest.raises(UserError, match=r"(?s)Too few rows.*`data\.task: regression`"):
        make_split(dataset_of(flowers(500), PRICES), SplitParams())
    with pytest.raises(UserError, match=r"class '3'.*\nAdd rows of these classes"):
        make_split(dataset_of(flowers(61), [0, 1, 2] * 20 + [3]), SplitParams())
