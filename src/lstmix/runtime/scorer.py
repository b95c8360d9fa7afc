"""What a model asks of its network. `model/reading.py` chooses the scorer of a saved model."""

from typing import Protocol

from lstmix.core.arrays import Arrays, Floats
from lstmix.text.sequences import Sequences


class Scorer(Protocol):
    def score(self, texts: Sequences) -> Floats:
        """Logits [n_texts, n_labels], in the texts' order."""

    def trace(self, text: Sequences) -> tuple[Floats, Floats]:
        """What is pooled for one text, [n_tokens, width], and the output weights [n_labels, width]."""

    def arrays(self) -> Arrays:
        """The weights to save in `model.safetensors`."""
