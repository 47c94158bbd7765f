"""Made-up texts, whose words are as unevenly common as a language's."""

from itertools import product

import numpy as np
import pandas as pd

SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
LATIN = ["".join(parts) for parts in product(SYLLABLES, SYLLABLES, "lnrs")]
HAN = [chr(0x4E00 + n % 2999) + chr(0x4E00 + n * 7 % 1999) for n in range(9000)]
THAI = [
    "".join(map(chr, row)) for row in np.random.default_rng(0).integers(0xE01, 0xE2F, (9000, 4))
]


def texts(count, lengths=(8, 30), vocabulary=LATIN, seed=0):
    random, space = np.random.default_rng(seed), " " * vocabulary[0].isascii()
    shares = 1 / np.arange(3, len(vocabulary) + 3)
    sizes = random.integers(lengths[0], lengths[1] + 1, count)
    words = random.choice(vocabulary, sizes.sum(), p=shares / shares.sum())
    return [space.join(own) for own in np.split(words, sizes.cumsum()[:-1])]


def messages(count, lengths=(8, 30), seed=0):
    """A complaint has the word "refund", and praise has "thanks"."""
    random = np.random.default_rng(seed)
    kinds, cells = random.choice(["complaint", "praise"], count), []
    for kind, text in zip(kinds, texts(count, lengths, seed=seed), strict=True):
        words = text.split()
        words.insert(random.integers(len(words)), "refund" if kind == "complaint" else "thanks")
        cells.append(" ".join(words))
    return pd.DataFrame({"x": cells, "kind": kinds})
