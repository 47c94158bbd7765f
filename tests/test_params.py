import pytest

from bakeoff.config.errors import UserError
from bakeoff.params import load_params

START = "name: x\ndata: {folder: d, train: t}\n"


def load(tmp_path, text):
    (tmp_path / "params.yaml").write_text(START + text)
    return load_params(tmp_path / "params.yaml")


def test_exponents_are_numbers_and_brackets_are_lists(tmp_path):
    params = load(tmp_path, "variants: {a: {model: mlp, learning_rate: 1e-3, hidden: [64,32]}}")
    assert (params.variants["a"].learning_rate, params.variants["a"].hidden) == (0.001, [64, 32])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variants: {a: {model: mlp, epoch: 3}}", "variants.a: unknown key 'epoch'.*'epochs'"),
        ("variants: {a: {model: bosted}}", "variants.a: unknown model 'bosted'.*'boosted'"),
        ("variants: {a: {epochs: 3}}", "variants.a: the key 'model' is missing"),
        ("variants: {a: {model: mlp, epochs: -1}}", "variants.a.epochs: .*received -1"),
        ("variants: {a: {model: mlp, momentum: 0.9}}", "momentum needs optimizer sgd"),
        ("variants: {a.b: {model: mlp}}", "'a.b' cannot name a variant"),
        ("variants: {1: {model: mlp}}", "1 cannot name a variant"),
        ("variants: {a: {model: mlp}, A: {model: mlp}}", "differ only in letter case"),
        ("variants: {a: {model: mlp}}\nsplit: {test: 0.5, validation: 0.5}", "less than 1"),
        ("variants: {a: {model: mlp}}\nmetrc: accuracy", "Did you mean 'metric'"),
        ("variants: {a: [}", "not valid YAML"),
        ("", "the key 'variants' is missing"),
    ],
)
def test_mistakes_name_the_key(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)
