"""A frozen backbone, which turns each text or picture into a vector.

Every input runs alone, on one thread. So its vector has the same bits in any batch.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .cells import Array, InputError
from .encoder import Encoder
from .ngrams import AS_TYPED
from .pictures import Picture, plain_picture
from .schema import Rows, Schema
from .session import open_session

FOLDER = "backbones"  # In a model's folder.
MOST_TOKENS = 256
LIBRARIES = {"image": "pillow", "text": "tokenizers"}
CODE = [
    Path(__file__).with_name(name).read_bytes()
    for name in ("embedding.py", "ngrams.py", "pictures.py")
]

Embed = Callable[[Sequence[str]], Array]  # From texts or `Picture`s to rows of float16.


@dataclass(frozen=True)
class Backbone:
    """Its files are named by their SHA-256."""

    kind: str  # The column type that it reads: "image" or "text".
    title: str
    graph: str
    output: str
    width: int = 0
    tokenizer: str | None = None
    size: Sequence[int] = ()  # Height and width.
    crop: float | None = None  # The share of the shorter side that is kept, about the centre.
    channels_last: bool = False
    mean: Sequence[float] = ()  # By channel, of pixels from 0 to 255.
    deviation: Sequence[float] = ()
    bits: int = 16  # See `Schema`.

    @property
    def files(self) -> list[str]:
        return [self.graph, *filter(None, [self.tokenizer])]


class Embedder:
    def __init__(self, backbone: Backbone, folder: Path, threads: int = 0) -> None:
        self.backbone, self._threads = backbone, threads or os.process_cpu_count()
        # Read now, since a model's folder may be temporary.
        self._files = {name: (folder / name).read_bytes() for name in backbone.files}
        self._session: Any = None
        self._opening = threading.Lock()  # A server's requests come in threads.

    @cached_property
    def identity(self) -> str:
        """Equal for two embedders that give the same vectors."""
        libraries = map(version, ["numpy", "onnxruntime", LIBRARIES[self.backbone.kind]])
        traits = json.dumps([astuple(self.backbone), *libraries]).encode()
        return hashlib.sha256(b"".join([traits, *CODE])).hexdigest()[:32]

    def __call__(self, items: Sequence[str]) -> Array:
        if not items:
            return np.empty((0, self.backbone.width), np.float16)
        self._open()
        if len(items) == 1:
            return self._embed(items[0])[None]
        with ThreadPoolExecutor(self._threads) as pool:
            return np.stack(list(pool.map(self._embed, items)))

    def _embed(self, item: str) -> Array:
        is_text = self.backbone.kind == "text"
        feed = self._tokens(item) if is_text else self._pixels(item)
        states = self._session.run([self.backbone.output], feed)[0][0].astype(np.float32)
        if states.ndim == 3:  # A convolutional network's map.
            states = states.mean(axis=(0, 1) if self.backbone.channels_last else (1, 2))
        elif states.ndim == 2:  # A transformer's tokens. Of a picture, the first sums it up.
            states = states.mean(axis=0) if is_text else np.append(states[0], states[1:].mean(0))
        if not np.isfinite(states).all():
            raise InputError(f"The backbone {self.backbone.title} gave NaN or an infinity.")
        return np.asarray(states / max(float(np.sqrt(np.square(states).sum())), 1e-12), np.float16)

    def _tokens(self, text: str) -> dict[str, Array]:
        ids = np.array([self._tokenize(text[: 40 * MOST_TOKENS].translate(AS_TYPED)).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        return {name: known.get(name, np.zeros_like(ids)) for name in self._inputs}

    def _pixels(self, item: Any) -> dict[str, Array]:
        from PIL import Image

        own = self.backbone
        picture = plain_picture(item.open(), 2 * max(own.size), own.bits).convert("RGB")
        whole, size = np.array(picture.size), np.array(own.size[::-1])
        kept = size * (whole / size).min() * own.crop if own.crop else whole
        box = np.append(whole - kept, whole + kept).clip(0, np.tile(2 * whole, 2)) / 2
        picture = picture.resize(size.tolist(), Image.Resampling.LANCZOS, box.tolist())
        pixels = (np.asarray(picture) - np.array(own.mean, "f4")) / np.array(own.deviation, "f4")
        return {self._inputs[0]: (pixels if own.channels_last else pixels.transpose(2, 0, 1))[None]}

    def _open(self) -> None:
        """On first use, since a cache may know every row."""
        with self._opening:
            if self._session:
                return
            if self.backbone.tokenizer:
                from tokenizers import Tokenizer, Truncation

                stored = self._files[self.backbone.tokenizer].decode()
                encode = Tokenizer.from_str(stored).compile().encode
                truncation = Truncation(max_length=MOST_TOKENS)
                self._tokenize = partial(encode, padding=None, truncation=truncation)
            self._session = open_session(self._files[self.backbone.graph], threads=1)
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._files = {}


def embeddable(schema: Schema, encoder: Encoder, rows: Rows, kind: str) -> list[list[str]]:
    """For each column of this type, every row's text or picture; "" where it is missing."""
    if not schema.image:
        return schema.blocks(rows)[kind].cells()
    if rows.originals is not None:
        return [rows.originals.tolist()]
    from PIL import Image

    pixels = (rows.numbers * (255 / encoder.image.white)).round().clip(0, 255).astype(np.uint8)
    stack = pixels.reshape(-1, *schema.image[: 2 + (schema.image[2] > 1)])
    return [[Picture.of(Image.fromarray(one)) for one in stack]]


def distinct_items(columns: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(item for column in columns for item in column if item))


def embeddings(columns: list[list[str]], embed: Embed) -> Array:
    """The columns' vectors side by side. A missing value's is zero."""
    distinct = distinct_items(columns)
    vectors, place = embed(distinct), {item: at for at, item in enumerate(distinct)}
    vectors = np.vstack([vectors, np.zeros((1, vectors.shape[1]))], dtype=np.float32)
    return np.hstack([vectors[[place.get(item, -1) for item in column]] for column in columns])
