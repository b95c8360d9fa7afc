"""From texts to the probabilities of their labels. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from lstmix.core.arrays import Bools, Floats
from lstmix.core.chunks import chunks_of, map_in_threads
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted
from lstmix.data import Label, match_labels
from lstmix.data.predictions import Prediction
from lstmix.kernel import IS_COMPILED
from lstmix.linear.model import LinearModel
from lstmix.model.certainty import certainty
from lstmix.model.novelty import damp
from lstmix.model.occlusion import occlusion_effects
from lstmix.model.record import Record, Rule
from lstmix.model.second_opinion import SecondOpinion, VectorCache, batches_of
from lstmix.model.shortcut import blend_shares, with_shortcut
from lstmix.runtime.array_scorer import ArrayScorer
from lstmix.runtime.onnx_scorer import OnnxScorer
from lstmix.runtime.scorer import Scorer
from lstmix.tasks.base import Task
from lstmix.text.cleaning import clean_text
from lstmix.text.sequences import Sequences
from lstmix.text.tokenizer import Tokenizer

_SLOW = (
    "lstmix was installed without its compiled code, so it predicts with NumPy, which is much slower. "
    "Install GCC or Clang and Python's headers, then repeat the pip install with "
    "--force-reinstall --no-deps --no-cache-dir."
)


class Scored(NamedTuple):
    """Calibrated `probabilities` [n_texts, n_labels], and what else there is to say of each text."""

    probabilities: Floats
    is_cut: Bools
    is_unfamiliar: Bools


class _FirstOpinion(NamedTuple):
    """The small model's `logits` have their `damping` [n_texts, 1] in them already."""

    logits: Floats
    damping: Floats
    is_cut: Bools
    is_novel: Bools


@dataclass(eq=False)
class Classifier(ABC):
    """One model, or an ensemble. `folder` is where it was loaded from, if anywhere."""

    record: Record
    history: list[dict[str, Any]]
    folder: Path | None = field(default=None, init=False)

    @cached_property
    def task(self) -> Task:
        task = self.record.make_task()
        pairing = self.record.second_opinion
        return replace(task, thresholds=pairing.thresholds) if pairing else task

    @property
    def rule(self) -> Rule | None:
        """When it answers, if `calibrate` has said."""
        return (self.record.second_opinion or self.record).rule

    @property
    def knows_unfamiliar(self) -> bool:
        """A model from before format 3 calls no text unfamiliar."""
        return bool(self.models[0].record.novelty)

    @abstractmethod
    def small(self) -> Self:
        """Without any second opinion."""

    @abstractmethod
    def with_more_care(self, margin: float) -> Self:
        """It takes no shortcut, and asks any second opinion where the small margin is below `margin`."""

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
        if not (rule := self.rule):
            return np.ones(len(probabilities), bool)
        least = (
            np.take(rule.label_thresholds, probabilities.argmax(1))
            if rule.label_thresholds
            else rule.threshold
        )
        return np.asarray(certainty(self.task, probabilities, rule.familiarity_weight) >= least)

    def predictions(
        self, probabilities: Floats, top_k: int = 0, min_confidence: float = 0.0
    ) -> list[Prediction]:
        if not self.rule:
            return self.task.predictions(probabilities, top_k, min_confidence)
        floors = np.where(self.answered(probabilities), min_confidence, np.inf)
        return self.task.predictions(probabilities, top_k, floors)

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return self.score(texts).probabilities

    @abstractmethod
    def score(self, texts: Sequence[str], cache: VectorCache | None = None) -> Scored:
        """A text's row does not depend on the other texts."""

    @abstractmethod
    def contributions(self, text: str, cache: VectorCache | None = None) -> tuple[list[str], Floats]:
        """The words that were read, and what each adds to each label's logit, [n_words, n_labels]."""


