"""TF-IDF features of token ids, and the linear model over them that runs beside the LSTM."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lstmix.text.sequences import UNKNOWN_ID, Floats, Ints, Sequences

# A title, or an opening sentence, says more about a text than the same words further on.
_N_LEAD_TOKENS = 16
_TEXTS_PER_CHUNK = 2_000
_PAIR_BASE = 2**21  # Above the largest vocabulary.


@dataclass(frozen=True)
class Ngrams:
    """Three blocks of columns: words, opening words, and the pairs of words listed, sorted, in `pairs`."""

    word_idf: Floats
    pairs: Ints
    pair_idf: Floats

    @classmethod
    def fit(cls, labeled: Sequences, corpus: Sequences, n_words: int, max_pairs: int) -> "Ngrams":
        """Pairs are the commonest of those that recur in `labeled`. Words are weighed by all of `corpus`."""
        pairs, counts = np.unique(_pairs(labeled)[1], return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[: min(max_pairs, int((counts > 1).sum()))]
        pairs = np.sort(pairs[commonest])
        plain = cls(np.ones(n_words, np.float32), pairs, np.ones(len(pairs), np.float32))
        return cls(_idf(plain.blocks(corpus)[0]), pairs, _idf(plain.blocks(labeled)[2]))

    @property
    def n_features(self) -> int:
        return 2 * len(self.word_idf) + len(self.pairs)

    def blocks(self, texts: Sequences) -> list[sparse.csr_matrix]:
        """Each block as [n_texts, its width], with sublinear counts and rows of unit length."""
        chunks = [self._blocks(chunk) for chunk in texts.chunks(_TEXTS_PER_CHUNK)]
        return [sparse.vstack(parts, format="csr") for parts in zip(*chunks, strict=True)]

    def _blocks(self, texts: Sequences) -> list[sparse.csr_matrix]:
        rows = texts.rows
        known = (texts.ids > UNKNOWN_ID) & (texts.ids < len(self.word_idf))
        lead = known & (np.arange(len(rows)) - texts.starts[rows] < _N_LEAD_TOKENS)
        pair_rows, keys = _pairs(texts)
        columns = np.searchsorted(self.pairs, keys)
        listed = np.append(self.pairs, -1)[columns] == keys
        return [
            _tfidf(rows[known], texts.ids[known], len(texts), self.word_idf),
            _tfidf(rows[lead], texts.ids[lead], len(texts), self.word_idf),
            _tfidf(pair_rows[listed], columns[listed], len(texts), self.pair_idf),
        ]


@dataclass(frozen=True)
class LinearModel:
    """`weights` [n_features, n_labels] and `bias` [n_labels]."""

    ngrams: Ngrams
    weights: Floats
    bias: Floats

    def logits(self, texts: Sequences) -> Floats:
        chunks = texts.chunks(_TEXTS_PER_CHUNK)
        scores = [sparse.hstack(self.ngrams.blocks(chunk), format="csr") @ self.weights for chunk in chunks]
        return np.concatenate(scores, dtype=np.float32) + self.bias


def _pairs(texts: Sequences) -> tuple[Ints, Ints]:
    """The row and the key of each pair of neighbouring known words."""
    first, second, rows = texts.ids[:-1], texts.ids[1:], texts.rows
    inside = (rows[:-1] == rows[1:]) & (first > UNKNOWN_ID) & (second > UNKNOWN_ID)
    return rows[1:][inside], first[inside].astype(np.int64) * _PAIR_BASE + second[inside]


def _idf(block: sparse.csr_matrix) -> Floats:
    n_with = np.bincount(block.indices, minlength=block.shape[1])
    idf: Floats = (np.log((1 + block.shape[0]) / (1 + n_with)) + 1).astype(np.float32)
    return idf


def _tfidf(rows: np.ndarray, columns: np.ndarray, n_texts: int, idf: Floats) -> sparse.csr_matrix:
    block = sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), (n_texts, len(idf)))
    block.data = (1 + np.log(block.data)) * idf[block.indices]
    owners = np.repeat(np.arange(n_texts), np.diff(block.indptr))
    block.data /= np.sqrt(np.bincount(owners, block.data**2, n_texts))[owners]
    return block
