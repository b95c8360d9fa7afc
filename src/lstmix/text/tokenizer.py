"""Splits text into words and numbers them. The rules live in `tokenizer.json`, and so travel with a model."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers
from tokenizers.models import WordLevel
from tokenizers.trainers import WordLevelTrainer

from lstmix.config import TextConfig
from lstmix.text.sequences import UNKNOWN_ID, Sequences

# No split leaves a space in a token, so no text can spell these.
_SPECIALS = ["[ pad ]", "[ unknown ]"]

# Scripts written without spaces are read a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTERS = rf"[\w&&[^{_UNSPACED}]]"
_ADDRESS = r"(?>[a-zA-Z0-9][\w.+-]{0,63})@[\w-]+(?:\.[\w-]+)+"
_TOKEN = {
    "words": rf"{_ADDRESS}|{_LETTERS}+(?:'{_LETTERS}+)?|\S\p{{M}}*",
    "sachan": rf"""{_ADDRESS}|[.,!?"':;()]|[^\s.,!?"':;()]+""",
    "hedwig": rf"{_ADDRESS}|[A-Za-z0-9(),!?'`]+",
    "whitespace": r"\S+",
}
_DEBRIS = r"</?(?:br|p|div|span|b|i|em|strong|li|ul|a)(?: [^<>]{0,200})?/?>|&nbsp;|[\x{200B}\x{FEFF}]"

# Model folders get shared: e-mail addresses and long numbers stay out of the vocabulary.
_PRIVATE = re.compile(r"\S@\S|\d(?:[-_./]?\d){4}")

# Text beyond `max_tokens` times this is never looked at, which bounds the cost of one huge text.
MAX_CHARACTERS_PER_TOKEN = 32
_TEXTS_PER_CALL = 1_000


class Tokenizer:
    """Keeps the first `max_tokens` tokens of each text, and gives a blank text one unknown token.

    `spells` adds the tokens' spellings to what `encode` returns.
    """

    def __init__(self, backend: tokenizers.Tokenizer, config: TextConfig, *, spells: bool = False) -> None:
        self.backend, self.config, self.spells = backend, config, spells
        self.max_tokens = config.max_tokens
        self.tags: Mapping[str, Sequence[str]] = {}

    @classmethod
    def fit(cls, texts: Sequence[str], config: TextConfig, *, spells: bool = False) -> Self:
        """A vocabulary of the commonest words of `texts`, most frequent first."""
        tokenizer = cls(splitter(config), config, spells=spells)
        tokenizer._learn(texts, [])
        return tokenizer

    def _learn(self, texts: Iterable[str], specials: Sequence[str]) -> None:
        size = self.config.vocabulary_size
        trainer = WordLevelTrainer(
            vocab_size=2 * size + 1_000, min_frequency=self.config.min_count, show_progress=False
        )
        self.backend.train_from_iterator(map(self._readable, texts), trainer)
        words = [word for word in self.words if not _PRIVATE.search(word)][:size]
        vocabulary = {word: index for index, word in enumerate([*_SPECIALS, *specials, *words])}
        self.backend.model = WordLevel(vocabulary, _SPECIALS[UNKNOWN_ID])

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of its ids."""
        vocabulary: dict[str, int] = self.backend.get_vocab()
        return sorted(vocabulary, key=vocabulary.__getitem__)

    def normalize(self, word: str) -> str:
        return str(self.backend.normalizer.normalize_str(word))

    def split(self, text: str) -> list[str]:
        """The tokens, known or not, before any cut to `max_tokens`."""
        pieces = self.backend.pre_tokenizer.pre_tokenize_str(self.normalize(self._readable(text)))
        return [word for word, _ in pieces]

    def encode(self, texts: Sequence[str]) -> tuple[Sequences, int]:
        """The texts' ids, and how many of the texts were cut."""
        starts = range(0, max(len(texts), 1), _TEXTS_PER_CALL)
        parts, cuts = zip(*(self._encode(texts[s : s + _TEXTS_PER_CALL]) for s in starts), strict=True)
        return Sequences.join(parts), sum(cuts)

    def _encode(self, texts: Sequence[str]) -> tuple[Sequences, int]:
        read = [self._readable(text) for text in texts]
        rows = [encoding.ids for encoding in self.backend.encode_batch_fast(read)]
        n_cut = sum(
            len(ids) > self.max_tokens or len(head) < len(text)
            for ids, head, text in zip(rows, read, texts, strict=True)
        )
        sequences = Sequences.of([ids[: self.max_tokens] or [UNKNOWN_ID] for ids in rows])
        if self.spells:
            words = [
                sys.intern(word) for text in read for word in self.split(text)[: self.max_tokens] or ["."]
            ]
            sequences = replace(sequences, words=np.array(words, object))
        return sequences, n_cut

    def _readable(self, text: str) -> str:
        # JSON can carry half of a surrogate pair, which the backend refuses.
        return text[: self.max_tokens * MAX_CHARACTERS_PER_TOKEN].encode(errors="replace").decode()


def splitter(config: TextConfig) -> tokenizers.Tokenizer:
    steps: list[normalizers.Normalizer] = [normalizers.Lowercase()] if config.lowercase else []
    if config.split == "words":
        steps.insert(0, normalizers.NFKC())
    if config.split in ("words", "sachan"):
        steps += [normalizers.Replace(Regex(_DEBRIS), " "), normalizers.Replace("\u2019", "'")]
    backend = tokenizers.Tokenizer(WordLevel({}, _SPECIALS[UNKNOWN_ID]))
    backend.normalizer = normalizers.Sequence(steps)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(_TOKEN[config.split]), "removed", invert=True)
    return backend
