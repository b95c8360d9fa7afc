"""The linear model. It teaches the network, stands as its baseline, and runs beside it in a saved model."""

from dataclasses import dataclass

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.kernel import IS_COMPILED, native
from lstmix.linear.ngrams import N_LEAD_TOKENS, Ngrams
from lstmix.text.sequences import Sequences


@dataclass(frozen=True)
class LinearModel:
    """`weights` [n_features, n_labels] and `bias` [n_labels]."""

    ngrams: Ngrams
    weights: Floats
    bias: Floats

    def logits(self, texts: Sequences) -> Floats:
        ngrams = self.ngrams
        logits = np.empty((len(texts), len(self.bias)), np.float32)
        logits[:] = self.bias
        if IS_COMPILED and not ngrams.has_entities:
            features = N_LEAD_TOKENS, ngrams.word_idf, *ngrams.pair_index, ngrams.pair_idf
            native.add_ngrams(texts.ids, texts.lengths, *features, self.weights, logits)
        else:
            self._add_in_numpy(texts, logits)
        return logits

    def _add_in_numpy(self, texts: Sequences, logits: Floats) -> None:
        start = 0
        for values, rows, columns, width in self.ngrams.entries(texts):
            features = start + columns
            bounds = np.searchsorted(rows, np.arange(len(texts) + 1)).tolist()
            # Text by text: all at once would take the tokens times the labels in memory.
            for row, own in enumerate(map(slice, bounds, bounds[1:])):
                logits[row] += values[own] @ self.weights[features[own]]
            start += width

    def contributions(self, text: Sequences) -> Floats:
        """[n_tokens, n_labels] for one text: they sum to its logits less the bias. A pair's words share."""
        result = np.zeros((len(text.ids), len(self.bias)), np.float32)
        start = 0
        blocks = zip(
            (*self.ngrams.zones, "pairs"), self.ngrams.entries(text), self.ngrams.found(text), strict=True
        )
        for name, (values, _, columns, width), (places, features, _) in blocks:
            shares = values[np.searchsorted(columns, features)] / np.bincount(features)[features]
            parts = shares[:, None] * self.weights[start + features]
            if name == "pairs":
                parts /= 2
                result[places - 1] += parts
            result[places] += parts
            start += width
        return result
