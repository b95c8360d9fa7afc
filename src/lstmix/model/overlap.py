"""Tells whether test rows were training rows, from fingerprints that a model keeps in place of the texts.

It keeps the lowest hashes only. Those are a random sample, which the same rule picks from other texts too.
"""

import heapq
from collections.abc import Iterable
from hashlib import blake2b

from lstmix.data.checks import duplicate_key

_N_KEPT = 1_000
_N_DIGITS = 10


def fingerprints(texts: Iterable[str]) -> str:
    return "".join(heapq.nsmallest(_N_KEPT, set(map(_hash, texts))))


def share_seen(seen: str, texts: Iterable[str]) -> float:
    """It is exact for a model of up to 1,000 labelled texts, and otherwise an estimate."""
    kept = {seen[start : start + _N_DIGITS] for start in range(0, len(seen), _N_DIGITS)}
    highest = max(kept) if len(kept) >= _N_KEPT else "f" * _N_DIGITS
    sample = [each for each in map(_hash, texts) if each <= highest]
    return sum(each in kept for each in sample) / max(len(sample), 1)


def _hash(text: str) -> str:
    return blake2b(duplicate_key(text).encode(errors="replace"), digest_size=_N_DIGITS // 2).hexdigest()
