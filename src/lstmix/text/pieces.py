"""Chooses the word pieces from which a tokenizer spells the words that it does not know whole."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

# Marks a piece that goes on from another.
CONTINUATION = "##"

# A multilingual encoder has ten times as many, and one language needs few of them.
_MAX_BORROWED = 28_000
_MAX_OWN = 20_000
_MAX_OWN_LENGTH = 12
# A long number, or an e-mail address, should stay one unknown token.
_UNWANTED_CONTINUATION = re.compile(r"[\d@]")


def bare(piece: str) -> str:
    return piece.removeprefix(CONTINUATION) or piece


def respelled(pieces: Mapping[str, int], split: Callable[[str], list[str]]) -> dict[str, int]:
    """An encoder's pieces as `split` would spell them. Of several that come to one, the first stands."""
    result: dict[str, int] = {}
    characters: dict[str, int] = {}
    for piece, index in pieces.items():
        words = split(bare(piece))
        if len(words) != 1:
            continue
        word = words[0]
        can_continue = not _UNWANTED_CONTINUATION.search(word) and len(split(f"a{word}")) == 1
        if piece == bare(piece):
            result.setdefault(word, index)
        elif can_continue:
            result.setdefault(CONTINUATION + word, index)
        if len(word) == 1:  # It may have to stand anywhere in a word.
            characters.setdefault(word, index)
            if can_continue or word == "'":
                characters.setdefault(CONTINUATION + word, index)
    return result | {piece: index for piece, index in characters.items() if piece not in result}


def borrowed_pieces(pieces: Iterable[str], words: Iterable[str]) -> list[str]:
    """Those of an encoder's `pieces`, in their order, that look most like parts of the corpus's `words`."""
    seen = {part for word in words for length in (1, 2, 3) for part in _parts(word, length)}

    def strangeness(piece: str) -> float:
        letters = bare(piece)
        parts = _parts(letters, min(len(letters), 3))
        return sum(part not in seen for part in parts) / len(parts)

    pieces = list(pieces)
    kept = set(sorted(pieces, key=strangeness)[:_MAX_BORROWED])
    return [piece for piece in pieces if piece in kept]


def own_pieces(counts: Mapping[str, int]) -> list[str]:
    """The corpus's letters, then its commonest beginnings and parts of words.

    The linear model weighs a piece by its character n-grams, so a new form of a known word counts for much
    the same.
    """
    words = {word: n for word, n in counts.items() if not _UNWANTED_CONTINUATION.search(word)}
    letters = sorted({letter for word in words for letter in word if len(word) > 1})
    found: Counter[str] = Counter()
    for word in words:
        for length in range(3, min(len(word), _MAX_OWN_LENGTH) + 1):
            found[word[:length]] += 2
            found[CONTINUATION + word[:length]] += 1
        for length in (3, 4, 5):
            found.update(CONTINUATION + part for part in _parts(word[1:], length))
    parts = sorted(found, key=lambda part: (-found[part], len(part), part))[:_MAX_OWN]
    return [*letters, *(CONTINUATION + letter for letter in letters), *parts]


def _parts(word: str, length: int) -> list[str]:
    return [word[start : start + length] for start in range(len(word) - length + 1)]
