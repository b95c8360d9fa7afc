"""From texts to the probabilities of their labels. Nothing here needs torch."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lstmix.core.arrays import Bools, Floats
from lstmix.core.messages import counted
from lstmix.data import Label, match_labels
from lstmix.data.predictions import Prediction
from lstmix.linear.model import LinearModel
from lstmix.model.certainty import certainty
from lstmix.model.record import Record
from lstmix.runtime.scorer import Scorer
from lstmix.tasks.base import Task
from lstmix.text.sequences import Sequences
from lstmix.text.tokenizer import Tokenizer

_TEXTS_PER_CHUNK = 4_096
_TEXTS_PER_THREAD = 512
_MAX_THREADS = 4


class Scored(NamedTuple):
    """Calibrated `probabilities` [n_texts, n_labels]. `is_cut` [n_texts] marks the texts that were cut."""

    probabilities: Floats
    is_cut: Bools


@dataclass(eq=False)
class Classifier(ABC):
    """One model, or an ensemble. `folder` is where it was loaded from, if anywhere."""

    record: Record
    history: list[dict[str, Any]]
    folder: Path | None = field(default=None, init=False)

    @cached_property
    def task(self) -> Task:
        return self.record.make_task()

    @property
    def labels(self) -> list[Label]:
        return self.record.labels

    @property
    def max_tokens(self) -> int:
        return self.record.settings.text.max_tokens

    def has_label(self, label: Label) -> bool:
        """In any spelling that counts as the same."""
        return match_labels([label], self.labels)[0] in self.labels

    def cut_warnings(self, n_cut: int) -> list[str]:
        return [f"Cut {counted(n_cut, 'text')} to {self.max_tokens:,} tokens."] if n_cut else []

    @property
    @abstractmethod
    def models(self) -> list["Model"]:
        """An ensemble's members, or this model alone."""

    def chosen(self, probabilities: Floats) -> Bools:
        """The best guesses, whether or not they are `answered`."""
        return self.task.chosen(probabilities)

    def answered(self, probabilities: Floats) -> Bools:
        """[n_texts]: false where the model's rule leaves a text to a person."""
        if not (rule := self.record.rule):
            return np.ones(len(probabilities), bool)
        return np.asarray(certainty(self.task, probabilities, rule.familiarity_weight) >= rule.threshold)

    def predictions(
        self, probabilities: Floats, top_k: int = 0, min_confidence: float = 0.0
    ) -> list[Prediction]:
        floors = np.where(self.answered(probabilities), min_confidence, np.inf)
        return self.task.predictions(probabilities, top_k, floors)

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return self.score(texts).probabilities

    @abstractmethod
    def score(self, texts: Sequence[str]) -> Scored:
        """A text's row does not depend on the other texts."""

    @abstractmethod
    def contributions(self, text: str) -> tuple[list[str], Floats]:
        """The words that were read, and what each adds to each label's logit, [n_words, n_labels]."""


@dataclass(eq=False)
class Model(Classifier):
    tokenizer: Tokenizer
    network: Scorer
    linear: LinearModel | None
    initial_vectors: Floats | None

    @property
    def models(self) -> list["Model"]:
        return [self]

    def score(self, texts: Sequence[str]) -> Scored:
        # ONNX Runtime works without Python's lock, so one thread's network runs while another tokenizes.
        is_threaded = self.record.export and len(texts) > _TEXTS_PER_THREAD
        size = _TEXTS_PER_THREAD if is_threaded else _TEXTS_PER_CHUNK
        chunks = [texts[start : start + size] for start in range(0, max(len(texts), 1), size)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            parts, cuts = zip(*(pool.map if is_threaded else map)(self._score, chunks), strict=True)
        return Scored(np.concatenate(parts), np.concatenate(cuts))

    def _score(self, texts: Sequence[str]) -> Scored:
        sequences, is_cut = self.tokenizer.encode(texts)
        return Scored(self.task.probabilities(self.logits(sequences)), is_cut)

    def logits(self, texts: Sequences) -> Floats:
        scales = self.record.calibration
        logits = scales.network * self.network.score(texts)
        if self.linear:
            logits += scales.linear * self.linear.logits(texts)
        return logits

    def contributions(self, text: str) -> tuple[list[str], Floats]:
        scales = self.record.calibration
        sequence = self.tokenizer.encode([text]).sequences
        states, weights = self.network.trace(sequence)
        if self.record.settings.network.pooling == "max":
            # Each unit's maximum is put down to the token at which it was reached, less what is usual for it.
            states = states.clip(0 if self.record.settings.network.relu else -1)
            usual = states.sum(0) / (len(states) + 1)  # With the blank first state: a lone word has weight.
            states = (states - usual) * (np.arange(len(states))[:, None] == states.argmax(0))
        result = scales.network * states @ weights.T
        if self.linear:
            result += scales.linear * self.linear.contributions(sequence)
        words, owners = self.tokenizer.words(text)
        by_word = np.zeros((len(words), len(self.labels)), np.float32)
        np.add.at(by_word, owners, result)
        return words, by_word


@dataclass(eq=False)
class Ensemble(Classifier):
    """Sachan et al.'s interpolation: the members' probabilities, weighted by `record.members`."""

    members: list[Model]

    @property
    def models(self) -> list[Model]:
        return self.members

    def score(self, texts: Sequence[str]) -> Scored:
        each, cuts = zip(*(member.score(texts) for member in self.members), strict=True)
        return Scored(np.asarray(np.average(each, 0, self.record.members), np.float32), np.any(cuts, 0))

    def contributions(self, text: str) -> tuple[list[str], Floats]:
        """Over the members that split the text as the first, and weightiest, does."""
        each = [member.contributions(text) for member in self.members]
        alike = [index for index, (tokens, _) in enumerate(each) if tokens == each[0][0]]
        weights = [self.record.members[index] for index in alike]
        return each[0][0], np.average([each[index][1] for index in alike], 0, weights)
