"""Streams the rows of any file, and picks the text and the label out of each."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lstmix.data.columns import choose_layout, describe_layout
from lstmix.data.formats import read_table
from lstmix.data.labels import Label, to_label
from lstmix.data.memory import to_text
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source
from lstmix.data.table import Row
from lstmix.errors import LstmixError


class Examples:
    """An open table, with its columns chosen."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.table = read_table(source)
        self.layout = choose_layout(self.table, source)
        self.description = describe_layout(self.table, self.layout)

    def text(self, row: Row) -> str:
        place, cells = row
        try:
            return " ".join(filter(None, (to_text(cells[index]) for index in self.layout.text)))
        except LstmixError as error:
            raise self.source.error(str(error), self.table.unit, place) from None

    def label(self, row: Row) -> Label | None:
        place, cells = row
        try:
            return None if self.layout.label is None else to_label(cells[self.layout.label])
        except LstmixError as error:
            raise self.source.error(str(error), self.table.unit, place) from None

    @property
    def warnings(self) -> list[str]:
        """What reading has skipped or changed so far."""
        return self.source.notes.sentences(self.table.unit)


@contextmanager
def open_examples(path: Path, options: ReadOptions, *, needs_labels: bool) -> Iterator[Examples]:
    """`path` is a file, a folder, or `-` for standard input."""
    with Source(path, options, needs_labels=needs_labels) as source:
        yield Examples(source)
