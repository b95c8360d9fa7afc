"""Variations of real texts, for a teacher to label where there is little unlabelled text.

They need not be good sentences, or keep their labels: they only show the network what the teacher would say.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from lstmix.config.schema import TextConfig
from lstmix.core.arrays import Floats
from lstmix.text.means import mean_vectors
from lstmix.text.texts import Texts
from lstmix.text.tokenizer import Tokenizer
from lstmix.text.words import WordTokenizer

_SPLICE_PROB = 0.9
# Most splices are of similar texts, and so stay near to what a person might write.
_ALIKE_PROB = 0.7
_N_ALIKE = 10
_SWAP_PROB = 0.25
_DROP_PROB = 0.1
_N_NEAREST = 16
_MAX_WORDS = 100
# A search reads the whole table, so many words share one.
_WORDS_PER_SEARCH = 256
# Finding similar texts takes time with the square of their number.
_MAX_REAL = 10_000
# Thai, Lao, Chinese and Japanese, whose characters are tokens.
_UNSPACED = "[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]"
_NEEDLESS_SPACE = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")

# A text's words, each with whether it is to be swapped.
_Draft = list[tuple[str, bool]]


@dataclass(frozen=True)
class Augmented:
    """`sources` has, for each of `texts`, the real texts that it was made from."""

    texts: Texts
    sources: list[tuple[str, ...]]

    @classmethod
    def of(cls, real: Sequence[str], n_tokens: int, tokenizer: Tokenizer, table: Floats, seed: int) -> Self:
        """About `n_tokens` words in all. `table` [n_tokens, width] tells which words are alike."""
        random = np.random.default_rng(seed)
        sample = [real[row] for row in random.permutation(len(real))[:_MAX_REAL]]
        maker = _Maker(sample, tokenizer, table, random)
        drafts = []
        sources = []
        while n_tokens > 0:
            sources.append(maker.sources())
            drafts.append(maker.draft(sources[-1]))
            n_tokens -= max(len(drafts[-1]), 1)
        to_swap = {word for draft in drafts for word, is_swapped in draft if is_swapped}
        nearest = _nearest_words(sorted(filter(str.isalpha, to_swap)), tokenizer, table)
        texts = [maker.finished(draft, nearest) for draft in drafts]
        return cls(Texts(texts, tokenizer.encode(texts).sequences), sources)

    def apart_from(self, held_out: Collection[str]) -> Texts:
        """A network that had learned variations of a held-out text would do too well on it."""
        banned = set(held_out)
        return self.texts.take(np.flatnonzero([banned.isdisjoint(sources) for sources in self.sources]))


class _Maker:
    def __init__(
        self, real: Sequence[str], tokenizer: Tokenizer, table: Floats, random: np.random.Generator
    ) -> None:
        self._real = real
        self._random = random
        means = mean_vectors(tokenizer.encode(real).sequences, table)
        self._alike = NearestNeighbors(n_neighbors=min(_N_ALIKE, len(real) - 1)).fit(means).kneighbors()[1]
        # Capitals are kept, as some encoders read them.
        self._split = cache(WordTokenizer(None, TextConfig(lowercase=False)).split)

    def sources(self) -> tuple[str, ...]:
        first, second = self._random.integers(len(self._real), size=2)
        if self._random.random() >= _SPLICE_PROB:
            return (self._real[first],)
        if self._random.random() < _ALIKE_PROB:
            second = self._random.choice(self._alike[first])
        return self._real[first], self._real[second]

    def draft(self, sources: tuple[str, ...]) -> _Draft:
        """The start of the first source and the end of the last, with some words dropped."""
        first = self._split(sources[0])[:_MAX_WORDS]
        last = self._split(sources[-1])[:_MAX_WORDS]
        cut = self._random.uniform(0.2, 0.8)
        words = first[: round(cut * len(first))] + last[round(cut * len(last)) :]
        fates = self._random.random(len(words))
        kept = [
            (word, fate < _SWAP_PROB)
            for word, fate in zip(words, fates, strict=True)
            if fate < 1 - _DROP_PROB
        ]
        return kept or [(word, False) for word in words]

    def finished(self, draft: _Draft, nearest: dict[str, list[str]]) -> str:
        words = [self._swapped(word, nearest) if is_swapped else word for word, is_swapped in draft]
        return _NEEDLESS_SPACE.sub("", " ".join(words))

    def _swapped(self, word: str, nearest: dict[str, list[str]]) -> str:
        if not (others := nearest.get(word)):
            return word
        other = others[self._random.integers(len(others))]
        return other.capitalize() if word.istitle() else other


def _nearest_words(words: list[str], tokenizer: Tokenizer, table: Floats) -> dict[str, list[str]]:
    """For each of `words`, the vocabulary's words whose vectors are most like that of its pieces."""
    vocabulary = tokenizer.vocabulary
    units = table / np.linalg.norm(table, axis=1, keepdims=True).clip(1e-12)
    word_ids = np.flatnonzero([token.isalpha() for token in vocabulary])
    word_units = units[word_ids]
    n_found = min(_N_NEAREST + 1, len(word_ids))
    nearest = {}
    for start in range(0, len(words), _WORDS_PER_SEARCH):
        batch = words[start : start + _WORDS_PER_SEARCH]
        pieces = tokenizer.encode(batch).sequences
        similarities = np.add.reduceat(units[pieces.ids], pieces.starts) @ word_units.T
        found = word_ids[np.sort(np.argpartition(-similarities, n_found - 1)[:, :n_found])]
        for word, own_id, ids in zip(batch, pieces.ids[pieces.starts], found, strict=True):
            nearest[word] = [vocabulary[index] for index in ids if index != own_id]
    return nearest
