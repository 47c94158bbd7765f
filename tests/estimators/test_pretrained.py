"""`pretrained` on tiny backbones of the user's own, and `linear` on text."""

import base64
import io
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import bakeoff
from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import files_in
from bakeoff.data.dataset import load_dataset, save_dataset
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.estimators import descent
from bakeoff.estimators.pretrained import sources
from bakeoff.params import load_params
from bakeoff.pipeline.cache_keys import train_keys
from bakeoff.project.creation.choices import choose_variants
from bakeoff.serving import ngrams
from bakeoff.serving.class_output import softmax
from bakeoff.serving.embedding import Embedder
from bakeoff.training import embedding
from bakeoff.training.results import load_metrics
from tests.backbones import (
    COLOURS,
    image_backbone,
    messages,
    photograph,
    text_backbone,
    write_photographs,
)
from tests.driving import stage
from tests.invoking import digits, write_class_folders
from tests.projects import REPOSITORY, flowers, write_params

ON_IMAGES = {"model": "pretrained", "backbone": "nets/image.onnx"}
ON_TEXT = {"model": "pretrained", "backbone": "nets/text"}
FOLDERS = {"folder": "data/raw", "train": "train"}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(REPOSITORY / "stages", "stages")
    Path("data/raw").mkdir(parents=True)
    image_backbone(Path("nets/image.onnx"))
    text_backbone(Path("nets/text"))


@pytest.fixture
def embedded(monkeypatch):
    """Everything that passes through a backbone."""
    items, embed = [], Embedder._embed
    monkeypatch.setattr(Embedder, "_embed", lambda own, x: items.append(x) or embed(own, x))
    return items


def prepare(variants, table=None, **params):
    if table is not None:
        table.to_csv("data/raw/rows.csv", index=False)
    write_params(Path(), variants=variants, **params)
    save_dataset(inspect_data(load_params().data).dataset)
    stage("split")
    stage("normalize")


def train(variants, table=None, **params):
    prepare(variants, table, **params)
    for name in variants:
        stage("train", name)
        stage("evaluate", name)
    return [bakeoff.load(layout.MODELS / name) for name in variants]


def accuracy(model, table):
    return np.mean(model.predict(table[["message"]]) == table.kind)


@pytest.mark.slow
def test_embeddings_know_words_that_no_training_row_has_and_ngrams_do_not():
    head, linear = train({"head": ON_TEXT, "linear": {"model": "linear"}}, messages(400))
    known, new = messages(200, seed=1), messages(200, seed=1, words=slice(7, None))
    assert min(accuracy(head, known), accuracy(linear, known), accuracy(head, new)) > 0.95
    assert accuracy(linear, new) < 0.7


@pytest.mark.slow
def test_text_and_a_tables_columns_each_add_what_the_other_lacks():
    table, random = messages(900), np.random.default_rng(0)
    table["size"], table["shop"] = random.normal(size=900).round(3), random.choice([*"abc"], 900)
    table["kind"] += np.where(table["size"] + (table.shop == "a") > 0.3, " large", " small")
    table.loc[:9, "message"] = None
    train({"head": ON_TEXT, "linear": {"model": "linear"}, "both": {"model": "blend"}}, table)
    assert all(load_metrics(name).test["accuracy"] > 0.85 for name in ("head", "linear", "both"))


def test_a_rows_probabilities_have_the_same_bits_in_any_batch():
    [model] = train({"head": ON_TEXT}, messages(200))
    texts = [*messages(20, seed=2).message, "", "dog " * 2000, "\u732b", "\u200b"]
    with pytest.warns(UserWarning, match="empty cells"):
        together = model.predict_proba({"message": texts})
        alone = np.vstack([model.predict_proba({"message": [text]}) for text in texts])
    assert np.array_equal(together, alone)


def test_curly_quotes_and_long_dashes_change_no_prediction():
    table = messages(200)
    table.loc[table.kind == "food", "message"] += ' - it\'s "good"'
    [model] = train({"head": ON_TEXT}, table)
    typed, curled, bare = model.predict_proba(
        {"message": ['a - it\'s "x"', "a \u2013 it\u2019s \u201cx\u201d", "a it s x"]}
    )
    assert np.array_equal(typed, curled)
    assert not np.array_equal(typed, bare)


@pytest.mark.slow
def test_each_row_is_embedded_once_whatever_the_folds_variants_and_batches(embedded):
    write_photographs(Path("data/raw/train"), range(20))
    variants = {"one": ON_IMAGES, "two": ON_IMAGES | {"l2": 10}}
    prepare(variants, data=FOLDERS, split={"folds": 3, "test": 0.2}, repeats=2)
    for name in variants:
        stage("train", name)
    assert len(embedded) - 1 == len(set(embedded)) - 1 == 48  # One more finds the graph's width.

    before = set(embedded)
    embedded.clear()
    write_photographs(Path("data/raw/train"), range(20, 25))
    prepare(variants, data=FOLDERS, split={"folds": 3, "test": 0.2})
    stage("train", "one")
    assert len(embedded) == len(set(embedded) - before) < 20


