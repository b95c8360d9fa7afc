"""SemEval-2010 Task 8: a number, a tab and a quoted sentence, then perhaps its relation and a comment."""

import re
from collections.abc import Iterator

from lstmix.core.messages import quoted
from lstmix.data.entities import MARKER
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

_SENTENCE = re.compile(r'(\d+)\t"([^\t]*)"\s*')


def _matches(source: Source) -> bool:
    if source.suffix in (".csv", ".tsv") or source.options.text_columns or source.options.label_columns:
        return False
    lines = source.first_lines
    if not lines or not _SENTENCE.fullmatch(lines[0]) or not any(map(MARKER.search, lines)):
        return False
    # Lines of sentences alone, whose numbers repeat, are a table of classes.
    numbers = [line.partition("\t")[0] for line in lines if "\t" in line]
    return len(numbers) < len(lines) or len(set(numbers)) == len(numbers)


def _rows(source: Source) -> Iterator[Row]:
    place = 0
    cells: list[str | None] = []
    for number, line in source.numbered_lines():
        if sentence := _SENTENCE.fullmatch(line):
            if cells:
                yield place, cells
            place = number
            cells = [sentence[1], sentence[2], None]
        elif not line.strip() or line.startswith("Comment"):
            continue
        elif cells and cells[2] is None and "\t" not in line.strip() and not MARKER.search(line):
            cells[2] = line.strip()
        else:
            raise source.error(
                f"{quoted(line)} is out of place. Each example is a number, a tab and a sentence in double "
                "quotes, then perhaps a line with its relation and one that starts with Comment.",
                "line",
                number,
            )
    if cells:
        yield place, cells


def _read(source: Source) -> Table:
    return Table("SemEval-2010 Task 8", ["id", "text", "relation"], _rows(source), "line", Layout((1,), 2))


SEMEVAL = Format("semeval", _matches, _read)
