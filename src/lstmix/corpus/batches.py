"""An endless, shuffled supply of batches, from the `lengths` [n_texts] of the texts."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from lstmix.core.arrays import Ints
from lstmix.text.sequences import batches_by_length

# Texts are sorted by length within buckets this many batches large: little padding, yet new batch-mates.
_BATCHES_PER_BUCKET = 100


def epoch(
    lengths: Ints, batch_tokens: int, random: np.random.Generator, batch_texts: int | None = None
) -> list[Ints]:
    """Every row once, in batches of similar length that hold at most `batch_tokens`, padding included."""
    rows = random.permutation(len(lengths))
    n_batches = max(int(lengths.sum()) / batch_tokens, len(rows) / batch_texts if batch_texts else 0)
    buckets = np.array_split(rows, math.ceil(n_batches / _BATCHES_PER_BUCKET))
    batches = [
        batch for bucket in buckets for batch in batches_by_length(lengths, bucket, batch_tokens, batch_texts)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def stream(
    lengths: Ints, batch_tokens: int, seed: Sequence[int], batch_texts: int | None = None
) -> Iterator[Ints]:
    for number in count():
        yield from epoch(lengths, batch_tokens, np.random.default_rng([*seed, number]), batch_texts)
