"""The segments in which a model is clearly weaker than on the other rows.

A class that is hard everywhere would make every segment that is rich in it look weak. So the test
is against the other rows, resampled to the segment's own mix of classes. A numeric target
counts as one class.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bakeoff.report.segments import Segment, segments_of
from bakeoff.serving.cells import Array
from bakeoff.serving.schema import Rows, Schema
from bakeoff.serving.typical import shuffles
from bakeoff.statistics.bounds import Sample, lower_bound, sample_of, unit_numbers, upper_bound
from bakeoff.statistics.intervals import interval
from bakeoff.statistics.metric import AnyPredictions, Metric
from bakeoff.tasks.classification.metrics import ACCURACY

# For a report, over all its segments. It is half of 5%, since a small segment's bounds are rough.
FALSE_ALARMS = 0.025
LEAST_ROWS = 20
MOST_TESTED, MOST_SHOWN = 30, 5
MOST_OTHER_ROWS = 50_000
DEFINED_FOR_ONE_CLASS = ("log_loss", "cost", "rmse", "mae")  # Otherwise accuracy is compared.
SAME_ROWS = 0.8  # The overlap from which a second segment tells nothing new.


@dataclass(frozen=True)
class Weakness:
    segment: Segment
    metric: Metric
    score: float
    low: float
    high: float
    others: float
    others_matched: float  # With the segment's mix of classes.


@dataclass(frozen=True)
class WeakSegments:
    examined: int
    found: list[Weakness]  # The clearest first.


def find_weak_segments(
    schema: Schema,
    rows: Rows,
    predictions: AnyPredictions,
    metric: Metric,
    units: Array | None,
    confidence: float = 0.95,
) -> WeakSegments:
    """`confidence` is that of the intervals shown, not of the test."""
    units = unit_numbers(units, len(rows))
    examined, suspects = _screen(schema, rows, predictions, metric)
    found: list[Weakness] = []
    for segment in suspects:
        if any(_overlap(segment, each.segment) >= SAME_ROWS for each in found):
            continue
        error = FALSE_ALARMS / examined
        if weakness := _test(segment, predictions, metric, units, error, confidence):
            found.append(weakness)
        if len(found) == MOST_SHOWN:
            break
    return WeakSegments(examined, found)


def _screen(
    schema: Schema, rows: Rows, predictions: AnyPredictions, metric: Metric
) -> tuple[int, list[Segment]]:
    """The number of segments, and those whose rows fall furthest short of their classes' means."""
    terms, labels = metric.terms(predictions), predictions.strata
    means = np.bincount(labels, terms.values) / np.maximum(np.bincount(labels), 1)
    pulls = terms.weights * (terms.values - means[labels])

    def standing(segment: Segment) -> float:
        size = len(segment.members)
        return float(pulls[segment.members].sum()) / math.sqrt(size * (len(rows) - size))

    def large(column: str) -> Iterator[Segment]:
        for segment in segments_of(schema, rows, column):
            if LEAST_ROWS <= len(segment.members) <= len(rows) - LEAST_ROWS:
                yield segment

    examined, suspects = 0, list[tuple[float, Segment]]()
    for segment in chain.from_iterable(map(large, schema.columns)):
        examined += 1
        suspects = sorted([*suspects, (standing(segment), segment)], key=lambda pair: pair[0])
        del suspects[MOST_TESTED:]
    return examined, [segment for _, segment in suspects]


def _test(
    segment: Segment,
    predictions: AnyPredictions,
    metric: Metric,
    units: Array,
    error: float,
    confidence: float,
) -> Weakness | None:
    labels = predictions.strata
    others = np.delete(np.arange(len(labels)), segment.members)
    # A class that occurs nowhere else has nothing to be compared with.
    compared = segment.members[np.isin(labels[segment.members], labels[others])]
    if len(compared) < LEAST_ROWS:
        return None
    if np.ptp(labels[compared]) == 0 and metric.name not in DEFINED_FOR_ONE_CLASS:
        metric = ACCURACY
    matched = _with_mix_of(labels[compared], others, labels)

    def sample(part: Array) -> Sample:
        terms = metric.terms(predictions.take(part))
        return sample_of(terms, labels[part], unit_numbers(units[part], len(part)))

    inside, outside = sample(compared), sample(matched)
    # Two bounds make one for their difference in this way (Zou and Donner's MOVER).
    margins = upper_bound(inside, error) - inside.mean, outside.mean - lower_bound(outside, error)
    if outside.mean - inside.mean <= math.hypot(*margins):
        return None
    own = predictions.take(segment.members)
    score, rest = metric.score(own), metric.score(predictions.take(others))
    if metric.merit(score) >= metric.merit(rest):
        return None
    ends = interval(metric, own, units[segment.members], confidence)
    return Weakness(segment, metric, score, *ends, rest, metric.as_score(outside.mean))


def _with_mix_of(wanted: Array, rows: Array, labels: Array) -> Array:
    """The rows, cut or repeated to the class shares of `wanted`. A repeat stays in its unit."""
    rows = rows[shuffles(1, len(rows), "mix")[0]]
    times = max(1, min(len(rows), MOST_OTHER_ROWS) // len(wanted))
    classes, counts = np.unique(wanted, return_counts=True)
    sizes = zip(classes, counts * times, strict=True)
    return np.concatenate([np.resize(rows[labels[rows] == label], size) for label, size in sizes])


def _overlap(one: Segment, other: Segment) -> float:
    shared = len(np.intersect1d(one.members, other.members))
    return shared / (len(one.members) + len(other.members) - shared)
