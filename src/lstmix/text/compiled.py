"""The default tokenizer in compiled code. It takes Latin, Greek and Cyrillic text, and declines the rest."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain

import numpy as np

from lstmix.kernel import native
from lstmix.text.invisibles import invisibles_below
from lstmix.text.sequences import Sequences
from lstmix.text.tokenizer import Encoded

# Code points that never combine with a neighbour, nor depend on the version of Unicode.
_BLOCKS = (
    range(0x250),
    range(0x386, 0x3CF),
    range(0x400, 0x460),
    range(0x2000, 0x2060),
    range(0x20A0, 0x20BA),
)
# As in `kernel.h`.
_LETTER = 1 << 24
_SYMBOL = 2 << 24
_SPACE = 4 << 24
_SPACES = "\t\n\v\f\r \x85"


class CompiledTokenizer:
    """`max_word_length` is WordPiece's limit, or 0 for whole words."""

    def __init__(self, ids: Mapping[str, int], *, lowercase: bool, max_word_length: int) -> None:
        numbers = np.fromiter(ids.values(), np.int32, len(ids))
        self._vocabulary = native.vocabulary(tuple(ids), numbers, _alphabet(lowercase), max_word_length)

    def encode(self, texts: Sequence[str], max_characters: int, max_tokens: int) -> Encoded:
        """A text that is declined has no tokens."""
        ids, lengths, is_cut = native.encode(self._vocabulary, tuple(texts), max_characters, max_tokens)
        sequences = Sequences(np.frombuffer(ids, np.int32), np.frombuffer(lengths, np.int64))
        return Encoded(sequences, np.frombuffer(is_cut, bool))


@cache
def _alphabet(lowercase: bool) -> np.ndarray:
    alphabet = np.zeros(_BLOCKS[-1].stop, np.int32)
    invisible = invisibles_below(len(alphabet))
    for code in chain(*_BLOCKS):
        normal = unicodedata.normalize("NFKC", chr(code))
        normal = normal.lower() if lowercase else normal
        # What an invisible character does is for the model's own rules to say.
        if len(normal) == 1 and code not in invisible:
            alphabet[code] = _entry(normal)
    alphabet[0x2019] = _entry("'")
    return alphabet


def _entry(character: str) -> int:
    category = unicodedata.category(character)
    if character in _SPACES:
        return _SPACE | ord(character)
    if category[0] == "L" or category in ("Nd", "Pc"):
        return _LETTER | ord(character)
    return _SYMBOL | ord(character) if category[0] in "PS" else 0
