"""How much of a text is in words that the model never saw. Its logits know nothing of that."""

import numpy as np

from lstmix.core.arrays import Bools, Floats
from lstmix.kernel import IS_COMPILED, native
from lstmix.model.record import NoveltyLimits
from lstmix.text.sequences import Sequences

# Scores are damped, and never flattened, so that the likeliest label stays the likeliest.
LEAST_DAMPING = 0.05


def novelty_of(texts: Sequences, weights: Floats) -> Floats:
    """[n_texts], from 0 to 1: the share of a text's IDF that is in tokens which training never saw.

    `weights` [n_tokens, 2] has each token's IDF if it is such a token and otherwise 0, and then its IDF.
    """
    if not len(texts):
        return np.empty(0, np.float32)
    unseen, total = np.add.reduceat(weights[texts.ids], texts.starts).T
    return np.asarray(unseen / total)


def damping_of(novelty: Floats, usual: float | None) -> Floats:
    """[n_texts, 1]: what multiplies the texts' logits. It falls from 1 as novelty passes the `usual`."""
    if usual is None:
        return np.ones((len(novelty), 1), np.float32)
    left = (1 - novelty) / np.float32(1 - usual)
    return np.asarray((left**2).clip(LEAST_DAMPING, 1))[:, None]


def damp(logits: Floats, texts: Sequences, weights: Floats, limits: NoveltyLimits) -> tuple[Floats, Bools]:
    """Multiplies `logits` by the texts' damping. It gives that, and which of the texts are too novel."""
    if not IS_COMPILED:
        novelty = novelty_of(texts, weights)
        damping = damping_of(novelty, limits.usual)
        logits *= damping
        return damping, novelty > limits.unfamiliar
    damping = np.empty((len(logits), 1), np.float32)
    is_novel = np.empty(len(logits), bool)
    rest, least = (1, 1) if limits.usual is None else (1 - limits.usual, LEAST_DAMPING)
    native.damp(texts.ids, texts.lengths, weights, rest, least, limits.unfamiliar, logits, damping, is_novel)
    return damping, is_novel
