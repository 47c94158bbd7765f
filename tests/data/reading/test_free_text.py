import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.data.reading.free_text import is_free_text
from bakeoff.data.reading.source import find_source
from bakeoff.project.creation.drafts import draft_contract
from bakeoff.project.creation.survey import surveyed
from tests.data.samples import column_of, inspected, params_for, read_for, validated, write
from tests.texts import HAN, LATIN, THAI, messages, texts

ROWS = 600
PAIRS = [text.title().split() for text in texts(ROWS, (2, 2))]


def drawn(values, count=ROWS):
    return np.random.default_rng(0).choice(values, count)


TEXTS = {
    "sentences": texts(ROWS),
    "a few": texts(12),
    "short": texts(ROWS, (2, 3)),
    "short, with a capital": [text.capitalize() for text in texts(ROWS, (2, 3))],
    "Chinese": texts(ROWS, (2, 9), HAN),
    "Thai": texts(ROWS, (3, 9), THAI),
    "repeated": drawn(texts(150), 5000),
    "mostly stock answers": ["ok", "No comment"] * ROWS + texts(200),
    "mostly empty": [None] * 5000 + texts(40),
    "titles": [f"{text.title()} {at % 64}GB" for at, text in enumerate(texts(ROWS, (2, 5)))],
    "with links": [f"{text} https://example.org/a.html" for text in texts(ROWS)],
    "ending in a link": [f"and/or {text} example.org" for text in texts(ROWS)],
}
OTHERS = {
    "UUIDs": [str(uuid.UUID(int=7**40 + at)) for at in range(ROWS)],
    "URLs": [f"https://example.org/{a}/{b}?q={a}" for a, b in PAIRS],
    "e-mail": [f"{a}.{b}@example.org" for a, b in PAIRS],
    "named e-mail": [f"{a} {b} <{b}@example.org>" for a, b in PAIRS],
    "paths": [f"C:\\My Files\\{a} {b}\\notes on it" for a, b in PAIRS],
    "files": [f"my photos/{a} and {b}.jpg" for a, b in PAIRS],
    "names": [f"{a} {b}" for a, b in PAIRS],
    "passengers": [f"{a}, Mrs. {b} {a} ({b})" for a, b in PAIRS],
    "Chinese names": [text[:3] for text in texts(ROWS, (2, 2), HAN)],
    "Thai names": [f"{THAI[at]}{THAI[-at]} {THAI[at + 1]}" for at in range(ROWS)],
    "codes": [f"{a[:2]} {b[:3]} {at}".upper() for at, (a, b) in enumerate(PAIRS)],
    "orders": [f"purchase order no. {at}" for at in range(ROWS)],
    "long categories": drawn(texts(30, (5, 12))),
    "many categories": drawn(texts(300, (2, 5)), 9000),
    "single words": LATIN[:ROWS],
}


@pytest.mark.parametrize("case", [*TEXTS, *OTHERS])
def test_text_is_told_from_ids_names_and_categories(case):
    assert is_free_text(pd.Series((TEXTS | OTHERS)[case], name="x")) == (case in TEXTS)


def test_the_header_settles_a_close_case():
    assert is_free_text(pd.Series(OTHERS["names"], name="product_name"))
    assert not is_free_text(pd.Series(TEXTS["short"], name="full_name"))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_texts_stay_as_written(name):
    cells = [*texts(60), "Thank you", "THANK YOU", "on 1 May, at 2"]
    dataset, values = column_of(cells, name)
    assert values == cells
    assert "x: {type: text}" in draft_contract(dataset)


def test_the_contract_decides():
    assert column_of(LATIN[:60], contract="type: text")[0].schema.columns["x"] == "text"
    assert column_of(texts(60), contract="type: category")[0].schema.columns["x"] == "category"


@pytest.mark.parametrize("classes", [2, 90])
def test_a_file_of_labels_and_messages_needs_no_header_or_quoting(classes):
    forms = ['"{}, he said', "{}, {}, and so on", 'a 5" {}', '"{}" is it; no, {}']
    cells = [forms[at % 4].format(text, text) for at, text in enumerate(texts(300))]
    path = write("".join(f"{LATIN[at % classes]}\t{c}\n" for at, c in enumerate(cells)), "sms.txt")
    assert surveyed(params_for(target=None).data, find_source(str(path)))[0].target == 0
    dataset = inspected("sms.txt", target=0).dataset
    assert dataset.schema.columns == {"1": "text"}
    assert dataset.rows.levels == [["", *sorted(cells)]]


def test_a_later_file_of_bare_messages_is_not_cut_at_its_commas():
    schema = inspected(write(messages(60), "a.tsv", sep="\t").name).dataset.schema
    cells = ["well, yes, no", "no, never", "so, so", "fine"]
    assert read_for(schema, "\n".join(["x", *cells])) == cells


def test_text_is_no_id_or_group_but_may_leak():
    table = messages(400).assign(user=drawn(texts(150, vocabulary=HAN), 400))
    table["reply"] = table.x.where(table.kind == "complaint")
    write(table.assign(ignored=texts(400, vocabulary=HAN)))
    found = inspected(ignore=["ignored"])
    assert (found.dataset.schema.columns, found.chosen) == ({"x": "text", "user": "text"}, {})
    assert "empty just where" in found.left_out["reply"]


def test_expectations_and_derived_columns_read_text():
    write(messages(60).assign(subject=["None", *texts(59, seed=1)]))
    Path("custom").mkdir()
    Path("custom/own.py").write_text(
        "def more(t):\n    return t.assign(both=t.subject + ' ' + t.x, size=t.x.str.len())\n"
    )
    Path("contract.yaml").write_text(
        "expectations: [{type: expect_column_values_to_not_be_null, column: subject}]"
    )
    columns = validated(features="own.more").schema.columns
    assert columns == {"x": "text", "subject": "text", "both": "text", "size": "number"}
