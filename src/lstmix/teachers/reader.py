"""An encoder's vectors for a run's texts. Each is read once, as reading is the slowest part of a run."""

import time

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.core.progress import Monitor, Stage
from lstmix.pretrained.encoder import Encoder
from lstmix.text.texts import Texts

_TOKENS_PER_CALL = 20_000
_TOKENS_PER_TIMED_CALL = 4_000


class Reader:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._vectors: dict[str, Floats] = {}

    def read(
        self, texts: Texts, max_tokens: int, seconds: float, seed: int, stage: Stage, monitor: Monitor
    ) -> None:
        """Reads a random sample of up to `max_tokens`, or as much of it as `seconds` allow."""
        deadline = time.monotonic() + seconds
        rows = np.random.default_rng(seed).permutation(len(texts))
        totals = np.cumsum(np.minimum(texts.sequences.lengths[rows], self.encoder.max_tokens))
        calls = totals[totals <= max_tokens] // (
            _TOKENS_PER_TIMED_CALL if np.isfinite(seconds) else _TOKENS_PER_CALL
        )
        for call in np.unique(calls):
            monitor.progress(stage, call / (calls[-1] + 1))
            wanted = dict.fromkeys(texts.raw[row] for row in rows[np.flatnonzero(calls == call)])
            if new := [text for text in wanted if text not in self._vectors]:
                self._vectors.update(zip(new, self.encoder.vectors(new), strict=True))
            if time.monotonic() > deadline:
                break

    def recall(self, texts: Texts, vectors: Floats) -> None:
        """Takes back what `known` gave."""
        self._vectors.update(zip(texts.raw, vectors, strict=True))

    def known(self, texts: Texts) -> tuple[Ints, Floats]:
        """The rows that have been read, and their vectors."""
        rows = np.flatnonzero([text in self._vectors for text in texts.raw])
        return rows, np.array([self._vectors[texts.raw[row]] for row in rows], np.float32)
