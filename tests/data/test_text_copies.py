import numpy as np
import pandas as pd
import pytest

from bakeoff.data.memory import remember
from bakeoff.serving.memory import Memory
from bakeoff.serving.parsing import parse_table
from tests.data.samples import inspected, write
from tests.texts import HAN, LATIN, THAI, messages, texts

DISCLAIMER = texts(1, (60, 60), seed=9)[0]
EDITS = {
    "case and punctuation": lambda text: text.upper().replace(" ", ", ", 2) + "!!",
    "a number": lambda text: f"{text} {len(text)}",
    "two words": lambda text: " ".join(["well", *text.split()[1:8], "so", *text.split()[9:]]),
    "a signature": lambda text: f"{text} -- Best wishes, {text[::-1][:40]}",
    "a retweet": lambda text: f"RT @someone: {text[:-9]}… https://example.org/{len(text)}",
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dataset_of(table, **data):
    write(table)
    return inspected(**data).dataset


def share_joined(table, edit):
    units = dataset_of(pd.concat([table, table.assign(x=table.x.map(edit))])).units.reshape(2, -1)
    assert len(set(units[0])) == len(table)
    return np.mean(units[0] == units[1])


@pytest.mark.parametrize("edit", EDITS)
def test_edited_texts_stay_with_their_originals(edit):
    assert share_joined(messages(300, (18, 40)), EDITS[edit]) >= 0.98


@pytest.mark.parametrize("vocabulary", [HAN, THAI])
def test_also_in_scripts_with_no_spaces(vocabulary):
    table = messages(300).assign(x=texts(300, (18, 40), vocabulary))
    assert share_joined(table, lambda text: text[:9] + vocabulary[5] + text[12:]) >= 0.98


@pytest.mark.slow
def test_a_template_is_one_unit_and_a_disclaimer_ties_nothing():
    table = messages(600).assign(x=lambda own: own.x + " " + DISCLAIMER)
    filled = [f"Dear {name}, {texts(1, (25, 25), seed=5)[0]}" for name in LATIN[:60]]
    table = pd.concat([table, pd.DataFrame({"x": filled, "kind": "praise"})], ignore_index=True)
    units = dataset_of(table).units
    assert (len(set(units[:600])), len(set(units[600:]))) == (600, 1)
    assert np.array_equal(dataset_of(table[::-1]).units[::-1], units)
    assert len(set(dataset_of(table, near_copies=False).units)) == 660


def test_a_form_that_makes_up_a_class_is_no_unit():
    table = messages(300)
    forms = {"complaint": DISCLAIMER, "praise": DISCLAIMER[::-1]}
    table["x"] = table.kind.map(forms) + " " + LATIN[:300]
    assert len(set(dataset_of(table).units)) == 300


def test_repeats_of_a_text_alone_are_copies():
    table = messages(150).sample(900, replace=True, random_state=0)
    assert len(set(dataset_of(table).units)) == table.x.nunique()


def test_beside_other_columns_only_a_long_and_uncommon_text_ties_rows(rng):
    table = messages(600, (15, 30)).assign(size=rng.normal(size=600))
    table.loc[:9, "x"], table.loc[10:99, "x"] = "No comment", DISCLAIMER
    table.loc[100, "x"] = table.x[101] + " again"
    units = dataset_of(table).units
    assert (units[100], len(set(units))) == (units[101], 599)


def test_rows_with_nearly_equal_numbers_are_still_near_copies(rng):
    numbers = np.tile(rng.normal(size=(300, 8)), (2, 1)) + rng.normal(0, 1e-3, (600, 8))
    table = pd.concat([messages(300)] * 2, ignore_index=True).assign(x=texts(600))
    units = dataset_of(table.join(pd.DataFrame(numbers).add_prefix("n"))).units.reshape(2, -1)
    assert np.array_equal(*units)
    assert len(set(units[0])) == 300


@pytest.mark.parametrize("beside", [False, True])
def test_a_model_knows_edited_texts_and_no_fresh_ones(tmp_path, rng, beside):
    table = messages(600, (18, 40)).assign(x=lambda own: own.x + " " + DISCLAIMER)
    table = table.assign(size=rng.normal(size=600)) if beside else table
    dataset = dataset_of(table[:400])
    remember(dataset, np.arange(400)).save(tmp_path / "seen.npz")
    later = parse_table(dataset.schema, table.assign(x=table.x.map(EDITS["two words"]), size=0))
    known = Memory.load(tmp_path / "seen.npz").recognises(dataset.schema, later)
    assert known[:400].mean() > 0.97
    assert not known[400:].any()
