"""The encoder and its head, which join in on the texts that the small model is unsure of."""

from collections.abc import Sequence
from dataclasses import dataclass

from lstmix.core.arrays import Floats
from lstmix.model.head import Head
from lstmix.pretrained.onnx_encoder import OnnxEncoder


@dataclass(frozen=True)
class SecondOpinion:
    """How it is used is in the model's record, under `second_opinion`."""

    encoder: OnnxEncoder
    head: Head

    def logits(self, texts: Sequence[str]) -> Floats:
        return self.head.logits(self.encoder.vectors(texts))
