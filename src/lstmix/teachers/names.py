"""Sorts texts by the labels' names alone: soft k-means on an encoder's vectors, started from the names."""

import re

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from lstmix.core.arrays import Bools, Floats

_N_ROUNDS = 20
# Logits are similarities in standard deviations, times this.
_SHARPNESS = 4.0
# Beside the centre of a label's texts, which counts 1. They keep a cluster from wandering off its label.
_NAME_WEIGHT = 0.3
_ROW_WEIGHT = 0.15


def as_phrase(name: str, description: str) -> str:
    """What an encoder is shown: "lost_card" and "lostCard" are two words."""
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
    return f"{words}: {description}" if description else words


def sort_by_names(names: Floats, texts: Floats, labeled: Floats, targets: Bools) -> Floats:
    """Logits [n_texts, n_labels]. `names` has a vector for each label, and `labeled` one for each target.

    The labels are not held to equal shares. That helps a little where they have them, and does much harm
    where they do not.
    """
    centre = texts.mean(0)
    points = normalize(texts - centre)
    anchors = _NAME_WEIGHT * normalize(names - names.mean(0))
    if len(labeled):
        anchors += _ROW_WEIGHT * targets.T @ normalize(labeled - centre)

    def logits(centres: np.ndarray) -> Floats:
        similarities = points @ normalize(centres).T
        return np.asarray(_SHARPNESS * similarities / max(similarities.std(), 1e-9), np.float32)

    result = logits(anchors)
    for _ in range(_N_ROUNDS):
        result = logits(normalize(softmax(result, axis=1).T @ points) + anchors)
    return result
