"""hedwig's TSV files: a 0 or a 1 for each label, a tab and a text on each line. Labels count from 0."""

import re
from collections.abc import Iterator

from lstmix.core.messages import quoted
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

_START = re.compile(r"([01]{2,})?\t")


def _matches(source: Source) -> bool:
    if source.suffix == ".csv" or source.options.text_columns or source.options.label_columns:
        return False
    lines = source.first_lines
    # Class numbers such as 10 and 11 have no zero in front.
    return all(map(_START.match, lines)) and any(line.startswith("0") for line in lines)


def _rows(source: Source, width: int) -> Iterator[Row]:
    for number, line in source.numbered_lines():
        marks, _, text = line.partition("\t")
        if not marks.strip():
            yield number, [None, text]
        elif len(marks) == width and not marks.strip("01"):
            yield number, [[index for index, mark in enumerate(marks) if mark == "1"], text]
        else:
            problem = f"it starts with {quoted(marks)}. Each line needs {width or 'some'} digits, all 0 or 1"
            raise source.error(f"{problem}, then a tab and a text.", "line", number)


def _read(source: Source) -> Table:
    width = next((len(start[1]) for start in map(_START.match, source.head) if start and start[1]), 0)
    description = "lines of a 0 or 1 for each label, a tab and a text"
    rows = _rows(source, width)
    return Table(description, ["labels", "text"], rows, "line", Layout((1,), 0), declared=range(width))


HEDWIG = Format("hedwig", _matches, _read)
