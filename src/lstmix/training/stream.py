"""An endless, shuffled supply of batches."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from lstmix.core.arrays import Ints
from lstmix.text.sequences import Sequences

# Texts are sorted by length within pools this many batches large: little padding, yet new batch-mates.
_BATCHES_PER_POOL = 100


def epoch(
    sequences: Sequences, batch_tokens: int, random: np.random.Generator, batch_texts: int | None = None
) -> list[Ints]:
    """Every row once, in batches of similar length that hold at most `batch_tokens`, padding included."""
    rows = random.permutation(len(sequences))
    n_batches = max(
        int(sequences.lengths.sum()) / batch_tokens, len(rows) / batch_texts if batch_texts else 0
    )
    n_pools = math.ceil(n_batches / _BATCHES_PER_POOL)
    batches = [
        batch
        for pool in np.array_split(rows, n_pools)
        for batch in sequences.batches(pool, batch_tokens, batch_texts)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def stream(
    sequences: Sequences, batch_tokens: int, seed: Sequence[int], batch_texts: int | None = None
) -> Iterator[Ints]:
    for number in count():
        yield from epoch(sequences, batch_tokens, np.random.default_rng([*seed, number]), batch_texts)
