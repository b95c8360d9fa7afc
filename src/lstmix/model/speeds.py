"""How many texts a second a model labels on this machine, with its second opinion and without."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lstmix.model.classifier import Model

_SMALL_TEXTS = 200
_ENCODER_TEXTS = 16


class Speeds(NamedTuple):
    small: float
    paired: float


def measure_speeds(model: Model, texts: Sequence[str]) -> Speeds | None:
    """The share of second opinions is the held-out rows', as a model is too sure of its own `texts`."""
    summary = model.record.summary.second_opinion
    if not (model.second_opinion and summary):
        return None
    small = _seconds_each(model.small().score, texts, _SMALL_TEXTS)
    encoder = _seconds_each(model.second_opinion.logits, texts, _ENCODER_TEXTS)
    return Speeds(1 / small, 1 / (small + summary.share * encoder))


def _seconds_each(score: Callable[[Sequence[str]], object], texts: Sequence[str], n_texts: int) -> float:
    sample = texts[:: len(texts) // n_texts + 1]
    score(sample[:1])  # The first call opens things.
    started = time.perf_counter()
    score(sample)
    return (time.perf_counter() - started) / len(sample)
