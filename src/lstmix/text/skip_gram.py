"""Mikolov et al.'s skip-gram with negative sampling, compiled by Numba on first use."""

from contextlib import suppress

import numba
import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.text.sequences import Sequences

_N_NEGATIVES = 3
_N_TARGETS = 1 + _N_NEGATIVES
# A word that is commoner than this share of the text is skipped some of the time.
_SUBSAMPLING = 1e-4
_NOISE_POWER = 0.75
_NOISE_DRAWS = 2**20
# Below this, a score's sigmoid could overflow.
_LEAST_SCORE = np.float32(-20)


class SkipGram:
    """`counts` [n_words] are the corpus's. A word with none is never read. `vectors` are the result."""

    def __init__(self, counts: Ints, width: int, window: int, random: np.random.Generator) -> None:
        self.vectors = random.uniform(-1 / width, 1 / width, (len(counts), width)).astype(np.float32)
        self._outputs = np.zeros_like(self.vectors)
        self._window = window
        self._random = random
        rarity = _SUBSAMPLING * counts.sum() / counts.clip(1)
        self._keep_prob = np.where(counts > 0, np.sqrt(rarity) + rarity, 0)
        shares = counts**_NOISE_POWER / (counts**_NOISE_POWER).sum()
        self._noise_words = np.repeat(np.arange(len(counts)), random.multinomial(_NOISE_DRAWS, shares))

    def learn(self, texts: Sequences, rate: float) -> None:
        random = self._random
        is_kept = random.random(len(texts.ids)) < self._keep_prob[texts.ids]
        words = texts.ids[is_kept]
        # Nearer words count for more, as a window of any width takes them in.
        reaches = random.integers(1, self._window + 1, len(words))
        noise = self._noise_words[random.integers(len(self._noise_words), size=(len(words), _N_NEGATIVES))]
        targets = np.column_stack([words, noise])
        _learn(self.vectors, self._outputs, targets, texts.rows[is_kept], reaches, np.float32(rate))


@numba.njit(nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _learn(
    vectors: Floats, outputs: Floats, targets: Ints, texts: Ints, reaches: Ints, rate: np.float32
) -> None:
    """A row of `targets` has a word, and then noise from which its neighbours learn to tell it.

    The neighbours share that noise, as in Ji et al. (2016), so that its vectors are fetched only once.
    `texts` has each word's text.
    """
    width = vectors.shape[1]
    fetched = np.empty((_N_TARGETS, width), np.float32)
    steps = np.empty(_N_TARGETS, np.float32)
    for centre in range(len(targets)):
        for target in range(_N_TARGETS):
            for column in range(width):
                fetched[target, column] = outputs[targets[centre, target], column]
        for place in range(max(centre - reaches[centre], 0), min(centre + reaches[centre] + 1, len(targets))):
            if place != centre and texts[place] == texts[centre]:
                _contrast(vectors, targets[place, 0], fetched, rate, steps)
        # The word itself goes back last, in case it is also among its noise.
        for target in range(_N_TARGETS - 1, -1, -1):
            for column in range(width):
                outputs[targets[centre, target], column] = fetched[target, column]


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _contrast(vectors: Floats, word: int, outputs: Floats, rate: np.float32, steps: Floats) -> None:
    """A step of logistic regression, in which only the first of the `outputs` is the `word`'s neighbour."""
    one = np.float32(1)
    for target in range(_N_TARGETS):
        score = np.float32(0)
        for column in range(vectors.shape[1]):
            score += vectors[word, column] * outputs[target, column]
        steps[target] = max(score, _LEAST_SCORE)
    for target in range(_N_TARGETS):
        steps[target] = rate * (np.float32(target == 0) - one / (one + np.exp(-steps[target])))
    for column in range(vectors.shape[1]):
        before = vectors[word, column]
        after = before
        for target in range(_N_TARGETS):
            after += steps[target] * outputs[target, column]
            outputs[target, column] += steps[target] * before
        vectors[word, column] = after


# Numba raises this where it finds no folder that it can write. Each run then compiles for itself.
with suppress(RuntimeError):
    _learn.enable_caching()
