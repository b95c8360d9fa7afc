"""From texts to the probabilities of their labels. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lstmix.core.arrays import Bools, Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted
from lstmix.data import Label, match_labels
from lstmix.data.predictions import Prediction
from lstmix.kernel import IS_COMPILED
from lstmix.linear.model import LinearModel
from lstmix.model.certainty import certainty
from lstmix.model.chunks import chunks_of, n_threads
from lstmix.model.record import Record
from lstmix.runtime.array_scorer import ArrayScorer
from lstmix.runtime.onnx_scorer import OnnxScorer
from lstmix.runtime.scorer import Scorer
from lstmix.tasks.base import Task
from lstmix.text.sequences import Sequences
from lstmix.text.tokenizer import Tokenizer

_SLOW = (
    "lstmix was installed without its compiled code, so it predicts with NumPy, which is much slower. "
    "Install GCC or Clang and Python's headers, then repeat the pip install with "
    "--force-reinstall --no-deps --no-cache-dir."
)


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

    @property
    def runs_in_parallel(self) -> bool:
        """Whether threads can score at once. PyTorch and NumPy use every core, and spaCy forbids it."""
        kinds = (OnnxScorer, ArrayScorer) if IS_COMPILED else (OnnxScorer,)
        return all(isinstance(model.network, kinds) and not model.record.tags for model in self.models)

    @property
    def speed_warnings(self) -> list[str]:
        is_slow = not IS_COMPILED and any(isinstance(model.network, ArrayScorer) for model in self.models)
        return [_SLOW] if is_slow else []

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
        if not self.record.rule:
            return self.task.predictions(probabilities, top_k, min_confidence)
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
    """`seen` has fingerprints of its labelled texts: see `model/overlap.py`."""

    tokenizer: Tokenizer
    network: Scorer
    linear: LinearModel | None
    initial_vectors: Floats | None
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @property
    def models(self) -> list["Model"]:
        return [self]

    def score(self, texts: Sequence[str]) -> Scored:
        chunks = chunks_of(texts)
        if len(chunks) == 1:
            return self._score(texts)
        from concurrent.futures import ThreadPoolExecutor  # Only now, for a quicker first answer.

        with ThreadPoolExecutor(n_threads() if self.runs_in_parallel else 1) as pool:
            parts, cuts = zip(*pool.map(self._score, chunks), strict=True)
        return Scored(np.concatenate(parts), np.concatenate(cuts))

    def _score(self, texts: Sequence[str]) -> Scored:
        sequences, is_cut = self.tokenizer.encode(texts)
        logits = self.logits(sequences)
        if np.count_nonzero(np.isfinite(logits)) < logits.size:
            raise LstmixError("The model is damaged: its scores are not numbers. Copy or train it again.")
        return Scored(self.task.probabilities(logits), is_cut)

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
