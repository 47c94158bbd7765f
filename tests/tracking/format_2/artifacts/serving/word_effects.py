"""The words of one text that moved a prediction most, found by scoring the text without them.

A search narrows the words down to a few. Their effects are exact Shapley values, with the rest of
the text as one more player. That takes about 60 scored texts, and 110 for the longest.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice, permutations

import numpy as np

from .cells import Array, tidy
from .ngrams import MOST_WORDS, UNSPACED, word_pattern

Scale = Callable[[Array], Array]
FIRST_GROUPS, KEPT, BRANCHES = 16, 4, 4
REST = -1  # Punctuation, which is never named.
_UNSPACED = re.compile(f"[{UNSPACED}]+")


@cache
def _pattern() -> re.Pattern[str]:
    """As the models' words, but "don't" is one, and Thai and its kin go by a few letters."""
    word = word_pattern().pattern
    return re.compile(
        rf"(?:(?![\u3040-\u9fff])[{UNSPACED}]){{1,4}}|(?:{word})(?:['\u2019][a-zA-Z]+)?"
    )


class MaskedText:
    """A text with only some of its words. A word comes and goes with all its occurrences."""

    def __init__(self, text: str, score: Callable[[list[str]], Array]) -> None:
        self._score, self._scores = score, dict[str, float]()
        self.words: list[str] = []  # As each is first written.
        self._tokens: list[tuple[str, str, int]] = []
        numbers, end = dict[str, int](), 0
        for match in islice(_pattern().finditer(text), MOST_WORDS):
            word, number = match[0], REST
            if not unicodedata.category(word[0]).startswith("P"):
                number = numbers.setdefault(word.casefold(), len(numbers))
                self.words += [word] * (number == len(self.words))
            self._tokens.append((text[end : match.start()], word, number))
            end = match.end()
        self._tokens.append(("", text[end:], REST))
        self.everything = {REST, *numbers.values()}

    def scores(self, selections: Sequence[set[int]]) -> Array:
        texts = [
            tidy("".join(space + word * (at in kept) for space, word, at in self._tokens))
            for kept in selections
        ]
        if new := [text for text in dict.fromkeys(texts) if text not in self._scores]:
            self._scores.update(zip(new, self._score(new).tolist(), strict=True))
        return np.array([self._scores[text] for text in texts])


def word_effects(
    text: str, score: Callable[[list[str]], Array], spread: float | None = None
) -> dict[str, float]:
    """`score` gives each text's probability, or a quantity that has about this `spread`."""
    masked = MaskedText(text, score)
    scale: Scale = _log_odds if spread is None else lambda own: own / spread
    if not (chosen := _narrowed(masked, scale)):
        return {}
    players = [*({word} for word in chosen), masked.everything.difference(chosen)]
    count, masks = len(players), np.arange(1 << len(players))
    coalitions = [
        [own for at, own in enumerate(players) if mask >> at & 1] for mask in masks.tolist()
    ]
    scores = masked.scores([set[int]().union(*coalition) for coalition in coalitions])
    shares = np.array([1 / count / math.comb(count - 1, size) for size in range(count)])
    effects = {}
    for at, word in enumerate(chosen):
        without = masks[masks >> at & 1 == 0]
        gains = scores[without | 1 << at] - scores[without]
        effects[masked.words[word]] = float(gains @ shares[np.bitwise_count(without)])
    return _rejoined(effects, text)


def _log_odds(probabilities: Array) -> Array:
    """They go on moving where a probability is near 1."""
    return np.asarray(np.log((probabilities + 1e-3) / (1 + 1e-3 - probabilities)))


def _narrowed(masked: MaskedText, scale: Scale) -> list[int]:
    """Groups of words are tried alone, and left out: either way may hide what the other shows.

    The strongest are divided, and their parts are tried in the way that showed more.
    """
    words = np.arange(len(masked.words))
    if len(words) <= KEPT:
        return list(words.tolist())
    groups = np.array_split(words, min(FIRST_GROUPS, len(words)))
    alone, left_out = (_sizes(masked, groups, [way] * len(groups), scale) for way in (True, False))
    sizes, ways = np.maximum(alone, left_out), (alone >= left_out).tolist()
    while True:
        kept = np.argsort(-sizes.round(6), kind="stable")[:KEPT]
        if all(len(groups[at]) == 1 for at in kept):
            return [int(groups[at][0]) for at in kept]
        parts = [np.array_split(groups[at], min(BRANCHES, len(groups[at]))) for at in kept]
        ways = [ways[at] for at, own in zip(kept, parts, strict=True) for _ in own]
        groups = [part for own in parts for part in own]
        sizes = _sizes(masked, groups, ways, scale)


def _sizes(masked: MaskedText, groups: list[Array], alone: list[bool], scale: Scale) -> Array:
    """How far each group moves the score, on this scale."""
    whole = masked.everything
    tried = [
        set(group.tolist()) if way else whole.difference(group.tolist())
        for group, way in zip(groups, alone, strict=True)
    ]
    scores = scale(masked.scores([set(), whole, *tried]))
    return np.asarray(np.abs(scores[2:] - np.where(alone, scores[0], scores[1])))


def _rejoined(effects: dict[str, float], text: str) -> dict[str, float]:
    """In a script with no spaces, neighbours that push one way are likely one word."""
    for first, second in permutations(effects, 2):
        both = first + second
        if effects[first] * effects[second] > 0 and _UNSPACED.fullmatch(both) and both in text:
            others = {word: size for word, size in effects.items() if word not in (first, second)}
            return _rejoined(others | {both: effects[first] + effects[second]}, text)
    return effects
