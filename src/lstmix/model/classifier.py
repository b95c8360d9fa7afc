"""From texts to the probabilities of their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lstmix.data import Label
from lstmix.model.record import Record
from lstmix.model.tasks import Bools, Task
from lstmix.nn.network import Network
from lstmix.text.ngrams import LinearModel
from lstmix.text.sequences import Floats
from lstmix.text.tokenizer import Tokenizer

_TEXTS_PER_CHUNK = 4_096


@dataclass(eq=False)
class Model:
    """`n_cut` counts the texts, of all that were scored, that ran past `max_tokens`."""

    record: Record
    tokenizer: Tokenizer
    network: Network
    linear: LinearModel | None
    history: list[dict[str, Any]]
    initial_vectors: Floats | None
    n_cut: int = field(default=0, init=False)

    @cached_property
    def task(self) -> Task:
        return self.record.make_task()

    @property
    def labels(self) -> list[Label]:
        return self.record.labels

    @property
    def max_tokens(self) -> int:
        return self.tokenizer.max_tokens

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """[n_texts, n_labels], calibrated. A text's row does not depend on the other texts."""
        scales = self.record.calibration
        result = np.empty((len(texts), len(self.labels)), np.float32)
        for start in range(0, len(texts), _TEXTS_PER_CHUNK):
            sequences, n_cut = self.tokenizer.encode(texts[start : start + _TEXTS_PER_CHUNK])
            self.n_cut += n_cut
            logits = scales.network * self.network.score(sequences)
            if self.linear:
                logits += scales.linear * self.linear.logits(sequences)
            result[start : start + len(sequences)] = self.task.probabilities(logits)
        return result

    def chosen(self, probabilities: Floats) -> Bools:
        return self.task.chosen(probabilities)
