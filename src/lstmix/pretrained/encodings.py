"""An encoder's vectors [n_layers, width] for a run's texts. Reading is slow, so each is read once."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.pretrained.encoder import Encoder

_TOKENS_PER_CALL = 20_000
_TOKENS_PER_TIMED_CALL = 2_000


class Encodings:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._vectors: dict[str, Floats] = {}

    def read(
        self,
        texts: Sequence[str],
        lengths: Ints,
        *,
        max_tokens: float,
        seconds: float,
        seed: int,
        report: Callable[[float], None],
    ) -> None:
        """Reads a random sample of up to `max_tokens`, or as much of it as `seconds` allow."""
        deadline = time.monotonic() + seconds
        rows = np.random.default_rng(seed).permutation(len(texts))
        totals = np.cumsum(np.minimum(lengths[rows], self.encoder.max_tokens))
        tokens_per_call = _TOKENS_PER_TIMED_CALL if np.isfinite(seconds) else _TOKENS_PER_CALL
        calls = totals[totals <= round(max_tokens)] // tokens_per_call
        for call in np.unique(calls):
            report(call / (calls[-1] + 1))
            wanted = dict.fromkeys(texts[row] for row in rows[np.flatnonzero(calls == call)])
            if new := [text for text in wanted if text not in self._vectors]:
                self._vectors.update(zip(new, self.encoder.layers(new), strict=True))
            if time.monotonic() > deadline:
                break

    def known(self, texts: Sequence[str]) -> tuple[Ints, Floats]:
        """The rows that have been read, and their vectors."""
        rows = np.flatnonzero([text in self._vectors for text in texts])
        return rows, np.array([self._vectors[texts[row]] for row in rows.tolist()], np.float32)
