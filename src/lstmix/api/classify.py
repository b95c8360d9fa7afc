"""From texts to the predictions that `lstmix predict` writes and the server sends."""

from collections.abc import Sequence

import numpy as np

from lstmix.data.writing import Prediction
from lstmix.model.classifier import Classifier

_SCORE_DECIMALS = 6


def decide(model: Classifier, texts: Sequence[str], top_k: int, min_confidence: float) -> list[Prediction]:
    """`min_confidence` applies to a score as it is written."""
    probabilities, labels = model.probabilities(texts), model.labels
    chosen = None if model.task.is_exclusive else model.chosen(probabilities)
    if top_k == 1:
        order = probabilities.argmax(axis=1, keepdims=True)
    else:
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
    scores = probabilities.astype(float).round(_SCORE_DECIMALS)
    predictions = []
    for row, indices in enumerate(order.tolist()):
        top = [(labels[index], scores.item(row, index)) for index in indices]
        if chosen is not None:
            ranked = sorted(
                np.flatnonzero(chosen[row]).tolist(), key=lambda index: -probabilities[row, index]
            )
            given = [(labels[index], scores.item(row, index)) for index in ranked]
        else:
            given = top[:1]
        predictions.append(Prediction([pair for pair in given if pair[1] >= min_confidence], top))
    return predictions
