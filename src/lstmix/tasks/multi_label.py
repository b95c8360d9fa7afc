"""Any number of labels for each text, each under a sigmoid."""

from dataclasses import replace
from typing import Self

import numpy as np

from lstmix.core.arrays import Bools, Floats
from lstmix.tasks.base import Task, likeliest
from lstmix.tasks.thresholds import tune_thresholds


class MultiLabel(Task):
    name = "multi-label"
    rows = "multi-label"
    is_exclusive = False
    metric = "micro_f1"
    shown_scores = ("micro_f1", "macro_f1", "exact_match")
    headline = "Micro F1 {micro_f1:.2%}, macro F1 {macro_f1:.2%} and exact match {exact_match:.2%}"

    def probabilities(self, logits: np.ndarray) -> Floats:
        return np.asarray(np.exp(-np.logaddexp(0, -logits)), np.float32)

    def logits(self, probabilities: Floats) -> np.ndarray:
        return _log_odds(probabilities.astype(float).clip(1e-30, 1 - 1e-7))

    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        return _log_odds(shares)

    def balancing_shift(self, shares: np.ndarray) -> np.ndarray:
        # Half, as `Sigmoids.balanced` weighs by the root of the odds.
        return np.asarray(self.prior_logits(shares) / 2)

    def log_loss(self, logits: np.ndarray, targets: Bools, sample_weight: Floats | float = 1.0) -> float:
        losses = np.logaddexp(0, np.where(targets, -logits, logits)).sum(1, dtype=np.float64)
        return float((sample_weight * losses).sum())

    def chosen(self, probabilities: Floats) -> Bools:
        chosen: Bools = probabilities >= np.asarray(self.thresholds or 0.5)
        if self.at_least_one:
            chosen |= likeliest(probabilities) & ~chosen.any(1, keepdims=True)
        return chosen

    def guesses(self, probabilities: Floats) -> list[list[int]]:
        rows, columns = np.nonzero(self.chosen(probabilities))
        order = np.argsort(-probabilities[rows, columns], kind="stable")
        guesses: list[list[int]] = [[] for _ in probabilities]
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            guesses[row].append(column)
        return guesses

    def tuned(self, probabilities: Floats, targets: Bools, sample_weight: Floats) -> Self:
        def choose(thresholds: list[float]) -> Bools:
            return replace(self, thresholds=thresholds).chosen(probabilities)

        return replace(self, thresholds=tune_thresholds(choose, probabilities, targets, sample_weight))

    def scores(self, chosen: Bools, targets: Bools) -> dict[str, float]:
        scores = super().scores(chosen, targets)
        return scores | {"exact_match": scores["accuracy"]}

    def likelihoods(self, probabilities: Floats, choices: Bools) -> Floats:
        return np.where(choices, probabilities, 1 - probabilities)

    def margins(self, probabilities: Floats) -> Floats:
        return np.asarray(abs(probabilities - np.asarray(self.thresholds or 0.5)).min(1))

    def doubts(self, probabilities: Floats, targets: Bools) -> Floats:
        wrong = abs(probabilities - targets)
        # Where every row has a label, the likeliest one is in no doubt for being unlikely.
        return np.asarray(np.where(self.chosen(probabilities) & targets, wrong.clip(max=0.5), wrong).max(1))

    def log_odds_weights(self, contributions: Floats, probabilities: Floats, column: int) -> np.ndarray:
        return contributions[:, column]


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(probabilities) - np.log1p(-probabilities))
