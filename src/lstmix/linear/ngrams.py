"""TF-IDF features of token ids: words, by the zone of the text that they are in, and pairs of words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.text.sequences import UNKNOWN_ID, Sequences

# A title, or an opening sentence, says more about a text than the same words further on.
N_LEAD_TOKENS = 16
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

    @property
    def zones(self) -> tuple[str, ...]:
        return zones_of(self.has_entities)

    @property
    def n_features(self) -> int:
        return len(self.zones) * len(self.word_idf) + len(self.pairs)

    @cached_property
    def pair_index(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the pairs that begin with each word start in `pairs`, and each pair's second word."""
        first, second = np.divmod(self.pairs, PAIR_BASE)
        starts = np.concatenate([[0], np.bincount(first).cumsum()])
        return starts.astype(np.int32), second.astype(np.int32)

    def entries(self, texts: Sequences) -> Iterator[tuple[Floats, Ints, Ints, int]]:
        """For each block: its non-zero values, their rows, their columns, and its width.

        Counts are sublinear, and a block's rows have unit length.
        """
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
        places, keys = pairs_in(texts, self.has_entities)
        columns = np.searchsorted(self.pairs, keys)
        listed = self.pairs.take(columns, mode="clip") == keys if len(self.pairs) else keys < 0
        yield places[listed], columns[listed], self.pair_idf


def zones_of(has_entities: bool) -> tuple[str, ...]:
    return ("words", "e1", "e2", "between", "reversed") if has_entities else ("words", "lead")


def _in_zone(texts: Sequences, zone: str) -> np.ndarray:
    if zone == "words":
        return np.ones(len(texts.ids), bool)
    if zone == "lead":
        return np.asarray(np.arange(len(texts.ids)) - texts.starts[texts.rows] < N_LEAD_TOKENS)
    # Each is -1 before its entity, 0 within it and 1 after it.
    first, second = np.sign(texts.distances.T)
    masks = {
        "e1": first == 0,
        "e2": second == 0,
        "between": first - second == 2,
        "reversed": second - first == 2,
    }
    return np.asarray(masks[zone])


def pairs_in(texts: Sequences, has_entities: bool) -> tuple[Ints, Ints]:
    """The place and the key of each pair of known neighbours. In a relation, only those near the entities."""
    first, second = texts.ids[:-1], texts.ids[1:]
    rows = texts.rows
    wanted = (rows[:-1] == rows[1:]) & (first > UNKNOWN_ID) & (second > UNKNOWN_ID)
    if has_entities:
        distances = texts.distances[1:]
        wanted &= (distances.max(1) >= 0) & (distances.min(1) <= 1)
    return np.flatnonzero(wanted) + 1, first[wanted].astype(np.int64) * PAIR_BASE + second[wanted]
