"""TF-IDF features of token ids, and the linear model over them that runs beside the LSTM."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy import sparse

from lstmix.text.sequences import N_DISTANCES, UNKNOWN_ID, Floats, Ints, Sequences

# A title, or an opening sentence, says more about a text than the same words further on.
_N_LEAD_TOKENS = 16
_MAX_PAIRS = 200_000
_TEXTS_PER_CHUNK = 2_000
PAIR_BASE = 2**21  # Above the largest vocabulary.


DOCUMENT_ZONES = ("words", "lead")
RELATION_ZONES = ("words", "e1", "e2", "between", "reversed")


@dataclass(frozen=True)
class Ngrams:
    """A block of columns for the words of each zone of a text, then one for `pairs`, which are sorted."""

    zones: tuple[str, ...]
    word_idf: Floats
    pairs: Ints
    pair_idf: Floats

    @classmethod
    def fit(cls, labeled: Sequences, corpus: Sequences, n_words: int, max_features: int) -> "Ngrams":
        """Pairs are the commonest of those that recur in `labeled`. Words are weighed by all of `corpus`."""
        zones = DOCUMENT_ZONES if labeled.tags is None else RELATION_ZONES
        n_words = min(n_words, max_features // (len(zones) + 1))
        pairs, counts = np.unique(_pairs(labeled)[1], return_counts=True)
        n_pairs = min(_MAX_PAIRS, max_features - len(zones) * n_words, int((counts > 1).sum()))
        pairs = np.sort(pairs[np.argsort(-counts, kind="stable")[:n_pairs]])
        plain = cls(zones, np.ones(n_words, np.float32), pairs, np.ones(len(pairs), np.float32))
        return cls(zones, _idf(plain.blocks(corpus)["words"]), pairs, _idf(plain.blocks(labeled)["pairs"]))

    @property
    def n_features(self) -> int:
        return len(self.zones) * len(self.word_idf) + len(self.pairs)

    def blocks(self, texts: Sequences) -> dict[str, sparse.csr_matrix]:
        """Each block as [n_texts, its width], with sublinear counts and rows of unit length."""
        chunks = [
            [
                sparse.csr_matrix((values, (rows, columns)), (len(chunk), width))
                for values, rows, columns, width in self.entries(chunk)
            ]
            for chunk in texts.chunks(_TEXTS_PER_CHUNK)
        ]
        stacked = (sparse.vstack(parts, format="csr") for parts in zip(*chunks, strict=True))
        return dict(zip((*self.zones, "pairs"), stacked, strict=True))

    def entries(self, texts: Sequences) -> Iterator[tuple[Floats, Ints, Ints, int]]:
        """For each block: its non-zero values, their rows, their columns, and its width."""
        owners = texts.rows
        for places, features, idf in self.found(texts):
            keys, counts = np.unique(owners[places] * len(idf) + features, return_counts=True)
            rows, columns = np.divmod(keys, len(idf))
            values = (1 + np.log(counts.astype(np.float32))) * idf[columns]
            values /= np.sqrt(np.bincount(rows, values**2))[rows]
            yield values, rows, columns, len(idf)

    def found(self, texts: Sequences) -> Iterator[tuple[Ints, np.ndarray, Floats]]:
        """For each block: the places in `texts.ids` where a feature ends, those features, and every IDF."""
        known = (texts.ids > UNKNOWN_ID) & (texts.ids < len(self.word_idf))
        for zone in self.zones:
            places = np.flatnonzero(known & _in_zone(texts, zone))
            yield places, texts.ids[places], self.word_idf
        places, keys = _pairs(texts)
        columns = np.searchsorted(self.pairs, keys)
        listed = self.pairs.take(columns, mode="clip") == keys if len(self.pairs) else keys < 0
        yield places[listed], columns[listed], self.pair_idf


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
        result, start = np.zeros((len(text.ids), len(self.bias)), np.float32), 0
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


def _in_zone(texts: Sequences, zone: str) -> np.ndarray:
    if zone == "words":
        return np.ones(len(texts.ids), bool)
    if texts.tags is None:
        return np.asarray(np.arange(len(texts.ids)) - texts.starts[texts.rows] < _N_LEAD_TOKENS)
    first, second = np.sign(texts.tags[:, :N_DISTANCES].T)
    masks = {"e1": first == 0, "e2": second == 0, "between": first - second == 2}
    return np.asarray(masks.get(zone, second - first == 2))


def _pairs(texts: Sequences) -> tuple[Ints, Ints]:
    """The place and the key of each pair of known neighbours. In a relation, only those near the entities."""
    first, second, rows = texts.ids[:-1], texts.ids[1:], texts.rows
    wanted = (rows[:-1] == rows[1:]) & (first > UNKNOWN_ID) & (second > UNKNOWN_ID)
    if texts.tags is not None:
        distances = texts.tags[1:, :N_DISTANCES]
        wanted &= (distances.max(1) >= 0) & (distances.min(1) <= 1)
    return np.flatnonzero(wanted) + 1, first[wanted].astype(np.int64) * PAIR_BASE + second[wanted]


def _idf(block: sparse.csr_matrix) -> Floats:
    n_with = np.bincount(block.indices, minlength=block.shape[1])
    idf: Floats = (np.log((1 + block.shape[0]) / (1 + n_with)) + 1).astype(np.float32)
    return idf
