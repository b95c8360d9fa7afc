"""Scores of a model's probabilities against the true labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from lstmix.core.arrays import Bools, Floats
from lstmix.data import Answer, Label, labels_in, match_labels
from lstmix.data.labels import label_key
from lstmix.tasks.base import Task

_CONFIDENCES = (0.0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_N_BINS = 15


@dataclass(frozen=True)
class Outcome:
    """`task` also has the true labels that the model lacks, which count as mistakes.

    `confidence` [n_texts] is the probability that a text's choice is right as a whole.
    """

    task: Task
    chosen: Bools
    targets: Bools
    confidence: np.ndarray

    @classmethod
    def of(cls, task: Task, probabilities: Floats, truth: Sequence[Answer]) -> Self:
        truth = match_labels(truth, task.labels)
        chosen = task.chosen(probabilities)
        confidence = confidence_in(chosen, task, probabilities)
        wider = replace(task, labels=list(dict.fromkeys([*task.labels, *labels_in(truth)])))
        chosen = np.pad(chosen, ((0, 0), (0, len(wider.labels) - len(task.labels))))
        return cls(wider, chosen, wider.targets(truth), confidence)

    def under_rule(self, answered: Bools, reject_label: Label | None) -> Self:
        """A row that is not `answered` has no choice, and a row with `reject_label` should have none."""
        kept = [
            index
            for index, label in enumerate(self.task.labels)
            if reject_label is None or label_key(label) != label_key(reject_label)
        ]
        task = replace(self.task, labels=[self.task.labels[index] for index in kept])
        chosen = self.chosen[:, kept] & answered[:, None]
        return replace(self, task=task, chosen=chosen, targets=self.targets[:, kept])

    @property
    def right(self) -> Bools:
        return np.asarray((self.chosen == self.targets).all(1))


def score(outcome: Outcome) -> dict[str, Any]:
    """What `evaluate --json` prints."""
    # A confidence is in a label, so it says nothing of a row that a rule left without one.
    is_given = outcome.chosen.any(1) | (not outcome.task.is_exclusive)
    right = outcome.right[is_given]
    confidence = outcome.confidence[is_given]
    n_rows = len(outcome.chosen)
    # A spare column, as scikit-learn takes a single one for a binary task.
    truth, chosen = (np.pad(matrix, ((0, 0), (0, 1))) for matrix in (outcome.targets, outcome.chosen))
    precision, recall, f1, support = precision_recall_fscore_support(
        truth, chosen, average=None, zero_division=0
    )
    return {
        "rows": n_rows,
        **outcome.task.scores(outcome.chosen, outcome.targets),
        "calibration_error": calibration_error(confidence, right),
        "per_label": {
            str(label): {
                "precision": float(precision[index]),
                "recall": float(recall[index]),
                "f1": float(f1[index]),
                "support": int(support[index]),
            }
            for index, label in enumerate(outcome.task.labels)
        },
        "coverage": [
            {
                "min_confidence": least,
                "coverage": int(kept.sum()) / n_rows,
                "accuracy": float(right[kept].mean()),
            }
            for least in _CONFIDENCES
            if (kept := confidence >= least).any()
        ],
    }


def confidence_in(chosen: Bools, task: Task, probabilities: Floats) -> np.ndarray:
    """[n_texts]: the probability that a text's choice is right as a whole."""
    return np.asarray(task.likelihoods(probabilities, chosen).prod(1))


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * _N_BINS).astype(int), _N_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / max(len(right), 1))
