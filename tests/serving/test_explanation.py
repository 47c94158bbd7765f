import numpy as np
import pandas as pd
import pytest

from bakeoff.data.normalize import fit_encoder
from bakeoff.serving.explanation import Explainer, cell_texts
from bakeoff.serving.typical import typical_rows
from tests.workloads import dataset_of


def prepared(frame):
    every = np.arange(len(frame))
    dataset = dataset_of(frame, every % 2)
    schema, rows = dataset.schema, dataset.rows
    return schema, rows, fit_encoder(dataset, every).with_drift_reference(schema, rows, every)


def normal(rng, columns, rows=400):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")


def explained(frame, rule, values):
    """The reasons for a row that starts with `values`, and the size of each call of the model."""
    frame.iloc[0, : len(values)] = values
    schema, rows, encoder = prepared(frame)
    calls = []

    def score(batch):
        calls.append(len(batch))
        return rule(batch.numbers.T).astype(float)[:, None]

    found = Explainer(schema, encoder, score, 1.0).columns(rows.take(slice(1)), [0], 4)
    return {found[f"reason_{n}"][0]: found[f"reason_{n}_effect"][0] for n in (1, 2, 3)}, calls


@pytest.mark.parametrize(
    ("rule", "values", "expected"),
    [
        # Neither column has any effect alone.
        (lambda x: (x[0] > 0) != (x[1] > 0), [1, -1], {"x0": 0.25, "x1": 0.25, "": 0}),
        # Saturated: either column would do, so that changing one changes nothing.
        (lambda x: (x[0] > 0) | (x[1] > 0), [3, 3], {"x0": 0.125, "x1": 0.125, "": 0}),
        (lambda x: (x[0] > 0) / 2 + (x[2] < 0) / 4, [1, 1, 1], {"x0": 0.25, "x2": -0.125, "": 0}),
    ],
)
def test_effects_are_near_the_exact_shapley_values(rng, rule, values, expected):
    reasons, calls = explained(normal(rng, 8), rule, values)
    assert reasons == pytest.approx(expected, abs=0.07)
    assert sum(calls) <= 1200


def test_a_wide_table_is_narrowed_at_a_bounded_cost_though_neighbours_cancel(rng):
    values = np.zeros(2000)
    values[[700, 701, 1999]] = 2, 2, -1
    reasons, calls = explained(normal(rng, 2000), lambda x: x[700] - x[701] + x[1999], values)
    assert reasons == pytest.approx({"x700": 2, "x701": -2, "x1999": -1}, abs=0.25)
    assert sum(calls) <= 1100 + 3 * 272
    assert max(calls) * 2000 <= 1 << 20


def test_typical_rows_keep_the_shares_of_levels_and_missing_values_and_no_outlier(rng):
    frame = pd.DataFrame(
        {
            "size": np.r_[1e9, np.full(250, np.nan), rng.random(749)],
            "flag": np.repeat([0, 1], [950, 50]),
            "soil": ["clay"] * 600 + [None] * 200 + [f"plot {n}" for n in range(200)],
            "empty": np.nan,
        }
    )
    schema, _, encoder = prepared(frame)
    typical = typical_rows(schema, encoder, 100)
    size, flag, empty = typical.numbers.T
    assert (np.isnan(size).sum(), flag.sum(), np.isnan(empty).sum()) == (25, 5, 100)
    assert np.nanmax(size) < 1
    soils = cell_texts(schema, typical, "soil")
    assert (soils.count("clay"), soils.count("")) == (60, 20)
