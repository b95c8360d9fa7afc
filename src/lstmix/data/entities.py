"""The two entities of a relation, marked in its text as `<e1>...</e1>` and `<e2>...</e2>`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted

MARKER = re.compile(r"""<(?P<name>/?e[12])(?:\s+type\s*=\s*(?P<type>"[^"<>]*"|'[^'<>]*'))?\s*>""")

_NAMES = ("e1", "/e1", "e2", "/e2")
_ADVICE = "Mark two separate entities, once each, as in <e1>smoke</e1> from a <e2>fire</e2>."


@dataclass(frozen=True)
class EntityPair:
    """`e1` and `e2` index `pieces`. `pos` and `ner` have a tag for each piece.

    The pieces are a tagged text's tokens, or else the five stretches around and inside the markers.
    """

    pieces: list[str]
    e1: range
    e2: range
    types: tuple[str | None, str | None] = (None, None)
    pos: list[str] | None = None
    ner: list[str] | None = None


class TaggedText(str):
    """Reads as a text with markers, and keeps the tokens and tags that it was made from."""

    pair: EntityPair

    @classmethod
    def of(cls, pair: EntityPair) -> "TaggedText":
        words = list(pair.pieces)
        for name, span, kind in zip(("e1", "e2"), (pair.e1, pair.e2), pair.types, strict=True):
            attribute = f' type="{kind}"' if kind else ""
            words[span[0]] = f"<{name}{attribute}>{words[span[0]]}"
            words[span[-1]] += f"</{name}>"
        text = cls(" ".join(words))
        text.pair = pair
        return text


def entity_pair(text: str) -> EntityPair:
    """The caller adds the place to an error."""
    if isinstance(text, TaggedText):
        return text.pair
    markers = list(MARKER.finditer(text))
    names = [marker["name"] for marker in markers]
    edges = [0, *(edge for marker in markers for edge in marker.span()), len(text)]
    pieces = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if problem := _problem(names, pieces):
        raise LstmixError(f"{quoted(text)} has {problem}. {_ADVICE}")
    first = names.index("e1")
    second = names.index("e2")
    types = _type(markers[first]), _type(markers[second])
    return EntityPair(pieces, range(first + 1, first + 2), range(second + 1, second + 2), types)


def mostly_marked(texts: Sequence[str]) -> bool:
    """Whether these are relations. A stray marker in a few documents does not make them so."""
    return 0 < len(texts) <= 2 * sum(bool(MARKER.search(text)) for text in texts)


def _problem(names: list[str], pieces: list[str]) -> str | None:
    if repeated := [f"<{name}>" for name in _NAMES if names.count(name) > 1]:
        return f"more than one {repeated[0]}"
    if missing := [f"<{name}>" for name in _NAMES if name not in names]:
        return f"no {' or '.join(missing)}"
    for name in ("e1", "e2"):
        start = names.index(name)
        end = names.index(f"/{name}")
        if end < start:
            return f"</{name}> before <{name}>"
        if end > start + 1:
            return "entities that overlap"
        if not pieces[end].strip():
            return f"an empty <{name}>"
    return None


def _type(marker: re.Match[str]) -> str | None:
    return (marker["type"] or "")[1:-1].strip() or None
