import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.data.normalize import fit_encoder
from bakeoff.serving.fingerprints import fingerprints
from tests.workloads import dataset_of

NUMBERS = st.floats(-(2.0**100), 2.0**100, width=32) | st.just(np.nan)
ROWS = st.lists(
    st.tuples(NUMBERS, st.sampled_from([0.0, 0.0, 1.0]), st.sampled_from([*"abcd", "NA", None])),
    min_size=4,
    max_size=30,
)
FORMS = ("unit", "standard", "robust")


def made(rows):
    frame = pd.DataFrame(rows, columns=["x", "y", "kind"]).astype({"kind": object})
    return dataset_of(frame, np.arange(len(rows)) % 2)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS, ROWS)
def test_rows_outside_training_change_nothing_and_encode_within_bounds(train, others):
    rows = np.arange(len(train))
    dataset = made(train + others)
    encoder = fit_encoder(dataset, rows)
    assert encoder == fit_encoder(made(train), rows[::-1])
    for form in FORMS:
        assert np.abs(encoder.encode(dataset.schema, dataset.rows, form)).max() <= 20


@settings(derandomize=True, deadline=None, max_examples=40)
@given(ROWS)
def test_a_row_encodes_and_fingerprints_alike_alone_and_in_company(rows):
    whole, alone = made(rows), made(rows[-1:])
    encoder = fit_encoder(whole, np.arange(len(rows)))
    for form in (*FORMS, "trees", "none"):
        together, apart = (encoder.encode(whole.schema, d.rows, form) for d in (whole, alone))
        np.testing.assert_array_equal(together[-1:], apart)
    prints = [fingerprints(whole.schema, dataset.rows)[-1] for dataset in (whole, alone)]
    assert prints[0] == prints[1]


def test_missing_values_get_the_training_median_and_a_flag():
    dataset = made([(1, 0, "a"), (3, 0, "a"), (np.nan, 0, "a"), (500, 9, "b")])
    encoder = fit_encoder(dataset, np.arange(3))
    encoded = encoder.encode(dataset.schema, dataset.rows, "standard")
    assert encoded.tolist() == [[-1, 0, 0, 1], [1, 0, 0, 1], [0, 0, 1, 1], [20, 0, 0, 0]]


def test_a_pixel_that_was_always_black_stays_bounded():
    pixels = np.zeros((4, 3, 3, 1), np.uint8)
    pixels[:, 1, 1] = 200
    encoder = fit_encoder(dataset_of(pixels, [0, 1, 0, 1]), np.arange(4))
    assert encoder.image.black_background
    assert (255 - encoder.image.mean[0]) / np.sqrt(encoder.image.variance[0]) < 5
