"""Tells whether test rows were training rows, from fingerprints that a model keeps in place of the texts.

A large model keeps only the lowest hashes. They are a random sample, and pick one of other texts too.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from lstmix.core.arrays import Bools
from lstmix.data.checks import duplicate_key

_N_KEPT = 100_000


def fingerprints(texts: Iterable[str]) -> np.ndarray:
    return merged([_hashes(texts)])


def merged(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate(list(parts)))[:_N_KEPT]


def are_seen(seen: np.ndarray, texts: Iterable[str]) -> Bools:
    """Only a model whose fingerprints `are_complete` knows every text of its own."""
    return np.isin(_hashes(texts), seen)


def are_complete(seen: np.ndarray) -> bool:
    return len(seen) < _N_KEPT


def share_seen(seen: np.ndarray, texts: Iterable[str]) -> float:
    sample = _hashes(texts)
    if not are_complete(seen):
        sample = sample[sample <= seen[-1]]
    return float(np.isin(sample, seen).sum() / max(len(sample), 1))


def share_among(seen: np.ndarray, texts: Iterable[str]) -> float:
    """The share of what was `seen` that is among `texts`."""
    return float(np.isin(seen, _hashes(texts)).sum() / max(len(seen), 1))


def _hashes(texts: Iterable[str]) -> np.ndarray:
    digests = (
        blake2b(duplicate_key(text).encode(errors="replace"), digest_size=4).digest() for text in texts
    )
    return np.frombuffer(b"".join(digests), "<u4")
