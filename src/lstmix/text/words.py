"""Numbers a text's words, or their pieces. The rules travel with a model, in `tokenizer.json`."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat
from typing import Any, ClassVar, Self

import numpy as np
import tokenizers
from tokenizers.models import WordLevel, WordPiece

from lstmix.config.schema import MAX_VOCABULARY, TextConfig
from lstmix.core.arrays import Ints
from lstmix.kernel import IS_COMPILED
from lstmix.text.compiled import CompiledTokenizer
from lstmix.text.cutting import Cuttable, both_ends
from lstmix.text.pieces import borrowed_pieces, own_pieces, recurring_borrowed_pieces, recurring_pieces
from lstmix.text.privacy import CorpusWords
from lstmix.text.sequences import UNKNOWN_ID, Sequences
from lstmix.text.splitting import empty_backend, has_known_rules, head_of, shortcut
from lstmix.text.tokenizer import Encoded, Words

# A special token holds a space. No split leaves one in a word, so no text can spell these.
_SPECIALS = ["[ pad ]", "[ unknown ]"]

# E-mail addresses and long numbers stay out of the vocabulary, however often they recur.
_PRIVATE = re.compile(r"\S@\S|\d(?:[-_./]?\d){4}")
# A card, account or phone number: nine digits or more, in groups.
_GROUPED_NUMBER = re.compile(r"\d(?:[ ./()\u00a0-]{0,2}\d){8,}")

# Text beyond `max_tokens` times this is never looked at, which bounds the cost of one huge text.
MAX_CHARACTERS_PER_TOKEN = 32
_TEXTS_PER_CALL = 1_000
# WordPiece reads a longer word as unknown, even if it is in the vocabulary.
_MAX_WORD_LENGTH = 100
# Whole words leave this share of the vocabulary to pieces.
_LEAST_PIECES_SHARE = 0.25
# A vocabulary that goes on from another may add this share of `vocabulary_size`.
_MAX_GROWTH = 0.1


class WordTokenizer:
    """Keeps `max_tokens` tokens of each text: the first, or with `text.clean` those at both ends.

    A blank text has one unknown token. `saved` is the text of a `tokenizer.json`. `spells` adds the tokens'
    spellings to `encode`'s result.
    """

    splits: ClassVar[tuple[str, ...]] = ("words", "sachan", "hedwig", "whitespace")
    reads_entities: ClassVar[bool] = False

    def __init__(self, saved: str | None, config: TextConfig, *, spells: bool = False) -> None:
        self._saved = saved
        self.config = config
        self.max_tokens = config.max_tokens
        self._max_characters = config.max_tokens * MAX_CHARACTERS_PER_TOKEN
        self.spells = spells
        self.tags: Mapping[str, Sequence[str]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        # `torchrun`'s processes are sent the tokenizer, and the shortcut is a closure.
        return partial(type(self), spells=self.spells), (self.to_json(), self.config), {"tags": self.tags}

    @cached_property
    def backend(self) -> tokenizers.Tokenizer:
        """It is slow to open, and the compiled tokenizer seldom needs it."""
        return tokenizers.Tokenizer.from_str(self._saved) if self._saved else empty_backend(self.config)

    @cached_property
    def _described(self) -> dict[str, Any]:
        return dict(json.loads(self.to_json()))

    @cached_property
    def _has_known_rules(self) -> bool:
        return not self._saved or has_known_rules(self._described, self.config)

    @cached_property
    def _shortcut(self) -> Callable[[str], list[str] | None]:
        return shortcut(self.config) if self._has_known_rules else lambda _: None

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        config: TextConfig,
        *,
        spells: bool = False,
        spare: Sequence[str] = (),
        splitting: str | None = None,
    ) -> Self:
        """A vocabulary of the commonest words of `texts`, most frequent first. `spare` fills what is left.

        With `config.pieces`, `spare` is an encoder's pieces. Without any, pieces are taken from `texts`.
        """
        return cls(splitting, config, spells=spells)._learned(texts, [], spare)

    def with_words_of(
        self, texts: Iterable[str], config: TextConfig, *, splitting: str | None = None
    ) -> Self:
        """A copy that also has their recurring words. They go first: a linear model may drop the last."""
        if not (splitting or self._has_known_rules):
            splitting = self.to_json()
        blank = type(self)(splitting, config, spells=self.spells)
        blank.tags = self.tags
        words = blank._allowed(blank._corpus(map(self.plain_text, texts)))
        room = min(round(_MAX_GROWTH * config.vocabulary_size), MAX_VOCABULARY - len(self.ids))
        new = [word for word in words if word not in self.ids][: max(room, 0)]
        return blank._numbered([*self.vocabulary[: self.n_special], *new, *self.vocabulary[self.n_special :]])

    def plain_text(self, text: str) -> str:
        """The part of a text that has words."""
        return text

    def _corpus(self, texts: Iterable[str]) -> CorpusWords:
        return CorpusWords((self.split(_GROUPED_NUMBER.sub(" ", text)) for text in texts), _PRIVATE.search)

    def _allowed(self, corpus: CorpusWords) -> list[str]:
        """The words that the vocabulary may take from the corpus, commonest first."""
        words = _commonest(corpus.counts, self.config.min_count or 1)
        return words if self.config.min_count else [word for word in words if word in corpus.recurring]

    def _learned(self, texts: Iterable[str], specials: Sequence[str], spare: Sequence[str]) -> Self:
        corpus = self._corpus(texts)
        entries = self._words_and_pieces(corpus, spare) if self.config.pieces else self._words(corpus, spare)
        entries = [entry for entry in dict.fromkeys(entries) if not _PRIVATE.search(entry)]
        return self._numbered([*_SPECIALS, *specials, *entries[: self.config.vocabulary_size]])

    def _numbered(self, tokens: list[str]) -> Self:
        """With the same rules, and this vocabulary."""
        vocabulary = {token: index for index, token in enumerate(tokens)}
        unknown = _SPECIALS[UNKNOWN_ID]
        backend = tokenizers.Tokenizer.from_str(self.to_json())
        if self.config.pieces:
            backend.model = WordPiece(vocabulary, unk_token=unknown)
        else:
            backend.model = WordLevel(vocabulary, unknown)
        tokenizer = type(self)(backend.to_str(), self.config, spells=self.spells)
        tokenizer.tags = self.tags
        return tokenizer

    def _words(self, corpus: CorpusWords, spare: Sequence[str]) -> list[str]:
        whole = [word for word in map(self.normalize, spare) if self.split(word) == [word]]
        return [*self._allowed(corpus), *sorted(whole, key=lambda word: -corpus.counts[word])]

    def _words_and_pieces(self, corpus: CorpusWords, spare: Sequence[str]) -> list[str]:
        counts = corpus.counts
        words = self._allowed(corpus)
        # With no encoder to say what its pieces mean, a lone word is best kept whole, where it may be.
        if not spare and self.config.min_count == 2:
            words += [word for word in _commonest(counts, 1)[len(words) :] if word.isalpha()]
        words = [word for word in words if len(word) <= _MAX_WORD_LENGTH]
        words = words[: round((1 - _LEAST_PIECES_SHARE) * self.config.vocabulary_size)]
        if self.config.min_count:
            pieces = borrowed_pieces(spare, counts) if spare else own_pieces(counts)
        else:
            pieces = recurring_borrowed_pieces(spare, corpus) if spare else recurring_pieces(corpus)
        return [*words, *sorted(pieces, key=lambda piece: -counts[piece])]

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(self._described["model"]["vocab"])

    @cached_property
    def vocabulary(self) -> list[str]:
        return sorted(self.ids, key=self.ids.__getitem__)

    @cached_property
    def n_special(self) -> int:
        return sum(" " in token for token in self.ids)

    def to_json(self) -> str:
        return self._saved or str(self.backend.to_str())

    def normalize(self, word: str) -> str:
        return str(self.backend.normalizer.normalize_str(word))

    def split(self, text: str) -> list[str]:
        """The tokens, known or not, before any cut to `max_tokens`."""
        text = self._readable(text)
        if (words := self._shortcut(text)) is not None:
            return words
        return [word for word, _ in self.backend.pre_tokenizer.pre_tokenize_str(self.normalize(text))]

    def pieces(self, word: str) -> list[int]:
        """The ids of one word: its own, those of its pieces, or the unknown token's."""
        if (whole := self.ids.get(word)) is not None:
            return [whole]
        return [token.id for token in self.backend.model.tokenize(word)]

    def words(self, text: str) -> Words:
        words = self._cut(self.split(text), self.max_tokens) or ["."]
        places = [place for place, word in enumerate(words) for _ in self.pieces(word)]
        kept, owners = np.unique(self._cut(places, self.max_tokens), return_inverse=True)
        return Words([words[place] for place in kept.tolist()], owners)

    def tokens(self, text: str) -> list[str]:
        """A word for each id that `encode` gives."""
        words, owners = self.words(text)
        return [words[owner] for owner in owners]

    def encode(self, texts: Sequence[str]) -> Encoded:
        if len(texts) <= _TEXTS_PER_CALL:
            return self._encode(texts)
        starts = range(0, len(texts), _TEXTS_PER_CALL)
        parts, cuts = zip(*(self._encode(texts[s : s + _TEXTS_PER_CALL]) for s in starts), strict=True)
        return Encoded(Sequences.join(parts), np.concatenate(cuts))

    @cached_property
    def _compiled(self) -> CompiledTokenizer | None:
        is_usual = self.config.split == "words" and self._has_known_rules
        if not (IS_COMPILED and is_usual) or self.spells:
            return None
        return CompiledTokenizer(
            self.ids,
            lowercase=self.config.lowercase,
            # The earlier rules begin with NFKC.
            drops_invisibles=self._described["normalizer"]["normalizers"][0]["type"] != "NFKC",
            max_word_length=self._described["model"].get("max_input_chars_per_word", 0),
        )

    def _encode(self, texts: Sequence[str]) -> Encoded:
        if not self._compiled:
            return self._encode_in_python(texts)
        limit = self._max_characters
        sequences, is_cut = self._compiled.encode(texts, limit, self.max_tokens)
        if self.config.clean and True in is_cut.tolist():  # The kernel kept only their starts.
            rows = np.flatnonzero(is_cut)
            long_texts = [both_ends(texts[row], limit) for row in rows.tolist()]
            wholes, _ = self._compiled.encode(long_texts, limit, limit)
            ends = Sequences.of([both_ends(ids.tolist(), self.max_tokens) for ids in wholes])
            sequences = _with_rows(sequences, rows, ends)
        if 0 in sequences.lengths.tolist():
            declined = np.flatnonzero(sequences.lengths == 0)
            others, is_cut[declined] = self._encode_in_python([texts[row] for row in declined.tolist()])
            sequences = _with_rows(sequences, declined, others)
        return Encoded(sequences, is_cut)

    def _encode_in_python(self, texts: Sequence[str]) -> Encoded:
        read = [self._readable(text) for text in texts]
        found = [self._quick_ids(text) for text in read]
        others = [text for text, ids in zip(read, found, strict=True) if ids is None]
        encodings = iter(self.backend.encode_batch_fast(others) if others else ())
        rows = [next(encodings).ids if ids is None else ids for ids in found]
        is_cut = [
            len(ids) > self.max_tokens or len(head) < len(text)
            for ids, head, text in zip(rows, read, texts, strict=True)
        ]
        sequences = Sequences.of([self._cut(ids, self.max_tokens) or [UNKNOWN_ID] for ids in rows])
        if self.spells:
            words = [sys.intern(word) for text in read for word in self.tokens(text)]
            sequences = replace(sequences, words=np.array(words, object))
        return Encoded(sequences, np.array(is_cut, bool))

    def _quick_ids(self, text: str) -> list[int] | None:
        words = self._shortcut(text)
        if words is None:
            return None
        ids = list(map(self.ids.get, words, repeat(UNKNOWN_ID)))
        if not self.config.pieces:
            return ids
        # From the end, so that the earlier words keep their places.
        for place in reversed([place for place, index in enumerate(ids) if index == UNKNOWN_ID]):
            ids[place : place + 1] = self.pieces(words[place])
        return ids

    def _cut(self, whole: Cuttable, limit: int) -> Cuttable:
        return both_ends(whole, limit) if self.config.clean else whole[:limit]

    def _readable(self, text: str) -> str:
        text = head_of(self._cut(text, self._max_characters), self._max_characters)
        # JSON can carry half of a surrogate pair, which the backend refuses.
        return text if text.isascii() else text.encode(errors="replace").decode()


def _with_rows(sequences: Sequences, rows: Ints, others: Sequences) -> Sequences:
    """With `others` in the place of `rows`."""
    order = np.arange(len(sequences))
    order[rows] = len(sequences) + np.arange(len(rows))
    return Sequences.join([sequences, others]).take(order)


def _commonest(counts: Counter[str], min_count: int) -> list[str]:
    words = [word for word, n in counts.items() if n >= min_count]
    return sorted(words, key=lambda word: (-counts[word], word))
