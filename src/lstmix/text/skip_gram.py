"""Mikolov et al.'s skip-gram with negative sampling, compiled by Numba on first use."""

from contextlib import suppress

import numba
import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.text.sequences import Sequences

_N_NEGATIVES = 3
# A word that is commoner than this share of the text is skipped some of the time.
_SUBSAMPLING = 1e-4
_NOISE_POWER = 0.75
_NOISE_DRAWS = 2**18
# A pair that is scored beyond this is left alone.
_MAX_SCORE = 6.0


class SkipGram:
    """`counts` [n_words] are the corpus's. A word with none is never read. `vectors` are the result."""

    def __init__(self, counts: Ints, width: int, window: int, random: np.random.Generator) -> None:
        self.vectors = random.uniform(-1 / width, 1 / width, (len(counts), width)).astype(np.float32)
        self._outputs = np.zeros_like(self.vectors)
        self._window = window
        self._random = random
        rarity = _SUBSAMPLING * counts.sum() / counts.clip(1)
        self._keep_prob = np.where(counts > 0, np.sqrt(rarity) + rarity, 0)
        self._noise_shares = counts**_NOISE_POWER / (counts**_NOISE_POWER).sum()

    def learn(self, texts: Sequences, rate: float) -> None:
        random = self._random
        is_kept = random.random(len(texts.ids)) < self._keep_prob[texts.ids]
        words = texts.ids[is_kept]
        # Nearer words count for more, as a window of any width takes them in.
        reaches = random.integers(1, self._window + 1, len(words))
        n_draws = min(_N_NEGATIVES * int(2 * reaches.sum()) + 1, _NOISE_DRAWS)
        noise = np.repeat(np.arange(len(self.vectors)), random.multinomial(n_draws, self._noise_shares))
        random.shuffle(noise)
        _learn(self.vectors, self._outputs, words, texts.rows[is_kept], reaches, noise, np.float32(rate))


@numba.njit(nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _learn(
    vectors: Floats, outputs: Floats, words: Ints, texts: Ints, reaches: Ints, noise: Ints, rate: np.float32
) -> None:
    """Each word's neighbours learn to tell it from words of the `noise`. `texts` has each word's text."""
    width = vectors.shape[1]
    change = np.empty(width, np.float32)
    turn = 0
    for centre in range(len(words)):
        for place in range(max(centre - reaches[centre], 0), min(centre + reaches[centre] + 1, len(words))):
            if place == centre or texts[place] != texts[centre]:
                continue
            word = words[place]
            change[:] = 0
            _contrast(vectors[word], outputs[words[centre]], True, rate, change)
            for _ in range(_N_NEGATIVES):
                turn = turn + 1 if turn + 1 < len(noise) else 0
                if noise[turn] != words[centre]:
                    _contrast(vectors[word], outputs[noise[turn]], False, rate, change)
            for column in range(width):
                vectors[word, column] += change[column]


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _contrast(vector: Floats, output: Floats, is_true: bool, rate: np.float32, change: Floats) -> None:
    """A step of logistic regression on one pair. It moves `output`, and adds `vector`'s move to `change`."""
    score = np.float32(0)
    for column in range(len(vector)):
        score += vector[column] * output[column]
    if abs(score) < _MAX_SCORE:
        step = rate * (np.float32(is_true) - np.float32(1) / (np.float32(1) + np.exp(-score)))
        for column in range(len(vector)):
            change[column] += step * output[column]
            output[column] += step * vector[column]


# Numba raises this where it finds no folder that it can write. Each run then compiles for itself.
with suppress(RuntimeError):
    _learn.enable_caching()
