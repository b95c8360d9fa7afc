"""One label for each text, under a softmax."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from lstmix.config.schema import RowKind
from lstmix.core.arrays import Bools, Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data import Answer, Label
from lstmix.kernel import IS_COMPILED, native
from lstmix.tasks.base import Task, likeliest


class SingleLabel(Task):
    name = "single-label"
    rows: ClassVar[RowKind] = "single-label"
    is_exclusive = True
    metric = "accuracy"
    shown_scores: ClassVar[tuple[str, ...]] = ("accuracy", "macro_f1")
    headline = "Accuracy {accuracy:.2%} and macro F1 {macro_f1:.2%}"

    def label_sets(self, answers: Sequence[Answer]) -> list[tuple[Label, ...]]:
        sets = super().label_sets(answers)
        if odd := [labels for labels in sets if len(labels) != 1]:
            raise LstmixError(
                f"The model gives each text one label, but a row has the labels {quoted(list(odd[0]))}. "
                "Give each row one label, or train on multi-label data."
            )
        return sets

    def probabilities(self, logits: np.ndarray) -> Floats:
        # For one text, NumPy's five calls would take a tenth of the whole prediction's time.
        if IS_COMPILED:
            result = logits.astype(np.float32, order="C")
            native.softmax(result)
            return result
        powers = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(powers / powers.sum(1, keepdims=True), np.float32)

    def logits(self, probabilities: Floats) -> np.ndarray:
        return np.asarray(np.log(probabilities.astype(float).clip(1e-30)))

    def familiarity(self, probabilities: Floats) -> np.ndarray:
        if not (IS_COMPILED and probabilities.dtype == np.float32):
            return super().familiarity(probabilities)
        result = np.empty(len(probabilities))
        native.familiarity(np.ascontiguousarray(probabilities), result)
        return result

    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(shares) - np.log(shares).mean())

    def balancing_shift(self, shares: np.ndarray) -> np.ndarray:
        return self.prior_logits(shares)

    def log_loss(self, logits: np.ndarray, targets: Bools, sample_weight: Floats | float = 1.0) -> float:
        shifted = logits - logits.max(1, keepdims=True)
        log_p = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
        return -float((sample_weight * log_p[targets]).sum(dtype=np.float64))

    def chosen(self, probabilities: Floats) -> Bools:
        return likeliest(probabilities)

    def guesses(self, probabilities: Floats) -> list[list[int]]:
        columns: list[list[int]] = probabilities.argmax(1, keepdims=True).tolist()
        return columns

    def likelihoods(self, probabilities: Floats, choices: Bools) -> Floats:
        return probabilities[choices][:, None]

    def margins(self, probabilities: Floats) -> Floats:
        return np.asarray(np.ptp(np.sort(probabilities)[:, -2:], axis=1))

    def doubts(self, probabilities: Floats, targets: Bools) -> Floats:
        rival = np.where(targets, 0, probabilities).max(1)
        return np.asarray(rival / (rival + probabilities[targets]))

    def log_odds_weights(self, contributions: Floats, probabilities: Floats, column: int) -> np.ndarray:
        # A label's log-odds fall with each other logit, by that label's share of the rest.
        rivals = probabilities.astype(float) + 1e-30
        rivals[column] = 0
        return np.asarray(contributions[:, column] - contributions @ (rivals / (rivals.sum() or 1)))