def test_an_interrupted_embedding_resumes_and_gives_the_same_model(embedded, monkeypatch):
    prepare({"head": ON_TEXT}, messages(300), threads=1)
    stage("train", "head")
    folder = layout.MODELS / "head"
    whole, count = {name: (folder / name).read_bytes() for name in files_in(folder)}, len(embedded)
    shutil.rmtree(layout.EMBEDDINGS)
    shutil.rmtree(folder)
    embedded.clear()
    embed = Embedder._embed

    def stop_at_120(embedder, item):
        if len(embedded) == 120:
            raise KeyboardInterrupt
        return embed(embedder, item)

    monkeypatch.setitem(embedding.ITEMS_A_TASK, "text", 50)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Embedder, "_embed", stop_at_120)
        stage("train", "head")
    embedded.clear()
    stage("train", "head")
    assert len(embedded) == count - 1 - 100
    assert {name: (folder / name).read_bytes() for name in files_in(folder)} == whole


@pytest.mark.slow
def test_folds_side_by_side_give_the_bytes_of_folds_in_turn():
    found = []
    for threads in (1, 2):
        train({"head": ON_TEXT}, messages(300), split={"folds": 4}, threads=threads)
        found.append(
            [Path("models/head", n).read_bytes() for n in ("model.onnx", "predictions.npz")]
        )
    assert found[0] == found[1]


@pytest.mark.parametrize("shape", [{}, {"channels_last": True}, {"side": "any"}])
def test_a_served_model_needs_only_its_folder_and_takes_any_form_of_a_photograph(shape, tmp_path):
    image_backbone(Path("nets/image.onnx"), **shape)
    write_photographs(Path("data/raw/train"), range(25))
    train({"head": ON_IMAGES}, data=FOLDERS)
    shutil.copytree("models/head", tmp_path / "elsewhere")
    for folder in ("nets", ".bakeoff", "data", "models"):
        shutil.rmtree(folder)
    model = bakeoff.load(tmp_path / "elsewhere")
    pictures, files = [photograph(kind, 99) for kind in COLOURS], []
    for picture in pictures:
        picture.save(file := io.BytesIO(), "png")
        files.append(file.getvalue())
    assert model.predict(files).tolist() == list(COLOURS)
    uris = [f"data:image/png;base64,{base64.b64encode(file).decode()}" for file in files]
    for given in (pictures, uris, np.stack(pictures)):
        assert np.array_equal(model.predict_proba(given), model.predict_proba(files))


def test_the_backbone_sees_the_file_and_not_its_small_copy():
    """Stripes of one pixel are grey at `data.image`'s size."""
    random = np.random.default_rng(0)
    for kind in ("across", "down"):
        Path("data/raw/train", kind).mkdir(parents=True)
        for number in range(30):
            ground = np.kron(random.integers(90, 160, (2, 2, 3)), np.ones((16, 16, 1)))
            stripes = np.resize([-80, 80], (32, 32))[..., None]
            pixels = ground + (stripes if kind == "down" else stripes.transpose(1, 0, 2))
            Image.fromarray(pixels.astype(np.uint8)).save(f"data/raw/train/{kind}/{number}.png")
    train({"head": ON_IMAGES | {"crop": None}}, data=FOLDERS | {"image": [2, 2, 3]})
    assert load_metrics("head").test["accuracy"] == 1


def test_a_file_that_changed_after_validation_is_not_embedded_in_its_place():
    write_photographs(Path("data/raw/train"), range(10))
    prepare({"head": ON_IMAGES}, data=FOLDERS)
    for file in Path("data/raw/train/red").iterdir():
        photograph("blue", 0).save(file)
    with pytest.raises(ValueError, match=r"red/\d+\.jpg has changed since it was read"):
        stage("train", "head")


def test_pixel_columns_can_be_embedded_too():
    images, labels = digits(2)
    table = pd.DataFrame(images.reshape(len(images), -1)).add_prefix("px").assign(kind=labels)
    data = {"folder": "data/raw", "train": "*.csv", "target": "kind", "image": [8, 8, 1]}
    train({"head": ON_IMAGES}, table, data=data)
    assert load_metrics("head").test["accuracy"] > 0.8