@dataclass(eq=False)
class Model(Classifier):
    """`seen` has fingerprints of its labelled texts, and `dev_seen` of its dev and guessed ones.

    The `network` and the `linear` model together are the small model. A model from before format 3 has no
    `novelty_weights`.
    """

    tokenizer: Tokenizer
    network: Scorer
    linear: LinearModel | None
    initial_vectors: Floats | None
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))
    novelty_weights: Floats | None = None
    second_opinion: SecondOpinion | None = None
    dev_seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @property
    def models(self) -> list["Model"]:
        return [self]

    def small(self) -> Self:
        return replace(self, record=replace(self.record, second_opinion=None), second_opinion=None)

    def with_more_care(self, margin: float) -> Self:
        return replace(self, record=self.record.with_more_care(margin))

    def cleaned(self, texts: Sequence[str]) -> Sequence[str]:
        """What its tokenizer and its encoder are given. To clean a text twice may take more from it."""
        return list(map(clean_text, texts)) if self.record.settings.text.clean else texts

    def score(self, texts: Sequence[str], cache: VectorCache | None = None) -> Scored:
        texts = self.cleaned(texts)
        logits, damping, is_cut, is_novel = self._first_opinion(texts)
        probabilities = self.task.probabilities(logits)
        pairing = self.record.second_opinion
        if pairing and self.second_opinion and len(rows := np.flatnonzero(self.is_unsure(probabilities))):
            unsure = [texts[row] for row in rows.tolist()]
            second = damping[rows] * self.second_opinion.logits(unsure, cache)
            probabilities[rows] = self.task.probabilities(
                pairing.small * logits[rows] + pairing.encoder * second
            )
        # A model from before format 3 has a profile too, but calls no text unfamiliar.
        if self.record.novelty and self.record.profile:
            is_novel = is_novel | (self.task.familiarity(probabilities) < self.record.profile.least_familiar)
        return Scored(probabilities, is_cut, is_novel)

    def is_unsure(self, small_probabilities: Floats) -> Bools:
        """[n_texts]: true where a text gets a second opinion."""
        pairing = self.record.second_opinion
        return self._small_task.margins(small_probabilities) < (pairing.margin if pairing else 0)

    @cached_property
    def _small_task(self) -> Task:
        return self.record.make_task()

    def _first_opinion(self, texts: Sequence[str]) -> _FirstOpinion:
        chunks = chunks_of(texts)
        if len(chunks) == 1:
            return self._read(texts)
        parts = map_in_threads(self._read, chunks) if self.runs_in_parallel else map(self._read, chunks)
        return _FirstOpinion(*map(np.concatenate, zip(*parts, strict=True)))

    def _read(self, texts: Sequence[str]) -> _FirstOpinion:
        sequences, is_cut = self.tokenizer.encode(texts)
        logits = self.logits(sequences)
        if self.record.novelty and self.novelty_weights is not None:
            damping, is_novel = damp(logits, sequences, self.novelty_weights, self.record.novelty)
        else:
            damping, is_novel = np.ones((len(texts), 1), np.float32), np.zeros(len(texts), bool)
        if 0 in np.isfinite(logits).tobytes():  # For one text, `all` takes several times as long.
            raise LstmixError("The model is damaged: its scores are not numbers. Copy or train it again.")
        return _FirstOpinion(logits, damping, is_cut, is_novel)

    def logits(self, texts: Sequences) -> Floats:
        """The small model's, before any damping."""
        linear = self.linear.logits(texts) if self.linear else None
        if linear is None or not (shortcut := self.record.calibration.shortcut):
            return self._blend(texts, linear)
        return with_shortcut(shortcut, linear, lambda rows: self._blend(texts.take(rows), linear[rows]))

    def _blend(self, texts: Sequences, linear: Floats | None) -> Floats:
        network_scale, linear_scale = self._scales
        logits: Floats = network_scale * self.network.score(texts)
        if linear is not None:
            logits += linear_scale * linear
        return logits

    @cached_property
    def _scales(self) -> list[Floats]:
        """As arrays: NumPy takes longer to convert a float than to multiply one text's logits."""
        scales = self.record.calibration
        return [np.array(scale, np.float32) for scale in (scales.network, scales.linear)]

    def contributions(self, text: str, cache: VectorCache | None = None) -> tuple[list[str], Floats]:
        (text,) = self.cleaned([text])
        logits, damping, *_ = self._read([text])
        words, by_word = self._small_contributions(text)
        pairing = self.record.second_opinion
        if pairing and self.second_opinion and self.is_unsure(self.task.probabilities(logits))[0]:
            second = occlusion_effects(self.second_opinion, words, cache)
            by_word = pairing.small * by_word + pairing.encoder * second
        return words, damping * by_word

    def _small_contributions(self, text: str) -> tuple[list[str], Floats]:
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
            linear = self.linear.contributions(sequence)
            result += scales.linear * linear
            if scales.shortcut:
                share = blend_shares(scales.shortcut, self.linear.logits(sequence))
                result = share * result + (1 - share) * scales.shortcut.scale * linear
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

    def score(self, texts: Sequence[str], cache: VectorCache | None = None) -> Scored:
        scored = [self._score_batch(batch, cache or VectorCache()) for batch in batches_of(texts)]
        return Scored(*map(np.concatenate, zip(*scored, strict=True)))

    def _score_batch(self, texts: Sequence[str], cache: VectorCache) -> Scored:
        each, cuts, unfamiliar = zip(*(member.score(texts, cache) for member in self.members), strict=True)
        probabilities = np.asarray(np.average(each, 0, self.record.members), np.float32)
        return Scored(probabilities, np.any(cuts, 0), unfamiliar[0])

    def small(self) -> Self:
        members = [member.small() for member in self.members]
        return replace(self, record=replace(self.record, second_opinion=None), members=members)

    def with_more_care(self, margin: float) -> Self:
        members = [member.with_more_care(margin) for member in self.members]
        return replace(self, record=self.record.with_more_care(margin), members=members)

    def contributions(self, text: str, cache: VectorCache | None = None) -> tuple[list[str], Floats]:
        """Over the members that split the text as the first, and weightiest, does."""
        cache = cache or VectorCache()
        each = [member.contributions(text, cache) for member in self.members]
        alike = [index for index, (tokens, _) in enumerate(each) if tokens == each[0][0]]
        weights = [self.record.members[index] for index in alike]
        return each[0][0], np.average([each[index][1] for index in alike], 0, weights)
