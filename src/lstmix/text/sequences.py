"""Many texts' token ids in one array."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

PAD_ID, UNKNOWN_ID = 0, 1


@dataclass(frozen=True)
class Sequences:
    """`ids` [n_tokens] holds the texts end to end; `lengths` [n_texts] are all 1 or more."""

    ids: NDArray[np.int32]
    lengths: Ints

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Sequences":
        lengths = np.array([len(row) for row in rows], dtype=np.int64)
        return cls(np.array([token for row in rows for token in row], dtype=np.int32), lengths)

    @classmethod
    def join(cls, parts: Iterable["Sequences"]) -> "Sequences":
        parts = [cls.of([]), *parts]
        return cls(np.concatenate([p.ids for p in parts]), np.concatenate([p.lengths for p in parts]))

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def rows(self) -> Ints:
        """The text to which each token belongs."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return (self.ids[start : start + n] for start, n in zip(self.starts, self.lengths, strict=True))

    def take(self, rows: Ints) -> "Sequences":
        pieces = [self.ids[s : s + n] for s, n in zip(self.starts[rows], self.lengths[rows], strict=True)]
        return Sequences(np.concatenate([self.ids[:0], *pieces]), self.lengths[rows])

    def chunks(self, n_texts: int) -> Iterator["Sequences"]:
        """Views of up to `n_texts` texts each, in order. There is always one, if only an empty one."""
        end = 0
        for first in range(0, max(len(self), 1), n_texts):
            lengths = self.lengths[first : first + n_texts]
            start, end = end, end + int(lengths.sum())
            yield Sequences(self.ids[start:end], lengths)

    def sample(self, max_tokens: int, seed: int) -> Ints:
        """Random rows, in order, that hold about `max_tokens` between them: all, if they fit."""
        rows = np.random.default_rng(seed).permutation(len(self))
        return np.sort(rows[: np.searchsorted(np.cumsum(self.lengths[rows]), max_tokens) + 1])

    def padded(self, rows: Ints) -> Ints:
        """The ids of `rows` as [longest, n_rows], padded at the end."""
        steps = np.arange(self.lengths[rows].max())[:, None]
        ids = self.ids.take(self.starts[rows] + steps, mode="clip")
        return np.where(steps < self.lengths[rows], ids, PAD_ID).astype(np.int64)

    def batches(self, rows: Ints, max_tokens: int) -> list[Ints]:
        """Groups `rows` by length, so that count x longest fits `max_tokens`. A longer text goes alone."""
        rows = rows[np.argsort(-self.lengths[rows], kind="stable")]
        batches, start = [], 0
        while start < len(rows):
            count = max(1, max_tokens // int(self.lengths[rows[start]]))
            batches.append(rows[start : start + count])
            start += count
        return batches
