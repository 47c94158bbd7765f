"""Typed rows as the inputs of a model's graph."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from .cells import Array
from .columns.column_type import CELLS_A_BATCH
from .embedding import Embed, embeddable, embeddings
from .encoder import Encoder
from .ngrams import NGRAM_INPUTS, TEXTS_A_BATCH
from .schema import Rows, Schema

Feed = dict[str, Array]


def feeds(
    schema: Schema,
    encoder: Encoder,
    embedders: Mapping[str, tuple[str, Embed]],
    rows: Rows,
    names: list[str],
) -> Iterator[list[Feed]]:
    """For each batch of rows, the steps in which it is scored. An embedder comes with its kind."""
    width = max(1, rows.width)
    # Small steps keep a convolution's activations in the processor's cache.
    cells, step = CELLS_A_BATCH, max(1, (1 << 16) // width) if schema.image else 4096
    if embedders or encoder.text:  # Texts differ in length, and padding could change a sum.
        cells, step = min(cells, TEXTS_A_BATCH * width), 1
    for batch in map(rows.take, rows.batches(cells)):
        inputs = {
            name: embeddings(embeddable(schema, encoder, batch, kind), embed)
            for name, (kind, embed) in embedders.items()
        }
        for form in set(names).difference(inputs, NGRAM_INPUTS):
            inputs[form] = encoder.encode(schema, batch, form)
        steps = [
            {k: np.ascontiguousarray(v[start : start + step], "f4") for k, v in inputs.items()}
            for start in range(0, len(batch), step)
        ]
        if encoder.text and NGRAM_INPUTS[0] in names:
            [(starts, *both)] = encoder.text.ngrams(schema.blocks(batch)["text"])
            for feed, (start, end) in zip(steps, pairwise(starts), strict=True):
                for name, values in zip(NGRAM_INPUTS, both, strict=True):
                    # One more, of no weight, since a text may have none that the model knows.
                    feed[name] = np.append(values[start:end], 0).astype(np.float32)[None]
        yield steps
