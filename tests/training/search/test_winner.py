from pathlib import Path

import pytest

from bakeoff.config.errors import UserError
from bakeoff.params import load_params
from bakeoff.training.search.winner import add_winner

HEAD = "name: x   # café\ndata: {folder: ., train: a}\n"
WINNER = {"model": "mlp", "hidden": [4, 2], "learning_rate": 1e-05}
ENTRY = "a-tuned: {model: mlp, hidden: [4, 2], learning_rate: 1e-05, tuned_trials: 7}"
PARAMS = Path("params.yaml")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "layout",
    [
        "variants:\n  a: {model: mlp,   epochs: 2}  # mine<\n  @>\n\n# next\nseed: 1\n",
        "variants:\n    a:\n      model: mlp\n      hidden:\n      - 3  # x<\n    @>\n# end\n",
        "variants:\n  a: {model: mlp}<\n  @>",
        "variants:\n  a: {model: mlp,\n    epochs: 3\n    }<\n  @>\nseed: 1\n",
        "variants:\n  a: &a {model: mlp}\n  b: *a<\n  @>\nsearch:\n  variants: {epochs: [1]}\n",
        "variants:\n  a: &a {model: mlp}\n  b:\n    <<: *a\n    epochs: 1e1<\n  @>\n",
        "variants: {a: {model: mlp}<, @>}  # all\n",
    ],
)
def test_only_the_winner_is_added(layout, newline):
    """`<...>` marks what should be inserted, and `@` the entry."""
    before, _, rest = (HEAD + layout).replace("\n", newline).rpartition("<")
    inserted, _, after = rest.partition(">")
    PARAMS.write_bytes((before + after).encode())
    assert add_winner("a", WINNER, 7) == "a-tuned"
    assert PARAMS.read_bytes().decode() == before + inserted.replace("@", ENTRY) + after
    assert load_params().variants["a-tuned"].learning_rate == 1e-5


def test_a_second_search_replaces_nothing():
    PARAMS.write_text(HEAD + "variants:\n  a: {model: mlp}\n")
    PARAMS.chmod(0o640)
    names = [add_winner("a", WINNER, 7), add_winner("a", WINNER, 7), add_winner("a", WINNER, 9)]
    assert names == ["a-tuned"] * 3
    assert add_winner("a", WINNER | {"epochs": 3}, 12) == "a-tuned-2"
    assert [variant.tuned_trials for variant in load_params().variants.values()] == [None, 9, 12]
    assert PARAMS.stat().st_mode & 0o777 == 0o640
    assert list(Path().iterdir()) == [PARAMS]


def test_an_edit_that_would_change_more_is_left_to_the_user():
    text = HEAD + "<<: {variants: {a: {model: mlp}}}\n"
    PARAMS.write_text(text)
    with pytest.raises(UserError, match="a-tuned: "):
        add_winner("a", WINNER, 7)
    assert PARAMS.read_text() == text
