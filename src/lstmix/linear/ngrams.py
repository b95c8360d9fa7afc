"""TF-IDF features of token ids: words, by the zone of the text that they are in, and pairs of words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lstmix.core.arrays import Floats, Ints
from lstmix.text.sequences import UNKNOWN_ID, Sequences

# A title, or an opening sentence, says more about a text than the same words further on.
_N_LEAD_TOKENS = 16
_MAX_PAIRS = 200_000
_TEXTS_PER_CHUNK = 2_000
PAIR_BASE = 2**21  # Above the largest vocabulary.


@dataclass(frozen=True)
class Ngrams:
    """A block of columns for the words of each zone of a text, then one for `pairs`, which are sorted.

    Words with an id past the end of `word_idf`, which are the rarest, have no column.
    """

    has_entities: bool
    word_idf: Floats
    pairs: Ints
    pair_idf: Floats

    @classmethod
    def fit(
        cls, labeled: Sequences, corpus: Sequences, n_words: int, max_features: int, *, has_entities: bool
    ) -> "Ngrams":
        """Pairs are the commonest of those that recur in `labeled`. Words are weighed by all of `corpus`."""
        zones = _zones(has_entities)
        n_words = min(n_words, max_features // (len(zones) + 1))
        pairs, counts = np.unique(_pairs(labeled, has_entities)[1], return_counts=True)
        n_pairs = min(_MAX_PAIRS, max_features - len(zones) * n_words, int((counts > 1).sum()))
        pairs = np.sort(pairs[np.argsort(-counts, kind="stable")[:n_pairs]])
        plain = cls(has_entities, np.ones(n_words, np.float32), pairs, np.ones(len(pairs), np.float32))
        return cls(
            has_entities, _idf(plain.blocks(corpus)["words"]), pairs, _idf(plain.blocks(labeled)["pairs"])
        )

    @property
    def zones(self) -> tuple[str, ...]:
        return _zones(self.has_entities)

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
        places, keys = _pairs(texts, self.has_entities)
        columns = np.searchsorted(self.pairs, keys)
        listed = self.pairs.take(columns, mode="clip") == keys if len(self.pairs) else keys < 0
        yield places[listed], columns[listed], self.pair_idf


def _zones(has_entities: bool) -> tuple[str, ...]:
    return ("words", "e1", "e2", "between", "reversed") if has_entities else ("words", "lead")


def _in_zone(texts: Sequences, zone: str) -> np.ndarray:
    if zone == "words":
        return np.ones(len(texts.ids), bool)
    if zone == "lead":
        return np.asarray(np.arange(len(texts.ids)) - texts.starts[texts.rows] < _N_LEAD_TOKENS)
    # Each is -1 before its entity, 0 within it and 1 after it.
    first, second = np.sign(texts.distances.T)
    masks = {
        "e1": first == 0,
        "e2": second == 0,
        "between": first - second == 2,
        "reversed": second - first == 2,
    }
    return np.asarray(masks[zone])


def _pairs(texts: Sequences, has_entities: bool) -> tuple[Ints, Ints]:
    """The place and the key of each pair of known neighbours. In a relation, only those near the entities."""
    first, second = texts.ids[:-1], texts.ids[1:]
    rows = texts.rows
    wanted = (rows[:-1] == rows[1:]) & (first > UNKNOWN_ID) & (second > UNKNOWN_ID)
    if has_entities:
        distances = texts.distances[1:]
        wanted &= (distances.max(1) >= 0) & (distances.min(1) <= 1)
    return np.flatnonzero(wanted) + 1, first[wanted].astype(np.int64) * PAIR_BASE + second[wanted]


def _idf(block: sparse.csr_matrix) -> Floats:
    n_with = np.bincount(block.indices, minlength=block.shape[1])
    idf: Floats = (np.log((1 + block.shape[0]) / (1 + n_with)) + 1).astype(np.float32)
    return idf
