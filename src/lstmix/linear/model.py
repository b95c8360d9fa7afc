"""The linear model. It teaches the network, stands as its baseline, and runs beside it in a saved model."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy import sparse

from lstmix.core.arrays import Floats
from lstmix.linear.ngrams import Ngrams
from lstmix.text.sequences import Sequences

_TEXTS_PER_CHUNK = 2_000


@dataclass(frozen=True)
class LinearModel:
    """`weights` [n_features, n_labels] and `bias` [n_labels]."""

    ngrams: Ngrams
    weights: Floats
    bias: Floats

    def logits(self, texts: Sequences) -> Floats:
        scores = [self._features(chunk) @ self.weights for chunk in texts.chunks(_TEXTS_PER_CHUNK)]
        return np.concatenate(scores, dtype=np.float32) + self.bias

    def _features(self, texts: Sequences) -> sparse.coo_matrix:
        """The blocks side by side. Building a matrix for each would take most of one text's time."""
        values, rows, columns, widths = zip(*self.ngrams.entries(texts), strict=True)
        shifted = [part + start for part, start in zip(columns, accumulate((0, *widths)), strict=False)]
        places = np.concatenate(rows), np.concatenate(shifted)
        return sparse.coo_matrix((np.concatenate(values), places), (len(texts), sum(widths)))

    def contributions(self, text: Sequences) -> Floats:
        """[n_tokens, n_labels] for one text: they sum to its logits less the bias. A pair's words share."""
        result = np.zeros((len(text.ids), len(self.bias)), np.float32)
        start = 0
        blocks = self.ngrams.blocks(text).items()
        for (name, block), (places, columns, idf) in zip(blocks, self.ngrams.found(text), strict=True):
            shares = block.toarray()[0, columns] / np.bincount(columns)[columns]
            parts = shares[:, None] * self.weights[start + columns]
            if name == "pairs":
                parts /= 2
                result[places - 1] += parts
            result[places] += parts
            start += len(idf)
        return result
