"""Plain text: one text a line, with no labels."""

from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Table


def _read(source: Source) -> Table:
    rows = ((number, [line]) for number, line in source.numbered_lines())
    return Table("plain text, one text a line", ["text"], rows, "line", Layout((0,)))


TEXT = Format("text", lambda source: True, _read)
