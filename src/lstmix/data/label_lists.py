"""Several labels in one cell: a list, a list that was typed out, or labels with a separator."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from lstmix.data.labels import Answer, to_label

_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?|True|False""")
# NumPy prints no commas, and Python would read its ['a' 'b'] as ['ab'].
_PYTHON_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=\])))*\]")
_TYPED_CHOICES = re.compile(r"""\[?\{\s*["'](choices|taxonomy)["']""")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]")


def to_answer(value: object) -> Answer | None:
    """A label, a tuple of labels, or `None` for a blank. The caller adds the place to an error."""
    if not isinstance(value, list | tuple):
        return to_label(value)
    return tuple(label for item in value if (label := to_label(item)) is not None)


def parse_answer(cell: object, separator: str | None) -> Answer | None:
    """As `to_answer`, for a cell of a file, where a string may spell out a list."""
    if (chosen := chosen_labels(cell)) is not None:
        return to_answer(chosen[0] if len(chosen) == 1 and not separator else chosen)
    if isinstance(cell, str) and (text := cell.strip()):
        if (items := typed_list(text)) is not None:
            return to_answer(items)
        if separator:
            return to_answer(split_labels(text, separator))
    answer = to_answer(cell)
    return answer if not separator or answer is None or isinstance(answer, tuple) else (answer,)


def chosen_labels(cell: object) -> list[Any] | None:
    """The labels of Label Studio's `{"choices": [...]}` or `{"taxonomy": [...]}`, typed out or not.

    `None` for any other cell. A path through nested choices is one label, as in `billing > refund`.
    """
    if isinstance(cell, str) and _TYPED_CHOICES.match(cell):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            cell = ast.literal_eval(cell) if "{'" in cell[:3] else json.loads(cell)
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    items = cell.get("choices", cell.get("taxonomy")) if isinstance(cell, dict) else None
    if not isinstance(items, list):
        return None
    return [" > ".join(map(str, item)) if isinstance(item, list) else item for item in items]


def split_labels(text: str, separator: str) -> list[str]:
    """The parts of `a, b` or `[a, b]`."""
    inside = _BRACKETED.fullmatch(text)
    return [part.strip() for part in (inside[1] if inside else text).split(separator) if part.strip()]


def typed_list(text: str) -> list[object] | None:
    if not text.startswith("["):
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(text))
    with suppress(ValueError, SyntaxError):
        if _PYTHON_LIST.fullmatch(text):
            return [ast.literal_eval(item) for item in _ITEM.findall(text)]
    return None
