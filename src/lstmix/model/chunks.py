"""How a model shares a list of texts among threads."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

# A few milliseconds' work: enough to hide Python's share, and little enough to keep the threads even.
_CHUNK_CHARACTERS = 100_000
# A text costs this much, beside its characters.
_TEXT_CHARACTERS = 25


def chunks_of(texts: Sequence[str]) -> list[Sequence[str]]:
    """In order. There is always one, if only an empty one."""
    if len(texts) < 2:
        return [texts]
    costs = np.fromiter(map(len, texts), np.int64, len(texts)) + _TEXT_CHARACTERS
    starts = np.flatnonzero(np.diff(costs.cumsum() // _CHUNK_CHARACTERS)) + 1
    return [texts[start:stop] for start, stop in pairwise([0, *starts.tolist(), len(texts)])]
