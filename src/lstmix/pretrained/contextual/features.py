"""Batches of contextual features, computed once for each text while the cache has room."""

import sys
from collections.abc import Iterator, Sequence
from typing import Protocol

import torch
from torch import Tensor

Words = tuple[str, ...]

_GROUP_WORDS = 16_384
_ENTRY_BYTES = 512
_HALF_MAX = torch.finfo(torch.float16).max


class Reader(Protocol):
    """A frozen model."""

    n_layers: int
    width: int
    fingerprint: str

    def states(self, texts: Sequence[Words]) -> list[Tensor]:
        """[n_words, n_layers, width] for each text. No text is empty."""


class Features:
    """Not a module, so that the frozen weights stay out of a network's optimiser and saved state.

    With a cache, every value is rounded to fp16, kept or not, so that none depends on what came before.
    A full cache evicts nothing: epochs visit each text in turn, so a new entry is worth no more than an old.
    """

    def __init__(self, reader: Reader, device: torch.device, cache_bytes: int) -> None:
        self.n_layers = reader.n_layers
        self.width = reader.width
        self.fingerprint = reader.fingerprint
        self._reader = reader
        self._device = device
        self._cache: dict[Words, Tensor] = {}
        self._free_bytes = cache_bytes
        self._rounds = cache_bytes > 0

    @torch.no_grad()
    def __call__(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """[longest, n_texts, n_layers, width] in fp32: a row for each word, and zeros at padding."""
        keys = [tuple(text) for text in texts]
        found = {key: self._cache[key] for key in keys if key in self._cache}
        for group in _groups([key for key in dict.fromkeys(keys) if key and key not in found]):
            with torch.autocast(self._device.type, enabled=False):
                found.update(zip(group, map(self._keep, group, self._reader.states(group)), strict=True))
        shape = (max(map(len, keys), default=0), len(keys), self.n_layers, self.width)
        features = torch.zeros(shape, dtype=torch.float32, device=self._device)
        for column, key in enumerate(keys):
            if key:
                features[: len(key), column] = found[key].to(self._device)
        return features

    def _keep(self, key: Words, states: Tensor) -> Tensor:
        if not self._rounds:
            return states
        states = states.clamp(-_HALF_MAX, _HALF_MAX).half().cpu()
        size = states.nbytes + sys.getsizeof(key) + sum(map(sys.getsizeof, key)) + _ENTRY_BYTES
        if size <= self._free_bytes:
            self._cache[key] = states
            self._free_bytes -= size
        return states


def _groups(texts: list[Words]) -> Iterator[list[Words]]:
    """Texts of like length, few enough at a time to bound a reader's memory."""
    texts = sorted(texts, key=len, reverse=True)
    start = 0
    while start < len(texts):
        count = max(1, _GROUP_WORDS // len(texts[start]))
        yield texts[start : start + count]
        start += count
