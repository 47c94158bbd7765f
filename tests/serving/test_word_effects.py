import numpy as np
import pytest

import bakeoff as package
from bakeoff.serving.word_effects import word_effects
from tests.invoking import train_trees
from tests.texts import LATIN, messages


def effects_of(text, rule):
    scored = []

    def score(texts):
        scored.extend(texts)
        return np.array([rule(text.lower()) for text in texts], float)

    effects = {word: size for word, size in word_effects(text, score).items() if abs(size) > 1e-9}
    return effects, len(scored)


@pytest.mark.parametrize(("words", "most"), [(0, 8), (12, 60), (150, 90), (990, 110)])
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda t: 0.4 + ("refund" in t) / 2 - ("don't" in t) / 4, {"Refund": 0.5, "don't": -0.25}),
        (lambda t: "refund" in t or "don't" in t, {"Refund": 0.5, "don't": 0.5}),
        (lambda t: "refund" in t and "don't" in t, {"Refund": 0.5, "don't": 0.5}),
    ],
)
def test_the_deciding_words_are_found_at_a_bounded_cost(rule, expected, words, most):
    half = words // 2
    text = " ".join([*LATIN[:half], "Refund,", *LATIN[half:words], "don't refund!"])
    effects, scored = effects_of(text, rule)
    assert effects == pytest.approx(expected)
    assert scored <= most


@pytest.mark.parametrize("unit", [1e-9, 1, -3e5])
def test_the_words_that_move_a_quantity_are_found_in_any_unit(unit):
    def score(texts):
        return unit * np.array([2 + 5 * ("pool" in text) - ("damp" in text) for text in texts])

    text = " ".join([*LATIN[:70], "pool", *LATIN[70:150], "damp"])
    found = word_effects(text, score, abs(unit))
    assert (found["pool"] / unit, found["damp"] / unit) == pytest.approx((5, -1))


def test_chinese_characters_are_joined_into_their_word():
    assert effects_of("我想要申请退款谢谢", lambda text: "退款" in text)[0] == pytest.approx(
        {"退款": 1}
    )


@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.filterwarnings("ignore:.*empty cells")
@pytest.mark.slow
def test_a_model_names_words_whatever_the_batch(tmp_path, rng, beside):
    table = messages(620)
    if beside:
        table = table.assign(late=rng.integers(9, size=620), soil=rng.choice(["a", "b"], 620))
        table.loc[table.late > 6, "kind"] = "complaint"
    (tmp_path / "data/raw").mkdir(parents=True)
    table[20:].to_csv(tmp_path / "data/raw/rows.csv", index=False)
    model = package.load(train_trees(tmp_path, target="kind", positive="praise") / "models/trees")
    rows = table[:20].copy()
    rows.loc[19, "x"] = None
    found = model.predict_frame(rows, explain=True)
    assert "x" not in found.loc[19, ["reason_1", "reason_2", "reason_3"]].tolist()
    for at, row in rows[:19].iterrows():
        told = found.loc[at]
        if row.get("late", 0) > 6 and "thanks" in row.x:
            assert (told.reason_1, told.reason_1_effect < 0) == ("late", True)
        elif told.prediction == "praise":
            assert (told.reason_1, told.reason_1_value) == ("x", "thanks")
            assert told.reason_1_effect > 0.1
    assert (
        model.predict_frame(rows[3:4], explain=True)
        .filter(like="reason")
        .equals(found[3:4].filter(like="reason"))
    )
