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
# Finding similar texts takes time with the square of their number.
_MAX_REAL = 10_000
# Thai, Lao, Chinese and Japanese, whose characters are tokens.
_UNSPACED = "[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]"
_NEEDLESS_SPACE = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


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
        texts = []
        sources = []
        while n_tokens > 0:
            chosen = maker.sources()
            words = maker.variation(chosen)
            texts.append(_NEEDLESS_SPACE.sub("", " ".join(words)))
            sources.append(chosen)
            n_tokens -= max(len(words), 1)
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
        self._tokenizer = tokenizer
        self._random = random
        self._units = table / np.linalg.norm(table, axis=1, keepdims=True).clip(1e-12)
        self._word_ids = np.flatnonzero([token.isalpha() for token in tokenizer.vocabulary])
        self._word_units = self._units[self._word_ids]
        means = mean_vectors(tokenizer.encode(real).sequences, table)
        self._alike = NearestNeighbors(n_neighbors=min(_N_ALIKE, len(real) - 1)).fit(means).kneighbors()[1]
        # Capitals are kept, as some encoders read them.
        self._split = cache(WordTokenizer(None, TextConfig(lowercase=False)).split)
        self._nearest = cache(self._find_nearest)

    def sources(self) -> tuple[str, ...]:
        first, second = self._random.integers(len(self._real), size=2)
        if self._random.random() >= _SPLICE_PROB:
            return (self._real[first],)
        if self._random.random() < _ALIKE_PROB:
            second = self._random.choice(self._alike[first])
        return self._real[first], self._real[second]

    def variation(self, sources: tuple[str, ...]) -> list[str]:
        """The start of the first source and the end of the last, with some words swapped or dropped."""
        first = self._split(sources[0])[:_MAX_WORDS]
        last = self._split(sources[-1])[:_MAX_WORDS]
        cut = self._random.uniform(0.2, 0.8)
        words = first[: round(cut * len(first))] + last[round(cut * len(last)) :]
        fates = self._random.random(len(words))
        varied = [
            self._swapped(word) if fate < _SWAP_PROB else word
            for word, fate in zip(words, fates, strict=True)
            if fate < 1 - _DROP_PROB
        ]
        return varied or words

    def _swapped(self, word: str) -> str:
        if not (nearest := self._nearest(word)):
            return word
        other = nearest[self._random.integers(len(nearest))]
        return other.capitalize() if word.istitle() else other

    def _find_nearest(self, word: str) -> list[str]:
        if not word.isalpha():
            return []
        ids = self._tokenizer.encode([word]).sequences.ids
        similarities = self._word_units @ self._units[ids].sum(0)
        n_found = min(_N_NEAREST + 1, len(similarities))
        found = self._word_ids[np.sort(np.argpartition(-similarities, n_found - 1)[:n_found])]
        return [self._tokenizer.vocabulary[index] for index in found if index != ids[0]]
