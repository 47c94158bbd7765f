from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from bakeoff.config import layout
from bakeoff.report.segments import segments_of
from bakeoff.serving.schema import Rows
from tests.report import results
from tests.report.test_browser import check_page
from tests.texts import texts

simulated_table = results.simulated_dataset


def with_text(rows, *arguments):
    dataset = simulated_table(rows, *arguments)
    cells = sorted(f"secret {results.SCRIPT} {text}" for text in texts(rows // 30, (3, 200)))
    own, codes = dataset.rows, 1 + np.arange(rows) % len(cells)
    schema = replace(dataset.schema, columns={"message": "text"} | dataset.schema.columns)
    content = Rows(own.numbers, np.c_[own.codes, codes], [*own.levels, ["", *cells]])
    return replace(dataset, schema=schema, rows=content)


@pytest.mark.slow
def test_texts_are_shown_cut_and_escaped_but_never_shared(browser, monkeypatch):
    monkeypatch.setattr(results, "simulated_dataset", with_text)
    results.compared({"a": 0.9})
    lines = check_page(browser, layout.REPORT).splitlines()
    shown = [line for line in lines if f"secret {results.SCRIPT}" in line]
    assert len(shown) >= 19
    assert max(map(len, shown)) == 300
    assert "<h3><bdi>message" not in layout.REPORT.read_text()
    assert "secret" not in layout.SHAREABLE_REPORT.read_text()


def test_texts_are_segmented_by_length():
    dataset = with_text(900, ["a", "b"], ["length", "width"], None, "a.csv")
    segments = list(segments_of(dataset.schema, dataset.rows, "message"))
    levels, codes = dataset.rows.levels[1], dataset.rows.codes[:, 1]
    lengths = [[len(levels[code]) for code in codes[each.members]] for each in segments]
    assert len(lengths) == 5
    assert all(max(shorter) < min(longer) for shorter, longer in pairwise(lengths))
    assert segments[0].text.endswith(" characters")
    assert segments[0].masked_text == "lowest 20% by length"
