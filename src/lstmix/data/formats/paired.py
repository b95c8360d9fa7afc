"""What ConText and SGM share: a file of texts, and a file with each text's labels on the same line."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path

from lstmix.data.formats.text import TEXT
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table


def read_pair(name: str, source: Source, label_file: Path, parse: Callable[[str], object]) -> Table:
    """`parse` turns a line of `label_file` into a cell."""
    if not label_file.exists():
        if source.needs_labels:
            raise source.error(f"its labels belong in {label_file}, which is missing. Put that file there.")
        return TEXT.read(source)
    description = f"{name}, with labels from {label_file.name}"
    return Table(description, ["label", "text"], _rows(source, label_file, parse), "line", Layout((1,), 0))


def _rows(source: Source, label_file: Path, parse: Callable[[str], object]) -> Iterator[Row]:
    with source.related(label_file) as labels:
        for text, label in zip_longest(source.numbered_lines(), labels.numbered_lines()):
            if text is not None and label is not None:
                yield text[0], [parse(label[1]), text[1]]
                continue
            longer, (number, line) = (labels, label) if text is None else (source, text)
            if line.strip():
                shorter = source if longer is labels else labels
                problem = f"{shorter.name} ends before this line. The two need the same number of lines."
                raise longer.error(problem, "line", number)
