"""The encoder and its head, which join in on the texts that the small model is unsure of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.model.head import Head
from lstmix.pretrained.onnx_encoder import OnnxEncoder

# A text's vectors take some kilobytes, so only this many are held at once.
_TEXTS_PER_BATCH = 10_000


class VectorCache:
    """Lets several models that have the same encoder read a text once between them."""

    def __init__(self) -> None:
        self._by_encoder: dict[tuple[bytes, str, bool], dict[str, Floats]] = {}

    def vectors(self, encoder: OnnxEncoder, texts: Sequence[str]) -> Floats:
        known = self._by_encoder.setdefault(contents_of(encoder), {})
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, encoder.vectors(new), strict=True))
        return np.stack([known[text] for text in texts])


@dataclass(frozen=True)
class SecondOpinion:
    """How it is used is in the model's record, under `second_opinion`.

    An export also has a `head_graph`, which only other languages run.
    """

    encoder: OnnxEncoder
    head: Head
    head_graph: bytes | None = None

    def logits(self, texts: Sequence[str], cache: VectorCache | None = None) -> Floats:
        def vectors(batch: Sequence[str]) -> Floats:
            return cache.vectors(self.encoder, batch) if cache else self.encoder.vectors(batch)

        return np.concatenate([self.head.logits(vectors(batch)) for batch in batches_of(texts)])


def contents_of(encoder: OnnxEncoder) -> tuple[bytes, str, bool]:
    """Equal for two encoders that are the same."""
    return encoder.graph, encoder.tokenizer, encoder.keeps_end


def batches_of(texts: Sequence[str]) -> list[Sequence[str]]:
    """In order. There is always one, if only an empty one."""
    return [texts[start : start + _TEXTS_PER_BATCH] for start in range(0, len(texts) or 1, _TEXTS_PER_BATCH)]
