"""Many texts' token ids in one array."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lstmix.core.arrays import Ints

PAD_ID = 0
UNKNOWN_ID = 1


# The columns of `Sequences.tags`: a token's distance from each entity, then the id of each of its tags.
N_DISTANCES = 2
MAX_DISTANCE = 100


@dataclass(frozen=True)
class Sequences:
    """`ids` [n_tokens] holds the texts end to end; `lengths` [n_texts] are all 1 or more.

    Relations have `tags` [n_tokens, n_columns]. `words` [n_tokens] spells the tokens for contextual features.
    """

    ids: NDArray[np.int32]
    lengths: Ints
    tags: NDArray[np.int16] | None = None
    words: NDArray[np.object_] | None = None

    @classmethod
    def of(cls, rows: Sequence[Sequence[int] | Ints]) -> "Sequences":
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, lengths.sum()), lengths)

    @classmethod
    def join(cls, parts: Iterable["Sequences"]) -> "Sequences":
        columns = zip(
            *((p.ids, p.lengths, p.tags, p.words) for p in list(parts) or [cls.of([])]), strict=True
        )
        ids, lengths, tags, words = columns
        extras = (None if column[0] is None else np.concatenate(column) for column in (tags, words))
        return cls(np.concatenate(ids), np.concatenate(lengths), *extras)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def rows(self) -> Ints:
        """The text to which each token belongs."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def distances(self) -> NDArray[np.int16]:
        """[n_tokens, 2]: each token's distance from both entities."""
        if self.tags is None:
            raise ValueError("these texts mark no entities")
        return self.tags[:, :N_DISTANCES]

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return (self.ids[start : start + n] for start, n in zip(self.starts, self.lengths, strict=True))

    def take(self, rows: Ints) -> "Sequences":
        lengths = self.lengths[rows]
        places = np.repeat(self.starts[rows] - (np.cumsum(lengths) - lengths), lengths)
        places += np.arange(len(places))
        return self._select(places, lengths)

    def _select(self, places: Ints | slice, lengths: Ints) -> "Sequences":
        tags = None if self.tags is None else self.tags[places]
        return Sequences(self.ids[places], lengths, tags, None if self.words is None else self.words[places])

    def chunks(self, n_texts: int) -> Iterator["Sequences"]:
        """Views of up to `n_texts` texts each, in order. There is always one, if only an empty one."""
        end = 0
        for first in range(0, max(len(self), 1), n_texts):
            lengths = self.lengths[first : first + n_texts]
            start = end
            end = end + int(lengths.sum())
            yield self._select(slice(start, end), lengths)

    def sample(self, max_tokens: int, seed: int) -> Ints:
        """Random rows, in order, that hold about `max_tokens` between them: all, if they fit."""
        rows = np.random.default_rng(seed).permutation(len(self))
        return np.sort(rows[: np.searchsorted(np.cumsum(self.lengths[rows]), max_tokens) + 1])

    def padded(self, rows: Ints) -> Ints:
        """The ids of `rows` as [longest, n_rows], padded at the end."""
        steps = np.arange(self.lengths[rows].max())[:, None]
        ids = self.ids.take(self.starts[rows] + steps, mode="clip")
        return np.where(steps < self.lengths[rows], ids, PAD_ID).astype(np.int64)

    def padded_tags(self, rows: Ints) -> Ints | None:
        """[longest, n_rows, n_columns]. What stands at the padding is in range, and means nothing."""
        if self.tags is None:
            return None
        steps = np.minimum(np.arange(self.lengths[rows].max())[:, None], self.lengths[rows] - 1)
        return self.tags[self.starts[rows] + steps].astype(np.int64)

    def spelled(self, rows: Ints) -> list[list[str]] | None:
        if self.words is None:
            return None
        return [self.words[self.starts[row] :][: self.lengths[row]].tolist() for row in rows]

    def batches(self, rows: Ints, max_tokens: int, max_texts: int | None = None) -> list[Ints]:
        return batches_by_length(self.lengths, rows, max_tokens, max_texts)


def batches_by_length(lengths: Ints, rows: Ints, max_tokens: int, max_texts: int | None) -> list[Ints]:
    """Groups `rows` by length, so that count x longest fits `max_tokens`. A longer text goes alone."""
    rows = rows[np.argsort(-lengths[rows], kind="stable")]
    batches = []
    start = 0
    while start < len(rows):
        count = min(max(1, max_tokens // int(lengths[rows[start]])), max_texts or len(rows))
        batches.append(rows[start : start + count])
        start += count
    return batches
