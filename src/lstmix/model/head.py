"""A linear classifier on an encoder's vectors. `teachers/heads.py` fits one."""

from dataclasses import dataclass

import numpy as np

from lstmix.core.arrays import Floats


@dataclass(frozen=True)
class Head:
    """`centre` [n_layers, width], `weights` [n_layers * width, n_labels] and `bias` [n_labels]."""

    centre: Floats
    weights: Floats
    bias: Floats

    def logits(self, vectors: Floats) -> Floats:
        # A product for each text, as one for them all could round a text differently in another batch.
        products = features_of(vectors, self.centre)[:, None] @ self.weights
        return np.asarray(products[:, 0] + self.bias)


def features_of(vectors: Floats, centre: Floats) -> Floats:
    """[n_texts, n_layers * width]. Some encoders put every text near one point, so `centre` is taken off."""
    centred = vectors - centre
    lengths = np.sqrt((centred**2).sum(2, keepdims=True) * len(centre))
    return np.asarray(centred / lengths.clip(1e-12)).reshape(len(vectors), centre.size)
