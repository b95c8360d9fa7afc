"""Tells one set of weights from another."""

import hashlib
from collections.abc import Iterable

from torch import Tensor


def fingerprint(weights: Iterable[Tensor], settings: str = "") -> str:
    """Goes by values alone, since a library's next version may rename or reorder its parameters."""
    digests = [hashlib.sha256(weight.detach().cpu().contiguous().numpy().data).digest() for weight in weights]
    return hashlib.sha256(b"".join(sorted(digests)) + settings.encode()).hexdigest()[:16]
