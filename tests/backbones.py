"""Tiny backbones, the real ones, and photographs and texts to try them on."""

import os

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper
from PIL import Image, ImageDraw
from tokenizers import Tokenizer, models, pre_tokenizers

from bakeoff.config.errors import UserError
from bakeoff.estimators.graphs import Graph
from bakeoff.estimators.pretrained import sources

TOPICS = {
    "animals": "dog cat horse sheep lion tiger rabbit goat mouse zebra",
    "food": "bread cheese soup rice pasta apple butter salad cake pizza",
    "weather": "rain snow storm fog wind thunder frost hail drizzle sunshine",
}
FILLERS = "the a some my that was is very quite today here again really not still near and with"
COLOURS = {"red": (200, 40, 40), "green": (40, 170, 60), "blue": (40, 60, 200)}


def downloaded(kind):
    """Users may lack a network; CI may not."""
    try:
        return sources.download(sources.DEFAULTS[kind])
    except UserError as error:
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def _save(graph, name, kind, shape, result, path):
    given = helper.make_tensor_value_info(name, kind, shape)
    output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
    whole = helper.make_graph(graph.nodes, "tiny", [given], [output], graph.weights)
    path.parent.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    onnx.save(model, path)
    return path


def image_backbone(path, seed=0, side=32, channels_last=False):
    graph, pixels = Graph({}), "pixels"
    if channels_last:
        pixels = graph.add("Transpose", pixels, perm=[0, 3, 1, 2])
    kernel = np.random.default_rng(seed).normal(size=(16, 3, 4, 4))
    result = graph.add("Relu", graph.add("Conv", pixels, kernel, strides=[4, 4]))
    if channels_last:
        result = graph.add("Transpose", result, perm=[0, 2, 3, 1])
    shape = ["n", side, side, 3] if channels_last else ["n", 3, side, side]
    return _save(graph, "pixels", TensorProto.FLOAT, shape, result, path)


def text_backbone(folder):
    """It knows that a topic's words are alike, which n-grams cannot."""
    words = ["?", *FILLERS.split(), *" ".join(TOPICS.values()).split()]
    table = np.random.default_rng(0).normal(0, 0.1, (len(words), 8))
    for axis, own in enumerate(TOPICS.values()):
        table[[words.index(word) for word in own.split()], axis] += 3
    graph = Graph({})
    result = graph.add("Gather", table, "input_ids")
    _save(graph, "input_ids", TensorProto.INT64, ["n", "tokens"], result, folder / "model.onnx")
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def messages(rows, seed=0, words=slice(7)):
    """Each has one word of its topic among fillers. By default, three of each are never used."""
    random, topics = np.random.default_rng(seed), list(TOPICS)
    kinds = random.choice(topics, rows)
    texts = [
        random.permutation([*random.choice(FILLERS.split(), 6), random.choice(own[words])])
        for own in (TOPICS[kind].split() for kind in kinds)
    ]
    return pd.DataFrame({"message": list(map(" ".join, texts)), "kind": kinds})


def photograph(kind, seed):
    """A disc of the class's colour, on a mottled ground."""
    random = np.random.default_rng([seed, list(COLOURS).index(kind)])
    ground = Image.fromarray(random.integers(60, 200, (5, 6, 3), np.uint8))
    picture = ground.resize((180, 150), Image.Resampling.BICUBIC)
    centre = random.integers(60, 100, 2).tolist()
    ImageDraw.Draw(picture).circle(centre, int(random.integers(35, 55)), COLOURS[kind])
    return picture


def write_photographs(folder, seeds):
    for kind in COLOURS:
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            photograph(kind, seed).save(folder / kind / f"{seed}.jpg")
    return folder
