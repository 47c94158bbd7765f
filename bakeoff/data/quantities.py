"""Whether a target that is written in numbers measures something, or names classes."""

import re
from collections import Counter
from collections.abc import Mapping
from enum import Enum, auto

import numpy as np
import pandas as pd

from bakeoff.data.limits import LIMITS
from bakeoff.data.reading.type_inference import are_codes, mostly_fit
from bakeoff.serving.cells import MISSING, Array, as_text
from bakeoff.serving.numerals import are_numbers

FEW, MANY = 10, 20  # Distinct values.
ROWS_TO_SPLIT, AMPLE_ROWS = 3, 10  # Of one value.
OLDEST = 120
CLASS_WORDS = {"class", "label", "labels", "category", "code", "id", "type"}
QUANTITY_WORDS = {"age", "count", "price", "amount", "cost"}


class Kind(Enum):
    CLASSES = auto()
    DOUBTFUL = auto()  # Taken for classes, though it may be a quantity, as ratings are.
    WHOLE_QUANTITY = auto()  # Taken for a quantity, though its numbers may name classes.
    QUANTITY = auto()

    @property
    def is_quantity(self) -> bool:
        return self in (Kind.WHOLE_QUANTITY, Kind.QUANTITY)


def kind_of_target(name: str, labels: Mapping[str, int]) -> Kind:
    """From the number of rows with each label, as written. docs/tutorial.md states the rule."""
    rows = _numerals(labels)
    if len(rows) <= 2:
        return Kind.CLASSES
    counts = np.array(list(rows.values()))
    can_be_classes = counts.min() >= ROWS_TO_SPLIT and len(rows) <= LIMITS["classes"][0]
    if len(rows) <= (MANY if can_be_classes else FEW):
        return Kind.DOUBTFUL
    if not all(re.fullmatch("-?[0-9]{1,15}", text) for text in rows):
        return Kind.QUANTITY
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)}
    if words & CLASS_WORDS and can_be_classes:
        return Kind.DOUBTFUL
    if words & QUANTITY_WORDS or len(rows) > LIMITS["classes"][0]:
        return Kind.WHOLE_QUANTITY
    numbers = np.array(list(map(int, rows)))
    are_ages = numbers.min() > 1 and numbers.max() <= OLDEST and np.ptp(numbers) == len(rows) - 1
    is_filled = can_be_classes or np.quantile(counts, 0.1) >= AMPLE_ROWS
    if is_filled and not (are_ages or _thins_out(counts[numbers.argsort()])):
        return Kind.DOUBTFUL
    return Kind.WHOLE_QUANTITY


def _numerals(labels: Mapping[str, int]) -> Counter[str]:
    """Without missing values and stray words. Empty, if the labels are words or codes."""
    rows = Counter[str]()
    for text, count in labels.items():
        if text.lower() not in MISSING:
            rows[as_text(text)] += count
    texts, counts = pd.Series(list(rows), dtype="str"), np.array(list(rows.values()))
    numeric = are_numbers(texts)
    if not mostly_fit(counts, numeric) or are_codes(texts[numeric], counts.sum(), is_text=False):
        return Counter()
    return Counter({text: rows[text] for text in texts[numeric]})


def _thins_out(counts: Array) -> bool:
    """A quantity's least or greatest values are rare. A class's number says nothing of its size."""
    tenth = max(2, len(counts) // 10)
    return bool(min(np.median(counts[:tenth]), np.median(counts[-tenth:])) < np.median(counts) / 4)
