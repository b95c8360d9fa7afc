"""Chooses the word pieces from which a tokenizer spells the words that it does not know whole."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from lstmix.text.privacy import CorpusWords

# Marks a piece that goes on from another.
CONTINUATION = "##"

# A multilingual encoder has ten times as many, and one language needs few of them.
_MAX_BORROWED = 28_000
_MAX_OWN = 20_000
_MAX_OWN_LENGTH = 12
_MAX_LATER_LENGTH = 5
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
    return _least_strange(pieces, {part for word in words for part in _short_parts(word)})


def recurring_borrowed_pieces(pieces: Sequence[str], corpus: CorpusWords) -> list[str]:
    """The same, but one conversation has no say: a name in another script could be read off the choice.

    A rare letter of the corpus's own script, such as a Chinese one, is worth keeping, so all of those are.
    """
    seen = corpus.recurring_parts(_short_parts)
    scripts = {_script(part) for part in seen if len(part) == 1}
    letters = {letter for letter in map(bare, pieces) if len(letter) == 1 and _script(letter) in scripts}
    return _least_strange(pieces, seen | letters)


def _least_strange(pieces: Iterable[str], seen: Container[str]) -> list[str]:
    def strangeness(piece: str) -> float:
        letters = bare(piece)
        parts = _parts(letters, min(len(letters), 3))
        return sum(part not in seen for part in parts) / len(parts)

    pieces = list(pieces)
    kept = set(sorted(pieces, key=strangeness)[:_MAX_BORROWED])
    return [piece for piece in pieces if piece in kept]


def own_pieces(
    counts: Mapping[str, int], shortest: int = 3, may_show: Callable[[str], bool] = bool
) -> list[str]:
    """The corpus's letters, then its commonest beginnings and parts of words, of those that it `may_show`.

    The linear model weighs a piece by its character n-grams, so a new form of a known word counts for much
    the same.
    """
    words = [word for word in counts if not _UNWANTED_CONTINUATION.search(word)]
    letters = sorted(filter(may_show, {letter for word in words for letter in word if len(word) > 1}))
    found: Counter[str] = Counter()
    for word in words:
        for beginning in filter(may_show, _beginnings(word, shortest)):
            found[beginning] += 2
            found[CONTINUATION + beginning] += 1
        found.update(CONTINUATION + part for part in filter(may_show, _later_parts(word, shortest)))
    parts = sorted(found, key=lambda part: (-found[part], len(part), part))[:_MAX_OWN]
    return [*letters, *(CONTINUATION + letter for letter in letters), *parts]


def recurring_pieces(corpus: CorpusWords) -> list[str]:
    """Its own pieces, but for those of one conversation, from which a secret could be put together.

    Many of the corpus's own words must then be spelled, and pairs of letters help with that.
    """
    shown = corpus.recurring_parts(lambda word: {*_beginnings(word, 1), *_later_parts(word, 1)})
    shown.update(string.ascii_letters)
    return own_pieces(corpus.counts, 2, shown.__contains__)


def _script(letter: str) -> str:
    """The first word of its name in Unicode, such as "LATIN" or "CJK"."""
    return unicodedata.name(letter, "").partition(" ")[0]


def _short_parts(word: str) -> set[str]:
    return {part for length in (1, 2, 3) for part in _parts(word, length)}


def _beginnings(word: str, shortest: int) -> list[str]:
    return [word[:length] for length in range(shortest, min(len(word), _MAX_OWN_LENGTH) + 1)]


def _later_parts(word: str, shortest: int) -> list[str]:
    return [part for length in range(shortest, _MAX_LATER_LENGTH + 1) for part in _parts(word[1:], length)]


def _parts(word: str, length: int) -> list[str]:
    return [word[start : start + length] for start in range(len(word) - length + 1)]
