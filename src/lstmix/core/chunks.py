"""How a list of texts is shared among threads."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from lstmix.core.cores import n_threads

# For the small model, a few milliseconds' work: enough to hide Python's share, and little enough to keep the
# threads even.
_CHUNK_CHARACTERS = 100_000
# A text costs this much, beside its characters.
_TEXT_CHARACTERS = 25

Chunk = Sequence[str]
Outcome = TypeVar("Outcome")


def chunks_of(texts: Sequence[str], n_characters: int = _CHUNK_CHARACTERS) -> list[Chunk]:
    """In order. There is always one, if only an empty one."""
    if len(texts) < 2:
        return [texts]
    costs = np.fromiter(map(len, texts), np.int64, len(texts)) + _TEXT_CHARACTERS
    starts = np.flatnonzero(np.diff(costs.cumsum() // n_characters)) + 1
    return [texts[start:stop] for start, stop in pairwise([0, *starts.tolist(), len(texts)])]


def map_in_threads(function: Callable[[Chunk], Outcome], chunks: list[Chunk]) -> list[Outcome]:
    if len(chunks) == 1 or n_threads() == 1:
        return list(map(function, chunks))
    from concurrent.futures import ThreadPoolExecutor  # Only now, for a quicker first answer.

    with ThreadPoolExecutor(n_threads()) as pool:
        return list(pool.map(function, chunks))
