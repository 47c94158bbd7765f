"""Images: one block of uint8 pixels, a row an image, with the channels last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..cells import Array, Locate, Warn
from .column_type import CELLS_A_BATCH, Block, ColumnType, Features


@dataclass(frozen=True)
class Pixels(Block):
    shape: list[int]
    from_files: bool


@dataclass(frozen=True)
class Image(ColumnType):
    SHAPE = ("white",)

    white: int  # The brightest value that a pixel can have.
    mean: list[float]  # By channel.
    variance: list[float]
    black_background: bool

    @staticmethod
    def exact(block: Block) -> Array:
        return block.values.astype(np.uint8, copy=False)

    @classmethod
    def fit(cls, block: Block, rows: Array, labels: Array) -> Self:
        assert isinstance(block, Pixels)
        height, width, channels = block.shape
        step = max(1, CELLS_A_BATCH // block.values.shape[1])
        total, squares, brightest, on_black = np.zeros(channels), np.zeros(channels), 1, 0
        ordered = np.sort(rows)
        for start in range(0, len(rows), step):
            pixels = block.values[ordered[start : start + step]]
            for channel, values in enumerate(pixels.reshape(-1, channels).T):
                total[channel] += values.sum(dtype=np.uint64)  # Exact, so row order cannot matter.
                squares[channel] += np.square(values, dtype=np.uint16).sum(dtype=np.uint64)
            brightest = max(brightest, int(pixels.max()))
            on_black += int(((borders(pixels, block.shape) <= 8).mean(axis=1) >= 0.4).sum())
        count = len(rows) * height * width
        return cls(
            white=255 if block.from_files or brightest >= 128 else brightest,
            mean=(total / count).tolist(),
            variance=np.maximum(squares / count - (total / count) ** 2, 1).tolist(),
            black_background=channels == 1 and on_black >= 0.99 * len(rows),
        )

    def encode(self, block: Block, form: str) -> Features:
        """Other scalings lie inside the network, so that training can keep pixels as bytes."""
        if form != "per_image":
            return Features(block.values)
        centred = block.values - block.values.mean(axis=1, keepdims=True, dtype=np.float32)
        return Features(centred / np.maximum(centred.std(axis=1, keepdims=True), 0.01))

    def check(self, block: Block, locate: Locate, warn: Warn) -> list[str]:
        pixels, white = block.values, self.white
        brightest = pixels.max(initial=0)
        if pixels.min(initial=0) < 0 or brightest > min(255, 2 * white):
            row, column = np.argwhere((pixels < 0) | (pixels > min(255, 2 * white)))[0].tolist()
            return [
                f"{locate(row)}, {column_name(block.names, column)}: expected a pixel from 0 to "
                f"{white}, found {pixels[row, column]:g}."
            ]
        if 0 < brightest <= 1 < white or (len(pixels) >= 20 and brightest <= white / 8):
            return [
                f"These pixels run from 0 to {brightest:g}, but the model's run from 0 to {white}."
            ]
        return []

    def drift_columns(self, block: Block) -> Block:
        pixels = block.values.astype(np.float32, copy=False)
        summaries = np.stack([pixels.mean(axis=1), pixels.std(axis=1)], axis=1)
        return Block(["brightness", "contrast"], summaries, [])

    def adapt(self, pictures: Array, warn: Warn) -> Array:
        """Bring a stack of `parse_picture` results to the polarity and range of training."""
        flat = pictures.reshape(len(pictures), math.prod(pictures.shape[1:])).astype(np.float32)
        if self.black_background:
            edge = borders(flat, pictures.shape[1:])
            paper = np.median(edge, axis=1, keepdims=True)
            on_white = (paper[:, 0] > 160) & ((np.abs(edge - paper) < 40).mean(axis=1) > 0.8)
            if on_white.any():
                flat[on_white] = (255 * (1 - flat[on_white] / paper[on_white])).clip(0)
                warn("Images that are dark on white were inverted: the model learned on black.")
        return (flat * (self.white / 255)).round().astype(np.uint8)


def column_name(names: list[str], index: int) -> str:
    return f"column {names[index]!r}" if names else f"pixel {index}"


def borders(pixels: Array, shape: Sequence[int]) -> Array:
    """The outermost pixels of each image, a row an image."""
    frame = np.ones(shape, bool)
    frame[1:-1, 1:-1] = False
    return pixels.reshape(len(pixels), frame.size)[:, frame.ravel()]
