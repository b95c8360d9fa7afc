"""A task owns what its logits mean: their probabilities, their likelihood, the labels chosen, and the score.

The losses that the network descends need torch, and are in `objective/distributions.py`.
Logits, probabilities, targets and choices are all [n_texts, n_labels]. The last two are boolean.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import ClassVar, Self

import numpy as np

from lstmix.config.schema import LabelsConfig, RowKind, TextConfig
from lstmix.core.arrays import Bools, Floats
from lstmix.data import Answer, Dataset, Label
from lstmix.data.predictions import SCORE_DECIMALS, Prediction, Score
from lstmix.text.tokenizer import Tokenizer

_SCORE_STEPS: int = 10**SCORE_DECIMALS


def metric_name(key: str) -> str:
    """What a person is shown for a key of `Task.scores`: "micro_f1" is "Micro F1"."""
    return key.replace("_", " ").capitalize().replace("f1", "F1")


@dataclass(frozen=True)
class Task(ABC):
    """The fields are what a model's `config.json` keeps of any task. Each task uses those that it needs."""

    # What a model's `config.json` calls it.
    name: ClassVar[str]
    # The kind of rows that it reads.
    rows: ClassVar[RowKind]
    # Whether a text has exactly one label.
    is_exclusive: ClassVar[bool]
    has_entities: ClassVar[bool] = False
    # Keys of `scores`: the one to select by, and those to show.
    metric: ClassVar[str]
    shown_scores: ClassVar[tuple[str, ...]]
    headline: ClassVar[str]
    example: ClassVar[str] = "Some text to classify"

    labels: list[Label]
    thresholds: list[float] | None = None
    at_least_one: bool = False
    negative: Label | None = None

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        """Whether a run on `data` should take this task."""
        return data.task == cls.rows

    @classmethod
    def create(cls, labels: list[Label], config: LabelsConfig) -> Self:
        """The task as training starts with it."""
        return cls(labels, at_least_one=config.at_least_one)

    def training_warnings(self, texts: Sequence[str], config: TextConfig, tokenizer: Tokenizer) -> list[str]:
        return []

    def label_sets(self, answers: Sequence[Answer]) -> list[tuple[Label, ...]]:
        return [answer if isinstance(answer, tuple) else (answer,) for answer in answers]

    def targets(self, answers: Sequence[Answer]) -> Bools:
        """Labels that the task lacks are left out."""
        columns = {label: index for index, label in enumerate(self.labels)}
        targets = np.zeros((len(answers), len(columns)), bool)
        for row, labels in enumerate(self.label_sets(answers)):
            targets[row, [columns[label] for label in labels if label in columns]] = True
        return targets

    def predictions(
        self, probabilities: Floats, top_k: int = 0, min_confidence: float | np.ndarray = 0.0
    ) -> list[Prediction]:
        """`min_confidence`, one or [n_texts], applies to a score as it is written, after rounding."""
        labels = self.labels
        guesses = self.guesses(probabilities)
        floors = min_confidence.tolist() if isinstance(min_confidence, np.ndarray) else repeat(min_confidence)
        item = probabilities.item
        predictions = []
        for row, (guess, floor) in enumerate(zip(guesses, floors, strict=False)):
            if self.is_exclusive:
                label, best = labels[guess[0]], _rounded(item(row, guess[0]))
                given = ([label], [best]) if best >= floor else ([], [])
                predictions.append(Prediction(given[0], given[1], best, [], False, label))
            else:
                guessed = [labels[column] for column in guess]
                scores = [each for column in guess if (each := _rounded(item(row, column))) >= floor]
                best = _rounded(float(probabilities[row].max()))
                predictions.append(Prediction(guessed[: len(scores)], scores, best, [], True, guessed))
        if top_k:
            for row, top in enumerate(np.argsort(-probabilities, kind="stable")[:, :top_k].tolist()):
                predictions[row].top.extend(
                    Score(labels[column], _rounded(item(row, column))) for column in top
                )
        return predictions

    def tuned(self, probabilities: Floats, targets: Bools, sample_weight: Floats) -> Self:
        """With whatever its choices can learn from held-out rows."""
        return self

    def scores(self, chosen: Bools, targets: Bools) -> dict[str, float]:
        """Macro F1 averages over the labels that are true of some row or were chosen for one."""
        hits = (chosen & targets).sum(0)
        seen = chosen.sum(0) + targets.sum(0)
        return {
            "accuracy": float((chosen == targets).all(1).mean()),
            "micro_f1": float(2 * hits.sum() / max(seen.sum(), 1)),
            "macro_f1": float((2 * hits / np.maximum(seen, 1)).sum() / max((seen > 0).sum(), 1)),
        }

    def familiarity(self, probabilities: Floats) -> np.ndarray:
        """[n_texts]: how far the top logit stands above the mean one.

        A text between two classes has a low top probability, but is familiar. One of no class is not.
        """
        logits = self.logits(probabilities)
        return np.asarray(logits.max(1) - logits.mean(1))

    @abstractmethod
    def logits(self, probabilities: Floats) -> np.ndarray:
        """Finite logits that have these probabilities."""

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> Floats: ...

    @abstractmethod
    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        """The logits [n_labels] of a model that knows only how common each label is."""

    @abstractmethod
    def balancing_shift(self, shares: np.ndarray) -> np.ndarray:
        """What balanced class weights take from each label's logit, [n_labels]."""

    @abstractmethod
    def log_loss(self, logits: np.ndarray, targets: Bools, sample_weight: Floats | float = 1.0) -> float:
        """The sum over rows, not the mean, so that more rows outweigh a prior."""

    @abstractmethod
    def chosen(self, probabilities: Floats) -> Bools: ...

    @abstractmethod
    def guesses(self, probabilities: Floats) -> list[list[int]]:
        """The columns that are `chosen` for each text, the likeliest first."""

    @abstractmethod
    def likelihoods(self, probabilities: Floats, choices: Bools) -> Floats:
        """[n_texts, any number]: factors whose product is the probability of a text's choice as a whole."""

    @abstractmethod
    def margins(self, probabilities: Floats) -> Floats:
        """[n_texts]: small where the choice was nearly another."""

    @abstractmethod
    def doubts(self, probabilities: Floats, targets: Bools) -> Floats:
        """[n_texts], from 0 to 1: above one half where the choice is not the target."""

    @abstractmethod
    def log_odds_weights(self, contributions: Floats, probabilities: Floats, column: int) -> np.ndarray:
        """From what a text's words add to each logit [n_words, n_labels], to one label's log-odds."""


def _rounded(score: float) -> float:
    return round(score * _SCORE_STEPS) / _SCORE_STEPS


def likeliest(probabilities: Floats) -> Bools:
    return np.asarray(probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1]))
