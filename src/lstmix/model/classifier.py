"""From texts to the probabilities of their labels. Nothing here needs torch."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from lstmix.core.messages import counted
from lstmix.data import Label
from lstmix.linear.ngrams import LinearModel
from lstmix.model.record import Record
from lstmix.tasks.base import Bools, Task
from lstmix.text.sequences import Floats, Sequences
from lstmix.text.words import Tokenizer

_TEXTS_PER_CHUNK, _TEXTS_PER_THREAD = 4_096, 512
_MAX_THREADS = 4


class Scorer(Protocol):
    """A network, in PyTorch or in ONNX Runtime. `lstmix.nn.network.Network` documents the methods."""

    def score(self, texts: Sequences) -> Floats: ...

    def trace(self, text: Sequences) -> tuple[Floats, Floats]: ...

    def arrays(self) -> dict[str, np.ndarray]: ...


@dataclass(eq=False)
class Classifier(ABC):
    """One model, or an ensemble. `n_cut` counts the texts, of all that were scored, that were cut."""

    record: Record
    history: list[dict[str, Any]]
    n_cut: int = field(default=0, init=False)

    @cached_property
    def task(self) -> Task:
        return self.record.make_task()

    @property
    def labels(self) -> list[Label]:
        return self.record.labels

    @property
    def max_tokens(self) -> int:
        return self.record.settings.text.max_tokens

    @property
    def cut_warnings(self) -> list[str]:
        return [f"Cut {counted(self.n_cut, 'text')} to {self.max_tokens:,} tokens."] if self.n_cut else []

    @property
    @abstractmethod
    def models(self) -> list["Model"]:
        """An ensemble's members, or this model alone."""

    def chosen(self, probabilities: Floats) -> Bools:
        return self.task.chosen(probabilities)

    @abstractmethod
    def probabilities(self, texts: Sequence[str]) -> Floats:
        """[n_texts, n_labels], calibrated. A text's row does not depend on the other texts."""

    @abstractmethod
    def contributions(self, text: str) -> tuple[list[str], Floats]:
        """The tokens that were read, and what each adds to each label's logit, [n_tokens, n_labels]."""


@dataclass(eq=False)
class Model(Classifier):
    tokenizer: Tokenizer
    network: Scorer
    linear: LinearModel | None
    initial_vectors: Floats | None

    @property
    def models(self) -> list["Model"]:
        return [self]

    def probabilities(self, texts: Sequence[str]) -> Floats:
        # ONNX Runtime works without Python's lock, so one thread's network runs while another tokenizes.
        is_threaded = self.record.export and len(texts) > _TEXTS_PER_THREAD
        size = _TEXTS_PER_THREAD if is_threaded else _TEXTS_PER_CHUNK
        chunks = [texts[start : start + size] for start in range(0, max(len(texts), 1), size)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            parts, cuts = zip(*(pool.map if is_threaded else map)(self._probabilities, chunks), strict=True)
        self.n_cut += sum(cuts)
        return np.concatenate(parts)

    def _probabilities(self, texts: Sequence[str]) -> tuple[Floats, int]:
        scales, (sequences, n_cut) = self.record.calibration, self.tokenizer.encode(texts)
        logits = scales.network * self.network.score(sequences)
        if self.linear:
            logits += scales.linear * self.linear.logits(sequences)
        return self.task.probabilities(logits), n_cut

    def contributions(self, text: str) -> tuple[list[str], Floats]:
        scales, sequence = self.record.calibration, self.tokenizer.encode([text])[0]
        states, weights = self.network.trace(sequence)
        if self.record.settings.network.pooling == "max":
            # Each unit's maximum is put down to the token at which it was reached, less what is usual for it.
            states = states.clip(0 if self.record.settings.network.relu else -1)
            usual = states.sum(0) / (len(states) + 1)  # With the blank first state: a lone word has weight.
            states = (states - usual) * (np.arange(len(states))[:, None] == states.argmax(0))
        result = scales.network * states @ weights.T
        if self.linear:
            result += scales.linear * self.linear.contributions(sequence)
        return self.tokenizer.tokens(text), result


@dataclass(eq=False)
class Ensemble(Classifier):
    """Sachan et al.'s interpolation: the members' probabilities, weighted by `record.members`."""

    members: list[Model]

    @property
    def models(self) -> list[Model]:
        return self.members

    def probabilities(self, texts: Sequence[str]) -> Floats:
        each = [member.probabilities(texts) for member in self.members]
        self.n_cut = max(member.n_cut for member in self.members)
        return np.asarray(np.average(each, 0, self.record.members), np.float32)

    def contributions(self, text: str) -> tuple[list[str], Floats]:
        """Over the members that split the text as the first, and weightiest, does."""
        each = [member.contributions(text) for member in self.members]
        alike = [index for index, (tokens, _) in enumerate(each) if tokens == each[0][0]]
        weights = [self.record.members[index] for index in alike]
        return each[0][0], np.average([each[index][1] for index in alike], 0, weights)
