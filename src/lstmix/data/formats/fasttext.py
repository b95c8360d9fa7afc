"""fastText's lines: a text, with words such as `__label__sport` at its start or anywhere else in it."""

import re
from collections.abc import Iterator

from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def _matches(source: Source) -> bool:
    if source.suffix == ".csv":
        return False
    lines = [line for line in source.head if line.strip()]
    n_labeled = sum(bool(_LABEL.search(line)) for line in lines)
    return bool(lines) and (lines[0].startswith("__label__") or n_labeled > len(lines) / 2)


def _rows(source: Source) -> Iterator[Row]:
    for number, line in source.numbered_lines():
        labels = list(dict.fromkeys(_LABEL.findall(line)))
        yield number, [labels[0] if len(labels) == 1 else labels or None, _LABEL.sub("", line)]


def _read(source: Source) -> Table:
    return Table("fastText lines", ["label", "text"], _rows(source), "line", Layout((1,), 0))


FASTTEXT = Format("fasttext", _matches, _read)
