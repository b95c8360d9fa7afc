"""An endless, shuffled supply of batches."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from lstmix.text.sequences import Ints, Sequences

# Texts are sorted by length within pools this many batches large: little padding, yet new batch-mates.
_BATCHES_PER_POOL = 100


def epoch(sequences: Sequences, batch_tokens: int, random: np.random.Generator) -> list[Ints]:
    """Every row once, in batches of similar length that hold at most `batch_tokens`, padding included."""
    rows = random.permutation(len(sequences))
    n_pools = -(-int(sequences.lengths.sum()) // (_BATCHES_PER_POOL * batch_tokens))
    batches = [
        batch for pool in np.array_split(rows, n_pools) for batch in sequences.batches(pool, batch_tokens)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def stream(sequences: Sequences, batch_tokens: int, seed: Sequence[int]) -> Iterator[Ints]:
    for number in count():
        yield from epoch(sequences, batch_tokens, np.random.default_rng([*seed, number]))
