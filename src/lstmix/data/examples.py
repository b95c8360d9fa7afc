"""Streams the rows of any file, and picks the text and the label out of each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from lstmix.config.schema import TaskName
from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data.columns import choose_layout, describe_layout, label_columns
from lstmix.data.entities import entity_pair
from lstmix.data.formats import read_table
from lstmix.data.formats.folders import FOLDERS, data_file_in
from lstmix.data.indicators import declared_labels, marked_labels
from lstmix.data.label_lists import parse_answer
from lstmix.data.labels import Answer, Label
from lstmix.data.memory import joined_text
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, is_blank

BLANK_TEXT = "Blank text in {}: the prediction there means nothing."

_HEAD_ROWS = 10_000
_BATCH_ROWS = 4_096
_BATCH_CHARACTERS = 4_000_000


class Examples:
    """An open table, with its columns chosen."""

    def __init__(self, source: Source, table: Table) -> None:
        self.source = source
        self.table = table
        self.layout = choose_layout(table, source, self._head)
        self.description = describe_layout(table, self.layout)
        self.declared = self._declared()

    def _head(self) -> list[Row]:
        """The first rows, which the table then yields again."""
        head = list(islice(self.table.rows, _HEAD_ROWS))
        self.table = replace(self.table, rows=chain(head, self.table.rows))
        return head

    def label_columns(self) -> list[int]:
        """For a table that was opened without labels. Call it before reading the rows."""
        return label_columns(self.table, self.source, self.layout, self._head)

    def _declared(self) -> list[Label]:
        names = [
            self.table.columns[index].strip() or f"column_{index + 1}" for index in self.layout.indicators
        ]
        try:
            return declared_labels(names or self.table.declared)
        except LstmixError as error:
            raise self.source.error(str(error)) from None

    def text(self, row: Row, task: TaskName | None = None) -> str:
        """A relation's text must mark its two entities."""
        place, cells = row
        try:
            text = joined_text(cells[index] for index in self.layout.text)
            if task == "relation":
                entity_pair(text)
        except LstmixError as error:
            raise self.source.error(str(error), self.table.unit, place) from None
        return text

    def answer(self, row: Row) -> Answer | None:
        place, cells = row
        try:
            if self.layout.label is not None:
                return parse_answer(cells[self.layout.label], self.source.options.label_separator)
            marks = [cells[index] for index in self.layout.indicators]
            labels = marked_labels(marks, self.declared)
        except LstmixError as error:
            raise self.source.error(str(error), self.table.unit, place) from None
        if labels is not None and any(map(is_blank, marks)):
            self.source.notes.count("Some 0/1 cells are blank in {}: read as 0.", place)
        return labels

    def batches(self, task: TaskName | None = None) -> Iterator[tuple[list[Sequence[Any]], list[str]]]:
        """Every row's cells and its text, blank or not, in batches of bounded size."""
        rows = []
        texts = []
        size = 0
        for row in self.table.rows:
            if not (text := self.text(row, task)).strip():
                self.source.notes.count(BLANK_TEXT, row[0])
            rows.append(row[1])
            texts.append(text)
            if (size := size + len(text)) >= _BATCH_CHARACTERS or len(rows) == _BATCH_ROWS:
                yield rows, texts
                rows = []
                texts = []
                size = 0
        if rows:
            yield rows, texts

    def share_read(self, n_rows: int) -> float | None:
        """How much of the table its first `n_rows` are, from 0 to 1, if that is known."""
        return n_rows / self.table.n_rows if self.table.n_rows else self.source.share_read

    @property
    def warnings(self) -> list[str]:
        """What reading has skipped or changed so far."""
        return self.source.notes.sentences(self.table.unit)


@contextmanager
def open_examples(path: Path, options: ReadOptions, *, needs_labels: bool) -> Iterator[Examples]:
    """`path` is a file, a folder, or `-` for standard input."""
    source = Source(path, options, needs_labels=needs_labels)
    if options.format != FOLDERS.name and (file := data_file_in(source)):
        source = source.related(file)
        source.notes.add(f"Read {quoted(file.name)}, the only data file in the folder.")
    with source:
        yield Examples(source, read_table(source))


@contextmanager
def given_examples(texts: Sequence[str], name: str) -> Iterator[Examples]:
    """Texts that are in no file, as a table of one column. `name` is what messages call them."""
    rows = enumerate(([text] for text in texts), 1)
    with Source(Path(name), ReadOptions(), needs_labels=False) as source:
        yield Examples(source, Table(name, ["text"], rows, "text", Layout((0,)), n_rows=len(texts)))
