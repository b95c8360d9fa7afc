"""Decides which of its training text's words, pieces and pairs a saved model may show.

No pattern finds every secret. But a secret is in one conversation, and a useful word is in several.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import count

import numpy as np

from lstmix.core.arrays import Bools, Ints
from lstmix.text.sequences import Sequences

LEAST_TEXTS = 2
# What so many texts share is a form letter, whose words a model cannot do without.
FORM_LETTER_TEXTS = 100
# This many words in a row, which another text has too, are taken to be copied from it.
_COPIED_WORDS = 4
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def recurring(features: np.ndarray, places: Ints, texts: Sequences, vocabulary: Sequence[str]) -> Ints:
    """The distinct `features` that several texts have in their own words, rather than in a copied passage.

    `features` are numbers from 0 up, for words, pieces or pairs. Each stands at its place in `texts.ids`.
    """
    rows = texts.rows[places]
    n_texts = _n_texts_with(features, rows)
    in_doubt = ((n_texts >= LEAST_TEXTS) & (n_texts < FORM_LETTER_TEXTS))[features]
    is_own = ~_is_copied(places[in_doubt], texts, vocabulary)
    n_own = _n_texts_with(features[in_doubt][is_own], rows[in_doubt][is_own])
    return np.union1d(np.flatnonzero(n_own >= LEAST_TEXTS), np.flatnonzero(n_texts >= FORM_LETTER_TEXTS))


class CorpusWords:
    """The words of texts that have no vocabulary yet. `counts` leave out those that `is_banned` picks."""

    def __init__(self, texts: Iterable[list[str]], is_banned: Callable[[str], object]) -> None:
        ids: dict[str, int] = defaultdict(count().__next__)
        self._texts = Sequences.of([list(map(ids.__getitem__, words)) for words in texts])
        self._words = list(ids)
        counts = zip(ids, np.bincount(self._texts.ids).tolist(), strict=True)
        self.counts = Counter({word: n for word, n in counts if not is_banned(word)})

    @cached_property
    def recurring(self) -> set[str]:
        ids = self._texts.ids
        found = recurring(ids, np.arange(len(ids)), self._texts, self._words)
        return {self._words[index] for index in found}

    def recurring_parts(self, parts_of: Callable[[str], Iterable[str]]) -> set[str]:
        """The parts of the words that recur, and the parts that recur in other words."""
        ids: dict[str, int] = defaultdict(count().__next__)
        rare = [() if word in self.recurring else parts_of(word) for word in self._words]
        by_word = Sequences.of([[ids[part] for part in each] for each in rare])
        parts = by_word.take(self._texts.ids.astype(np.int64))
        spellings = list(ids)
        found = {spellings[index] for index in recurring(parts.ids, parts.rows, self._texts, self._words)}
        return found.union(*map(parts_of, self.recurring))


def _n_texts_with(features: np.ndarray, rows: Ints) -> Ints:
    """For each feature."""
    n_rows = int(rows.max(initial=0)) + 1
    keys = features * np.int64(n_rows) + rows
    keys.sort()
    return np.bincount(keys[np.diff(keys, prepend=-1) > 0] // n_rows)


def _is_copied(places: Ints, texts: Sequences, vocabulary: Sequence[str]) -> Bools:
    """For each of `places`. A reply may add marks such as ">" to what it quotes, so only words count."""
    # A token with a space is a marker, or the unknown word.
    is_word = np.array([" " not in token and any(map(str.isalnum, token)) for token in vocabulary], bool)
    is_kept = is_word[texts.ids]
    rows = texts.rows
    is_kept |= (np.bincount(rows[is_kept], minlength=len(texts)) == 0)[rows]
    words = Sequences(texts.ids[is_kept], np.bincount(rows[is_kept], minlength=len(texts)))
    # A mark goes with the word before it, or else with its text's first.
    owners = np.maximum(np.cumsum(is_kept)[places] - 1, words.starts[rows[places]])
    return _in_copied_run(owners, words)


def _in_copied_run(places: Ints, words: Sequences) -> Bools:
    """A run belongs to the longest text that has it. A text that is shorter than a run is a run itself."""
    rows = words.rows
    ends = words.starts + words.lengths
    run_lengths = np.minimum(words.lengths, _COPIED_WORDS)
    is_copied = np.zeros(len(words.ids), bool)
    for length in set(run_lengths[rows[places]].tolist()):
        is_start = np.zeros(len(words.ids), bool)
        for offset in range(length):
            is_start[(places - offset).clip(0)] = True
        starts = np.flatnonzero(is_start)
        starts = starts[starts + length <= ends[rows[starts]]]
        starts = starts[np.argsort(-words.lengths[rows[starts]], kind="stable")]

        hashes = np.zeros(len(starts), np.uint64)
        for offset in range(length):
            hashes = hashes * _HASH_FACTOR + words.ids[starts + offset].astype(np.uint64)
        _, firsts, runs = np.unique(hashes, return_index=True, return_inverse=True)
        texts = rows[starts]
        copies = starts[(texts != texts[firsts[runs]]) & (run_lengths[texts] == length)]
        for offset in range(length):
            is_copied[copies + offset] = True
    return is_copied[places]
