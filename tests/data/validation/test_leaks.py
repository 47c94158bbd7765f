import numpy as np
import pandas as pd
import pytest

from tests.data.samples import inspected, write
from tests.projects import flowers


def noise(rows=200):
    values = np.random.default_rng(0).normal(size=rows)
    return pd.DataFrame({"noise": values, "kind": np.repeat(["a", "b"], rows // 2)})


@pytest.mark.parametrize("shuffled", [False, True])
def test_counters_and_recodings_are_left_out_unless_kept(shuffled):
    table = noise().assign(id=range(1000, 1200), code=lambda t: t.kind.map({"a": 7, "b": 3}))
    write(table.sample(frac=1, random_state=0) if shuffled else table, index=True)
    found = inspected()
    assert list(found.dataset.schema.columns) == ["noise"]
    assert found.dataset.rows.numbers.shape == (200, 1)
    assert "counter" in found.left_out["Unnamed: 0"] and "label" in found.left_out["code"]
    assert list(inspected(keep=["id"]).dataset.schema.columns) == ["noise", "id"]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.arange(200) * 10, "counter"),
        (np.arange(200) + 2_000_000_000, "counter"),
        (np.arange(200) % 100, "counter"),
        (np.cumsum(np.random.default_rng(0).integers(1, 99, 200)), "counter"),
        ([f"T-{row}" for row in range(200)], "an id"),
        ([f"Lee, Mr. {chr(65 + row % 9)}. {chr(65 + row % 10)}." for row in range(200)], "names"),
        ([f"{row}.5 kg" for row in range(200)], "bare numbers"),
        ([None, *["yes"] * 99, *["no"] * 100], "copy of the label"),
    ],
)
def test_kinds_of_leak(values, reason):
    write(noise().assign(x=values))
    assert reason in inspected(id=False).left_out["x"]


@pytest.mark.parametrize("seed", range(5))
def test_honest_columns_are_kept(seed):
    random, rows = np.random.default_rng(seed), [24, 60, 200, 1000, 5000][seed]
    honest = {f"below {top}": random.integers(top, size=rows) for top in (2, 90, rows, 10**6)}
    write(noise(rows).assign(**honest, hour=np.arange(rows + 24)[:rows] % 12, paid=1, same="x"))
    assert inspected().left_out == {}


def test_an_honest_separator_is_kept_and_pointed_out():
    write(noise().assign(petal=np.repeat([0.1, 0.2, 0.4, 0.6, 1.0, 1.3, 1.5, 1.8], 25)))
    found = inspected()
    assert "petal" in found.dataset.schema.columns
    assert "separates the classes perfectly: 'petal'." in found.notes[0]


def coarse(rows, columns, values):
    cells = np.random.default_rng(0).integers(values, size=(rows, columns + 1))
    return pd.DataFrame(cells).add_prefix("x").rename(columns={"x0": "kind"})


@pytest.mark.parametrize(
    ("table", "natural"),
    [
        (coarse(1650, 4, 2), True),
        (coarse(1000, 4, 5), True),
        (pd.concat([coarse(900, 12, 16), coarse(100, 12, 16)]), False),
        (pd.concat([flowers(100), flowers(100)[:10]]), False),
        (pd.concat([flowers(300)] * 2), False),
        (pd.concat([flowers(300), flowers(300)[:200]]), False),
        (pd.concat([noise()] * 3), False),
    ],
)
def test_repeats_are_natural_only_where_chance_explains_them(table, natural):
    write(table)
    found = inspected()
    assert found.dataset.schema.low_cardinality == natural
    assert (len(set(found.dataset.identities)) == len(table)) == natural
    assert any("Repeats" in note for note in found.notes) == natural
