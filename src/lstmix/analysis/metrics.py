"""Scores of a model's probabilities against the true labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from lstmix.data import Label, match_labels
from lstmix.text.sequences import Floats

_CONFIDENCES = (0.0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_N_BINS = 15


def score(probabilities: Floats, labels: Sequence[Label], truth: Sequence[Label]) -> dict[str, Any]:
    """What `evaluate --json` prints. A true label that the model lacks counts as a mistake.

    `macro_f1` averages over the labels that are in `truth` or were predicted, as scikit-learn does.
    """
    truth = match_labels(truth, labels)
    ids = {label: index for index, label in enumerate(dict.fromkeys([*labels, *truth]))}
    actual, predicted = np.array([ids[label] for label in truth]), probabilities.argmax(1)
    right, confidence = actual == predicted, probabilities.max(1)
    precision, recall, f1, support = precision_recall_fscore_support(
        actual, predicted, labels=list(ids.values()), zero_division=0
    )
    return {
        "rows": len(actual),
        "accuracy": float(right.mean()),
        "micro_f1": float(right.mean()),
        "macro_f1": float(f1[np.union1d(actual, predicted)].mean()),
        "calibration_error": calibration_error(confidence, right),
        "per_label": {
            str(label): {
                "precision": float(precision[index]),
                "recall": float(recall[index]),
                "f1": float(f1[index]),
                "support": int(support[index]),
            }
            for label, index in ids.items()
        },
        "coverage": [
            {"min_confidence": least, "coverage": float(kept.mean()), "accuracy": float(right[kept].mean())}
            for least in _CONFIDENCES
            if (kept := confidence >= least).any()
        ],
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * _N_BINS).astype(int), _N_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
