"""How much of a text is in words that the model never saw. Its logits know nothing of that."""

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.kernel import IS_COMPILED, native
from lstmix.text.sequences import Sequences

# Scores are damped, and never flattened, so that the likeliest label stays the likeliest.
LEAST_DAMPING = 0.05


def novelty_of(texts: Sequences, weights: Floats) -> Floats:
    """[n_texts], from 0 to 1: the share of a text's IDF that is in tokens which training never saw.

    `weights` [n_tokens, 2] has each token's IDF if it is such a token and otherwise 0, and then its IDF.
    """
    if IS_COMPILED:
        novelty = np.empty(len(texts), np.float32)
        native.novelty(texts.ids, texts.lengths, weights, novelty)
        return novelty
    if not len(texts):
        return np.empty(0, np.float32)
    unseen, total = np.add.reduceat(weights[texts.ids], texts.starts).T
    return np.asarray(unseen / total)


def damping_of(novelty: Floats, usual: float | None) -> Floats:
    """[n_texts, 1]: what multiplies the texts' logits. It falls from 1 as novelty passes the `usual`."""
    if usual is None:
        return np.ones((len(novelty), 1), np.float32)
    if IS_COMPILED:
        damping = np.empty((len(novelty), 1), np.float32)
        native.damping(novelty, 1 - usual, LEAST_DAMPING, damping)
        return damping
    left = (1 - novelty) / np.float32(1 - usual)
    return np.asarray((left**2).clip(LEAST_DAMPING, 1))[:, None]