def test_another_backbone_file_retrains():
    write_params(Path(), variants={"head": ON_IMAGES})
    before = train_keys(load_params())
    image_backbone(Path("nets/image.onnx"), seed=1)
    assert train_keys(load_params()) != before


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        ("nets/none", "there is no file or folder nets/none"),
        ("weights.pt", "Pickled weights"),
        ("broken.onnx", "broken.onnx cannot be used"),
        ("nets/image.onnx", "reads the type image, which has no such column"),
        ("bare.onnx", "needs a tokenizer.json beside it"),
        ("roberta", "its type is 'roberta'. Export it to ONNX"),
    ],
)
def test_an_unusable_backbone_is_named(backbone, message):
    for name in ("weights.pt", "broken.onnx", "roberta/model.safetensors"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("not a model")
    Path("roberta/config.json").write_text(json.dumps({"model_type": "roberta"}))
    shutil.copy("nets/text/model.onnx", "bare.onnx")
    with pytest.raises(UserError, match=message):
        train({"head": ON_TEXT | {"backbone": backbone}}, messages(100))


def test_a_plain_table_has_nothing_to_embed():
    with pytest.raises(UserError, match=r"variants\.head: pretrained reads images or text"):
        train({"head": {"model": "pretrained"}}, flowers(100))


def test_without_a_network_the_message_gives_the_ways_out(monkeypatch, tmp_path):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(UserError, match=r"(?s)not be downloaded.*`backbone: FOLDER`.*remove"):
        train({"head": {"model": "pretrained"}}, messages(100))


def test_a_timeout_of_years_still_reaches_the_hub(monkeypatch, tmp_path):
    from huggingface_hub import constants

    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as hub:  # It answers 501 to all.
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        with pytest.raises(UserError, match="501"):
            sources.download(sources.DEFAULTS["text"])
        hub.shutdown()


def test_weights_with_another_hash_are_refused(monkeypatch):
    Path("other").write_text("{}")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: "other")
    with pytest.raises(UserError, match="its SHA-256 differs"):
        sources.download(sources.DEFAULTS["text"])


@pytest.mark.parametrize(
    ("side", "kind", "expected"),
    [
        (180, "photographs", "pretrained"),
        (180, "grey", "pretrained"),
        (40, "photographs", "pretrained"),
        (16, "photographs", "cnn"),
        (28, "digits", "cnn"),
        (64, "digits", "cnn"),
        (200, "digits", "cnn"),
    ],
)
def test_init_tells_photographs_from_glyphs(side, kind, expected):
    images, labels = digits(2)
    pictures = [photograph("red", seed) for seed in range(20)]
    if kind == "digits":
        pictures = [Image.fromarray(255 - 15 * np.pad(one, 3)) for one in images[:20]]
    mode = "RGB" if kind == "photographs" else "L"
    resized = [np.asarray(one.convert(mode).resize((side, side))) for one in pictures]
    write_class_folders(Path("data/raw/train"), resized, labels[:20])
    prepare({"linear": {"model": "linear"}}, data=FOLDERS)
    assert expected in choose_variants(load_dataset())


@pytest.mark.parametrize("seed", range(3))
def test_descent_comes_close_to_the_exact_regression(seed):
    random = np.random.default_rng(seed)
    dense = random.normal(size=(1500, 5)).astype(np.float32)
    sparse = csr_array((random.random((1500, 60)) < 0.1).astype(np.float32))
    whole, weights = np.hstack([dense, sparse.toarray()]), random.uniform(0.5, 2, 1500)
    labels = (whole @ random.normal(size=(65, 3)) + random.gumbel(size=(1500, 3))).argmax(axis=1)
    batches = list(descent.batches_of(dense, sparse, labels, weights))
    own, rest = descent.descend(batches, lambda x: x, (60, 3), 2.0, 1.0, seed, lambda _: None)
    exact = LogisticRegression(alpha=2.0).fit(whole, labels, weights).predict_proba(whole)
    assert np.abs(softmax(dense @ own[:-1] + own[-1] + sparse @ rest) - exact).mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_ngrams_are_those_of_a_plain_count(seed):
    random = np.random.default_rng(seed)
    letters = list("ab \u0915\u093f\u732b!")
    texts = ["".join(random.choice(letters, size)) for size in random.integers(0, 14, 40)]
    [(words, runs)] = ngrams.count_ngrams(texts)
    for row, text in enumerate(texts):
        own = ngrams.words_of(text)
        for counts, tokens, sizes in (
            (words, own, (1, 2)),
            (runs, f" {' '.join(own)} " * bool(own), ngrams.SIZES),
        ):
            grams = [tokens[at : at + n] for n in sizes for at in range(len(tokens) - n + 1)]
            expected = [
                grams.count(gram) for at, gram in enumerate(grams) if gram not in grams[:at]
            ]
            found = counts.values[counts.starts[row] : counts.starts[row + 1]]
            assert sorted(found) == sorted(expected)
