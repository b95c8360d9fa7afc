"""The files of Sachan et al.: a class number, a tab and a text on each line. No header, and no quoting."""

import re
from collections.abc import Iterator

from lstmix.core.messages import option
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

_LINE = re.compile(r"(-?\d{1,4})\t[^\t]*")


def _matches(source: Source) -> bool:
    # A table with numbered classes may quote its text, and a user who names columns means a table.
    if source.suffix in (".csv", ".tsv") or source.options.text_columns or source.options.label_columns:
        return False
    matches = [_LINE.fullmatch(line) for line in source.first_lines]
    numbers = [match[1] for match in matches if match]
    # Numbers that never repeat are ids.
    return len(set(numbers)) < len(numbers) == len(matches)


def _rows(source: Source) -> Iterator[Row]:
    for number, line in source.numbered_lines():
        label, tab, text = line.partition("\t")
        if not tab and line.strip():
            problem = "it has no tab. Each line needs a label, a tab and a text."
            raise source.error(
                f"{problem} If the text is quoted, pass {option('format', 'tsv')}.", "line", number
            )
        yield number, [label, text]


def _read(source: Source) -> Table:
    return Table(
        "lines of a label, a tab and a text", ["label", "text"], _rows(source), "line", Layout((1,), 0)
    )


SACHAN = Format("sachan", _matches, _read)
