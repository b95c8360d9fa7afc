"""Several labels in one cell: a list, a list that was typed out, or labels with a separator."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from lstmix.data.labels import Answer, label_key, to_label

_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++(?:\.\d++)?|True|False""")
# NumPy prints no commas, and Python would read its ['a' 'b'] as ['ab'].
_ITEMS = rf"\s*+(?:(?:{_ITEM.pattern})(?:\s*+,\s*+|\s++|(?=[\])}}])))*+"
# Python's lists, tuples and sets, and R's vectors. "(1)" is a name.
_TYPED_LIST = re.compile(rf"""\[{_ITEMS}\]|c?\((?=['"]|\)|-?\d++,){_ITEMS}\)|\{{(?=['"]){_ITEMS}\}}""")
_EMPTY_LISTS = ("set()", "character(0)", "{}")
_TYPED_OBJECT = re.compile(r"""\[?\s*+\{\s*+["']\w++["']\s*+:""")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*)\}")
_ENCLOSED = r"""\([^()]*+\)|(?<![^\s,;|])(?:"[^"]*+"|'[^']*+'(?!\w))"""
_CONTINUATIONS = ("and", "or", "but", "etc", "etc.", "&")
_MIN_ROWS_TOGETHER = 3


def to_answer(value: object) -> Answer | None:
    """A label, a tuple of labels, or `None` for a blank. The caller adds the place to an error."""
    if not isinstance(value, list | tuple):
        return to_label(value)
    return tuple(label for item in value if (label := to_label(item)) is not None)


def parse_answer(cell: object, separator: str | None, whole: Collection[str] = ()) -> Answer | None:
    """As `to_answer`, for a cell of a file, where a string may spell out a list."""
    if isinstance(cell, str) and _TYPED_OBJECT.match(cell):
        cell = _typed_object(cell)
    if (chosen := chosen_labels(cell)) is not None:
        return to_answer(chosen[0] if len(chosen) == 1 and not separator else chosen)
    if isinstance(cell, str) and (text := cell.strip()):
        if (items := typed_list(text)) is not None:
            cell = items
        elif separator:
            cell = split_labels(text, separator, whole)
    answer = to_answer(_names(cell))
    return answer if not separator or answer is None or isinstance(answer, tuple) else (answer,)


def chosen_labels(cell: object) -> list[Any] | None:
    """The labels of Label Studio's `{"choices": [...]}` or `{"taxonomy": [...]}`, or else `None`.

    A path through nested choices is one label, as in `billing > refund`.
    """
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    items = cell.get("choices", cell.get("taxonomy")) if isinstance(cell, dict) else None
    if not isinstance(items, list):
        return None
    return [" > ".join(map(str, item)) if isinstance(item, list) else item for item in items]


def _names(cell: Any) -> Any:
    """Issue trackers give an object for each label. GraphQL wraps them in `nodes`, or `edges` and `node`."""
    if isinstance(cell, list):
        return list(map(_names, cell))
    if isinstance(cell, dict):
        keys = (key for key in ("name", "title", "nodes", "edges", "node") if key in cell)
        return next((_names(cell[key]) for key in keys), cell)
    return cell


def _typed_object(text: str) -> object:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(text)
    return text


def typed_list(text: str) -> list[object] | None:
    """A list of plain values, as JSON, Python, NumPy or R prints it."""
    if text in _EMPTY_LISTS:
        return []
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(text))
    with suppress(ValueError, SyntaxError):
        if _TYPED_LIST.fullmatch(text):
            return [ast.literal_eval(item) for item in _ITEM.findall(text)]
    return None


def split_labels(text: str, separator: str, whole: Collection[str] = ()) -> list[str]:
    """The parts of `a, b` or `[a, b]`. Nothing in round brackets or quotes is cut, nor a key in `whole`."""
    if inside := _BRACKETED.fullmatch(text):
        text = inside[1] or inside[2] or ""
    marks = re.finditer(f"(?P<cut>{re.escape(separator)})|{_ENCLOSED}", text)
    edges = [0, *(edge for mark in marks if mark["cut"] for edge in mark.span()), len(text)]
    starts = edges[::2]
    ends = edges[1::2]
    most_cuts = max((key.count(separator) for key in whole), default=0)
    parts = []
    first = 0
    while first < len(starts):
        last = first
        for longer in range(first + 1, min(first + most_cuts + 1, len(ends))):
            if label_key(text[starts[first] : ends[longer]]) in whole:
                last = longer
        parts.append(_unquoted(text[starts[first] : ends[last]].strip()))
        first = last + 1
    return list(filter(None, parts))


def _unquoted(part: str) -> str:
    return part[1:-1] if len(part) > 1 and part[0] == part[-1] and part[0] in "'\"" else part


def names_with_commas(cells: Iterable[object]) -> tuple[set[str], list[tuple[str, str]]]:
    """Forms join the options that were ticked with ", ", though an option may have a comma of its own.

    Its pieces are then never apart, and read on as a phrase. Gives the keys of such names, and each run of
    pieces that is never apart but does not read on, with the first label that it would otherwise be cut to.
    """
    plain = (cell.strip() for cell in cells if isinstance(cell, str) and "[" not in cell and "{" not in cell)
    lists = [parts for cell in plain if (parts := split_labels(cell, ", ")) and typed_list(cell) is None]
    pairs = {pair for parts in lists for pair in pairwise(["", *parts, ""])}
    n_before = Counter(second for _, second in pairs)
    # "Yes" is no label if nothing but "often" and "sometimes" follow it, and those follow nothing else.
    free = {first for first, second in pairs if not second or n_before[second] > 1}
    are_capitalised = not any(parts[0][0].islower() for parts in lists)
    runs: list[list[str]] = []
    for parts in lists:
        for first, second in pairwise(["", *parts]):
            if not first or (first in free and second.partition(" ")[0] not in _CONTINUATIONS):
                runs.append([])
            runs[-1].append(second)

    def reads_on(piece: str) -> bool:
        words = piece.split(" ")
        return not set(words).isdisjoint(_CONTINUATIONS) or (are_capitalised and words[0].islower())

    whole = set()
    doubtful = []
    for run, count in Counter(map(tuple, runs)).items():
        last = max(index for index, piece in enumerate(run) if index == 0 or reads_on(piece))
        name = ", ".join(run[: last + 1])
        if last > 0:
            whole.add(label_key(name))
        if last < len(run) - 1 and count >= _MIN_ROWS_TOGETHER:
            doubtful.append((", ".join(run), name))
    return whole, doubtful
