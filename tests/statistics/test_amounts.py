import pytest

from bakeoff.statistics.amounts import amount_text
from bakeoff.tasks.table import METRICS


@pytest.mark.parametrize(
    ("value", "like", "text"),
    [
        (27326.4, None, "27,326"),
        (3.41234, None, "3.412"),
        (0.00042, None, "0.0004200"),
        (1.2e9, None, "1.200e9"),
        (4.2e-7, None, "4.200e-7"),
        (9.99996, None, "10.00"),
        (0, None, "0"),
        (float("inf"), 3.4, "inf"),
        (312.7, 27326.4, "313"),
        (-0.0001, 3.41, "0.000"),
        (-1.2e7, 1.2e9, "-0.012e9"),
        (2.5, 0, "2.500"),
        (1e30, 3.41, "1.000e30"),
    ],
)
def test_an_amount_has_the_digits_of_its_score(value, like, text):
    assert amount_text(value, like) == text


def test_only_a_metric_with_a_unit_is_written_by_its_size():
    assert [METRICS[name].text(1234.5678) for name in ("mae", "cost")] == ["1,235", "1234.5678"]
    assert [METRICS[name].gain_text(27326) for name in ("mae", "cost")] == ["+27,326", "+2.73e+04"]
