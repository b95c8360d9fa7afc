"""ConText's pair of files: a text on each line of `NAME.txt.tok`, its label on that line of `NAME.cat`."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from lstmix.data.formats.text import TEXT
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table


def _label_file(source: Source) -> Path:
    stem = source.path.name.removesuffix(".gz").removesuffix(".tok").removesuffix(".txt")
    return source.path.parent / f"{stem}.cat"


def _rows(source: Source) -> Iterator[Row]:
    with source.related(_label_file(source)) as labels:
        for text, label in zip_longest(source.numbered_lines(), labels.numbered_lines()):
            if text is not None and label is not None:
                yield text[0], [label[1].split("|") if "|" in label[1] else label[1], text[1]]
                continue
            longer, (number, line) = (labels, label) if text is None else (source, text)
            if line.strip():
                shorter = source if longer is labels else labels
                problem = f"{shorter.name} ends before this line. The two need the same number of lines."
                raise longer.error(problem, "line", number)


def _read(source: Source) -> Table:
    if source.suffix == ".cat":
        raise source.error(f"it holds only labels. Pass {source.path.stem}.txt.tok, and both are read.")
    label_file = _label_file(source)
    if not label_file.exists():
        if source.needs_labels:
            raise source.error(f"its labels belong in {label_file}, which is missing. Put that file there.")
        return TEXT.read(source)
    description = f"ConText, with labels from {label_file.name}"
    return Table(description, ["label", "text"], _rows(source), "line", Layout((1,), 0))


CONTEXT = Format("context", lambda source: source.suffix in (".tok", ".cat"), _read)
