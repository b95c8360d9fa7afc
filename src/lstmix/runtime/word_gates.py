"""The first layer's product with a word's vector depends on the word alone, so it is looked up."""

import os
import threading
from collections.abc import Callable

import numpy as np

from lstmix.core.arrays import Floats, aligned_empty

_MAX_KEPT_BYTES = 256_000_000
_WORDS_PER_PRODUCT = 1_024

_adding = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child would otherwise wait for a thread that it does not have.
    os.register_at_fork(
        before=_adding.acquire, after_in_parent=_adding.release, after_in_child=_adding.release
    )


class WordGates:
    """A word's row is worked out when it is first met: a start is quick, and unused rows take no memory."""

    def __init__(self, n_words: int, width: int, gates_of: Callable[[np.ndarray], Floats]) -> None:
        self._gates_of = gates_of
        self._is_kept = 4 * n_words * width <= _MAX_KEPT_BYTES
        self._gates = aligned_empty((n_words * self._is_kept, width))
        self._row_of = np.full(n_words, -1, np.int32)

    def look_up(self, ids: np.ndarray) -> tuple[Floats, np.ndarray]:
        """A table of gates, and each token's row in it."""
        if not self._is_kept:
            words, places = np.unique(ids, return_inverse=True)
            return self._gates_of(words), places.astype(np.int32)
        rows = self._row_of.take(ids)
        if len(rows) and rows[rows.argmin()] < 0:  # For one text, `min` takes several times as long.
            self._add(ids[rows < 0])
            rows = self._row_of.take(ids)
        return self._gates, rows

    def _add(self, ids: np.ndarray) -> None:
        with _adding:
            new = np.flatnonzero(np.bincount(ids[self._row_of[ids] < 0]))
            for start in range(0, len(new), _WORDS_PER_PRODUCT):
                words = new[start : start + _WORDS_PER_PRODUCT]
                rows = self._row_of.max() + 1 + np.arange(len(words))
                self._gates[rows] = self._gates_of(words)
                self._row_of[words] = rows  # Last, as other threads read this without the lock.
