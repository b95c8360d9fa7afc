"""The default tokenizer in compiled code. It takes Latin, Greek, Cyrillic and emoji, and nothing else."""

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
# Emoji and the symbols around them. No version of Unicode makes one a letter, or gives it another form.
_EMOJI_BLOCKS = (
    range(0x2190, 0x2200),
    range(0x2300, 0x2329),
    range(0x232B, 0x2400),
    range(0x2500, 0x27C0),
    range(0x2B00, 0x2C00),
    range(0x1F1E6, 0x1F200),
    range(0x1F300, 0x1FB00),
)
_IN_COLOR = 0xFE0F
_NON_JOINER = 0x200C
_ZERO_WIDTH_JOINER = 0x200D
# As in `kernel.h`.
_LETTER = 1 << 24
_SYMBOL = 2 << 24
_SPACE = 4 << 24
_EMOJI = 8 << 24
_MARK = 16 << 24
_JOINER = 32 << 24
_DROPPED = 64 << 24
_SPACES = "\t\n\v\f\r \x85"


class CompiledTokenizer:
    """`max_word_length` is WordPiece's limit, or 0 for whole words."""

    def __init__(
        self, ids: Mapping[str, int], *, lowercase: bool, drops_invisibles: bool, max_word_length: int
    ) -> None:
        numbers = np.fromiter(ids.values(), np.int32, len(ids))
        alphabet = _alphabet(lowercase, drops_invisibles)
        self._vocabulary = native.vocabulary(tuple(ids), numbers, alphabet, max_word_length)

    def encode(self, texts: Sequence[str], max_characters: int, max_tokens: int) -> Encoded:
        """A text that is declined has no tokens."""
        spelled = [_with_dots(text, max_characters) if "…" in text else text for text in texts]
        ids, lengths, is_cut = native.encode(self._vocabulary, tuple(spelled), max_characters, max_tokens)
        sequences = Sequences(np.frombuffer(ids, np.int32), np.frombuffer(lengths, np.int64))
        return Encoded(sequences, np.frombuffer(is_cut, bool))


def _with_dots(text: str, max_characters: int) -> str:
    """The kernel cannot make three characters of one. A text that they would overfill is left to decline."""
    spelled = text.replace("…", "...")
    return spelled if len(spelled) <= max_characters else text


@cache
def _alphabet(lowercase: bool, drops_invisibles: bool) -> np.ndarray:
    alphabet = np.zeros(_EMOJI_BLOCKS[-1].stop, np.int32)
    invisible = invisibles_below(_BLOCKS[-1].stop)
    for code in chain(*_BLOCKS):
        normal = unicodedata.normalize("NFKC", chr(code))
        normal = normal.lower() if lowercase else normal
        if len(normal) == 1 and code not in invisible:
            alphabet[code] = _entry(normal)
    if drops_invisibles:
        alphabet[list(invisible - {_NON_JOINER})] = _DROPPED
    alphabet[0x2019] = _entry("'")
    for block in _EMOJI_BLOCKS:
        alphabet[block.start : block.stop] = np.arange(block.start, block.stop) | _SYMBOL | _EMOJI
    alphabet[_IN_COLOR] = _MARK | _IN_COLOR
    alphabet[_ZERO_WIDTH_JOINER] = _SYMBOL | _JOINER | _ZERO_WIDTH_JOINER
    return alphabet


def _entry(character: str) -> int:
    category = unicodedata.category(character)
    if character in _SPACES:
        return _SPACE | ord(character)
    if category[0] == "L" or category in ("Nd", "Pc"):
        return _LETTER | ord(character)
    return _SYMBOL | ord(character) if category[0] in "PS" else 0
