"""Numbers the words of a text. The rules live in `tokenizer.json`, and so travel with a model."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Self

import numpy as np
import tokenizers
from tokenizers.models import WordLevel

from lstmix.config.schema import TextConfig
from lstmix.text.sequences import UNKNOWN_ID, Sequences
from lstmix.text.splitting import set_rules, shortcut
from lstmix.text.tokenizer import Encoded, Words

# A special token holds a space. No split leaves one in a word, so no text can spell these.
_SPECIALS = ["[ pad ]", "[ unknown ]"]

# Model folders get shared: e-mail addresses and long numbers stay out of the vocabulary.
_PRIVATE = re.compile(r"\S@\S|\d(?:[-_./]?\d){4}")

# Text beyond `max_tokens` times this is never looked at, which bounds the cost of one huge text.
MAX_CHARACTERS_PER_TOKEN = 32
_TEXTS_PER_CALL = 1_000


class WordTokenizer:
    """Keeps the first `max_tokens` tokens of each text, and gives a blank text one unknown token.

    `spells` adds the tokens' spellings to what `encode` returns.
    """

    def __init__(
        self, backend: tokenizers.Tokenizer | None, config: TextConfig, *, spells: bool = False
    ) -> None:
        self.backend = backend or set_rules(
            tokenizers.Tokenizer(WordLevel({}, _SPECIALS[UNKNOWN_ID])), config
        )
        self.config = config
        self.max_tokens = config.max_tokens
        self.spells = spells
        self.tags: Mapping[str, Sequence[str]] = {}
        self._shortcut = shortcut(self.backend, config)

    def __reduce__(self) -> tuple[object, ...]:
        # `torchrun`'s processes are sent the tokenizer, and the shortcut is a closure.
        return partial(type(self), spells=self.spells), (self.backend, self.config), {"tags": self.tags}

    @classmethod
    def fit(
        cls, texts: Sequence[str], config: TextConfig, *, spells: bool = False, spare: Sequence[str] = ()
    ) -> Self:
        """A vocabulary of the commonest words of `texts`, most frequent first. `spare` fills what is left."""
        tokenizer = cls(None, config, spells=spells)
        tokenizer._learn(texts, [], spare)
        return tokenizer

    def _learn(self, texts: Iterable[str], specials: Sequence[str], spare: Sequence[str]) -> None:
        counts = Counter(chain.from_iterable(map(self.split, texts)))
        common = sorted(
            (word for word, n in counts.items() if n >= self.config.min_count),
            key=lambda word: (-counts[word], word),
        )
        whole = [word for word in map(self.normalize, spare) if self.split(word) == [word]]
        offered = dict.fromkeys([*common, *sorted(whole, key=lambda word: -counts[word])])
        words = [word for word in offered if not _PRIVATE.search(word)][: self.config.vocabulary_size]
        vocabulary = {word: index for index, word in enumerate([*_SPECIALS, *specials, *words])}
        self.backend.model = WordLevel(vocabulary, _SPECIALS[UNKNOWN_ID])

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(self.backend.get_vocab())

    @cached_property
    def vocabulary(self) -> list[str]:
        return sorted(self.ids, key=self.ids.__getitem__)

    @cached_property
    def n_special(self) -> int:
        return sum(" " in token for token in self.ids)

    def to_json(self) -> str:
        return str(self.backend.to_str())

    def normalize(self, word: str) -> str:
        return str(self.backend.normalizer.normalize_str(word))

    def split(self, text: str) -> list[str]:
        """The tokens, known or not, before any cut to `max_tokens`."""
        text = self._readable(text)
        if (words := self._shortcut(text)) is not None:
            return words
        return [word for word, _ in self.backend.pre_tokenizer.pre_tokenize_str(self.normalize(text))]

    def words(self, text: str) -> Words:
        tokens = self.tokens(text)
        return Words(tokens, np.arange(len(tokens)))

    def tokens(self, text: str) -> list[str]:
        """A word for each id that `encode` gives."""
        return self.split(text)[: self.max_tokens] or ["."]

    def encode(self, texts: Sequence[str]) -> Encoded:
        starts = range(0, max(len(texts), 1), _TEXTS_PER_CALL)
        parts, cuts = zip(*(self._encode(texts[s : s + _TEXTS_PER_CALL]) for s in starts), strict=True)
        return Encoded(Sequences.join(parts), np.concatenate(cuts))

    def _encode(self, texts: Sequence[str]) -> Encoded:
        read = [self._readable(text) for text in texts]
        found = [self._quick_ids(text) for text in read]
        others = [text for text, ids in zip(read, found, strict=True) if ids is None]
        encodings = iter(self.backend.encode_batch_fast(others) if others else ())
        rows = [next(encodings).ids if ids is None else ids for ids in found]
        is_cut = [
            len(ids) > self.max_tokens or len(head) < len(text)
            for ids, head, text in zip(rows, read, texts, strict=True)
        ]
        sequences = Sequences.of([ids[: self.max_tokens] or [UNKNOWN_ID] for ids in rows])
        if self.spells:
            words = [sys.intern(word) for text in read for word in self.tokens(text)]
            sequences = replace(sequences, words=np.array(words, object))
        return Encoded(sequences, np.array(is_cut, bool))

    def _quick_ids(self, text: str) -> list[int] | None:
        words = self._shortcut(text)
        return None if words is None else list(map(self.ids.get, words, repeat(UNKNOWN_ID)))

    def _readable(self, text: str) -> str:
        text = text[: self.max_tokens * MAX_CHARACTERS_PER_TOKEN]
        # JSON can carry half of a surrogate pair, which the backend refuses.
        return text if text.isascii() else text.encode(errors="replace").decode()
