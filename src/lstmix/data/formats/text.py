"""Plain text: one text a line, with no labels."""

import re

from lstmix.core.messages import option
from lstmix.data.columns import count_known_names
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Table

_MIN_TABLE_LINES = 3


def _looks_like_table(source: Source) -> bool:
    """Whether a separator, with no space after it as in prose, is in every one of the first lines."""
    lines = source.first_lines
    return len(lines) >= _MIN_TABLE_LINES and any(
        all(re.search(rf"{separator}\S", line) for line in lines) for separator in ",;\t"
    )


def _read(source: Source) -> Table:
    if source.options.format is None and _looks_like_table(source):
        source.notes.add(
            "Read each whole line as a text, though the lines look like a table. To read columns, pass "
            f"{option('format', 'csv')} and {option('text_column')}."
        )
    if source.options.format is None and count_known_names(source.head[:1], source.options):
        source.notes.add(f"Read the first line as a text. If it is a header, pass {option('format', 'csv')}.")
    rows = ((number, [line]) for number, line in source.numbered_lines())
    return Table("plain text, one text a line", ["text"], rows, "line", Layout((0,)))


TEXT = Format("text", lambda source: True, _read)
