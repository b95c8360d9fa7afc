"""Lets similar texts correct one another's soft labels."""

import numpy as np
from scipy.special import softmax
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from lstmix.core.arrays import Floats

_GROUP_TEXTS = 20_000
_TEXTS_PER_NEIGHBOUR = 8
_MAX_NEIGHBOURS = 30
_SHARPNESS = 2.0
_N_ROUNDS = 4
_LEAST_KAPPA = 0.6


def spread_labels(logits: Floats, vectors: Floats) -> Floats:
    """Mixes each text's class probabilities with those of its nearest neighbours, for a few rounds.

    That mends errors where the encoder groups texts by their class, as with topics, and adds errors where
    it does not, as with sentiment. So it is done only where neighbours mostly agree already.
    """
    spread = logits.copy()
    # Neighbours come from the same group of rows, which keeps the time linear.
    for rows in np.array_split(np.arange(len(logits)), -(-len(logits) // _GROUP_TEXTS)):
        # Few texts to a class leave few true neighbours.
        n_near = min(len(rows) // (_TEXTS_PER_NEIGHBOUR * logits.shape[1]), _MAX_NEIGHBOURS)
        if not n_near:
            continue
        near = kneighbors_graph(normalize(vectors[rows]), n_near)
        classes = logits[rows].argmax(1)
        agreement = (classes[near.indices] == classes.repeat(n_near)).mean()
        chance = ((np.bincount(classes) / len(rows)) ** 2).sum()
        if agreement - chance <= _LEAST_KAPPA * (1 - chance):
            continue
        own = mixed = softmax(_SHARPNESS * logits[rows].astype(np.float64), axis=1)
        for _ in range(_N_ROUNDS):
            mixed = (own + near @ mixed / n_near) / 2
        spread[rows] = np.log(mixed + 1e-12) / _SHARPNESS
    return spread
