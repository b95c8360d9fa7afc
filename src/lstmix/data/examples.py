"""Streams the rows of any file, and picks the text and the label out of each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, option, quoted
from lstmix.data.columns import choose_layout, describe_layout, holds_names, label_columns, with_labels
from lstmix.data.entities import entity_pair
from lstmix.data.formats import read_table
from lstmix.data.formats.folders import FOLDERS, data_file_in
from lstmix.data.formulas import unescape_formula
from lstmix.data.indicators import declared_labels, marked_labels
from lstmix.data.label_lists import names_with_commas, parse_answer
from lstmix.data.labels import Answer, Label, answer_key, labels_in
from lstmix.data.long_cells import is_cut
from lstmix.data.memory import joined_text, rejoined
from lstmix.data.options import ReadOptions
from lstmix.data.predictions import BLANK_TEXT
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, is_blank, peek
from lstmix.data.worksheets import SOURCE, OwnColumns, find_worksheet, own_columns

_HEAD_ROWS = 10_000
_BATCH_ROWS = 4_096
_BATCH_CHARACTERS = 4_000_000


class Examples:
    """An open table, with its columns chosen."""

    def __init__(self, source: Source, table: Table) -> None:
        self.source = source
        self.table = table
        self._declared_by: dict[Layout, list[Label]] = {}
        # The rows of a worksheet whose label is still the one that it was written with.
        self.unchanged: set[Place] = set()
        # The labels that were read as missing, as their weight is 0.
        self.weightless: dict[Place, Answer] = {}
        # The keys of the labels that have the label separator in their names.
        self._whole: set[str] = set()
        if source.needs_labels:
            self._decode_labels()
        self._worksheet = find_worksheet(table, source, self._head)
        if self._worksheet:
            first = self._worksheet.layouts[0]
            self.layout = first if source.needs_labels else Layout(first.text)
        else:
            self.layout = choose_layout(table, source, self._head)

    def _decode_labels(self) -> None:
        """From here on, rows have plain labels in place of a tool's own notation."""
        if not (decode := self.table.decode):
            return

        def decoded(row: Row) -> Row:
            try:
                plain = decode(row)
            except LstmixError as error:
                raise self.source.error(str(error), self.table.unit, row[0]) from None
            return row[0], [plain.get(index, cell) for index, cell in enumerate(row[1])]

        self.table = replace(self.table, rows=map(decoded, self.table.rows), decode=None)

    def skip_other_columns(self, more: Sequence[int] = ()) -> None:
        """Spares the reader the cells that are not the text, the labels or in `more`."""
        if not self._worksheet:
            used = (self.table.columns[index] for index in (*self.layout.text, *self.layout.labels, *more))
            self.source.findings.wanted = {*used, *self.table.decoded_from}

    def scan_labels(self) -> None:
        """Learns from the first rows how labels are written. Call it before reading any."""
        layouts = self._worksheet.layouts if self._worksheet else [self.layout]
        layouts = [replace(each, holds_names=holds_names(self.table, each, self._head)) for each in layouts]
        # In a worksheet, the name that Jira repeats would otherwise stand for only its first column.
        spread = [set(each.labels) for each in layouts if each.holds_names]
        layouts = [each for each in layouts if not any(set(each.labels) < others for others in spread)]
        self.layout = layouts[0]
        if self._worksheet:
            self._worksheet = replace(self._worksheet, layouts=layouts)
        options = self.source.options
        if not (separator := options.label_separator):
            return
        self._whole = {key for key in options.class_keys if separator in key}
        if separator.strip() != "," or options.model_labels:
            return
        cells = (row[index] for _, row in self._head() for each in layouts for index in each.labels)
        whole, doubtful = names_with_commas(cells)
        self._whole |= {key for key in whole if not options.keeps(key.partition(",")[0])}
        for name, first in doubtful:
            if not options.keeps(name) and not options.keeps(first):
                raise self.source.error(
                    f"the parts of {quoted(name)} are never apart. If it is one label, pass "
                    f"{option('keep_label', name)}. If not, pass {option('keep_label', first)}."
                )

    @property
    def is_worksheet(self) -> bool:
        return self._worksheet is not None

    @property
    def is_merged(self) -> bool:
        return SOURCE in self.table.columns

    @property
    def is_selection(self) -> bool:
        """Whether `suggest` or `audit` picked the rows."""
        return self._worksheet is not None and self._worksheet.is_selection

    @property
    def description(self) -> str:
        if self._worksheet and self.layout.labels:
            return describe_layout(self.table, *self._worksheet.layouts)
        return describe_layout(self.table, self.layout)

    def _head(self) -> list[Row]:
        """The first rows, which the table then yields again."""
        head, self.table = peek(self.table, _HEAD_ROWS)
        return head

    def label_columns(self, *, with_marks: bool = True) -> list[int]:
        """For a table that was opened without labels. Call it before reading the rows.

        Without `with_marks`, columns of 0 and 1 are labels only if the user says so.
        """
        self._decode_labels()
        if self._worksheet:
            return [index for layout in self._worksheet.layouts for index in layout.labels]
        return label_columns(self.table, self.source, self.layout, self._head if with_marks else list)

    def own_columns(self, labels: Sequence[int]) -> OwnColumns:
        """The user's columns, as a worksheet would have them. `labels` are those that hold labels."""
        ours = self._worksheet.added if self._worksheet else ()
        return own_columns(self.table, self.layout.text, labels, ours)

    def take_any_labels(self, *, with_marks: bool) -> None:
        """Has a table that was opened without labels read those that it has."""
        if self._worksheet:
            self.layout = self._worksheet.layouts[0]
        elif not self.table.layout and self.label_columns(with_marks=with_marks):
            self.source.needs_labels = True
            self.layout = with_labels(self.table, self.source, self.layout, self._head)

    @property
    def declared(self) -> list[Label]:
        return self._declared(self.layout)

    @property
    def class_names(self) -> Sequence[str]:
        """The labels in order, where the file has them as numbers with names."""
        return () if self.layout.label is None else self.table.class_names.get(self.layout.label, ())

    def _declared(self, layout: Layout) -> list[Label]:
        if layout not in self._declared_by:
            self._declared_by[layout] = self._labels_of_columns(layout)
        return self._declared_by[layout]

    def _labels_of_columns(self, layout: Layout) -> list[Label]:
        if layout.holds_names:
            return []
        names = [self.table.columns[index].strip() or f"column_{index + 1}" for index in layout.indicators]
        try:
            return declared_labels(names or self.table.declared)
        except LstmixError as error:
            raise self.source.error(str(error)) from None

    def unescaped(self, cell: object) -> object:
        """Without the apostrophe that lstmix puts before a formula in a CSV file of its own."""
        return unescape_formula(cell) if self._worksheet and self.source.findings.separator else cell

    def text(self, row: Row, task: RowKind | None = None) -> str:
        """A relation's text must mark its two entities."""
        place, cells = row
        if self._worksheet and is_cut(cells[self._worksheet.joined]):
            return str(cells[self._worksheet.joined])  # Only this cell has the whole text's fingerprint.
        try:
            text = joined_text(self.unescaped(cells[index]) for index in self.layout.text)
            if self._worksheet and self.layout.text == (self._worksheet.joined,):
                others = (cell for index, cell in enumerate(cells) if index != self._worksheet.joined)
                text = rejoined(text, map(self.unescaped, others))
            if task == "relation":
                entity_pair(text)
        except LstmixError as error:
            raise self.source.error(str(error), self.table.unit, place) from None
        return text

    def answer(self, row: Row) -> Answer | None:
        if not self._worksheet:
            return self._answer(row, self.layout)
        place, cells = row
        row = place, list(map(unescape_formula, cells))
        answers = [self._answer(row, layout) for layout in self._worksheet.layouts]
        filled = [answer for answer in answers if answer is not None]
        given = self._answer(row, Layout((), self._worksheet.given))
        typed = [answer for answer in filled if given is None or answer_key(answer) != answer_key(given)]
        if len(set(map(answer_key, typed))) > 1:
            self.source.notes.count("Two columns have different labels in {}: took the first.", place)
        if filled and not typed:
            self.unchanged.add(place)
        answer = next(iter(typed or filled), None)
        if answer is None or not self._worksheet.is_multi_label:
            return answer
        return tuple(labels_in([answer]))

    def _answer(self, row: Row, layout: Layout) -> Answer | None:
        place, cells = row
        separator = self.source.options.label_separator
        try:
            if layout.label is not None:
                return parse_answer(cells[layout.label], separator, self._whole)
            marks = [cells[index] for index in layout.indicators]
            if layout.holds_names:
                answers = (parse_answer(cell, separator, self._whole) for cell in marks)
                return tuple(labels_in(each for each in answers if each is not None)) or None
            labels = marked_labels(marks, self._declared(layout)) if marks else None
        except LstmixError as error:
            raise self.source.error(str(error), self.table.unit, place) from None
        if labels is not None and any(map(is_blank, marks)):
            self.source.notes.count("Some 0/1 cells are blank in {}: read as 0.", place)
        return labels

    def batches(self, task: RowKind | None = None) -> Iterator[tuple[list[Sequence[Any]], list[str]]]:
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
def open_examples(
    path: Path, options: ReadOptions, *, needs_labels: bool, is_loaded: bool = False
) -> Iterator[Examples]:
    """`path` is a file, a folder, or `-` for standard input.

    `is_loaded` says that no row is used before all are read, as is always so with labels.
    """
    source = Source(path, options, needs_labels=needs_labels)
    if options.format != FOLDERS.name and (file := data_file_in(source)):
        source = source.related(file)
        source.notes.add(f"Read {quoted(file.name)}, the only data file in the folder.")
    source.findings.is_loaded = is_loaded or needs_labels
    with source:
        yield Examples(source, read_table(source))


@contextmanager
def given_examples(texts: Sequence[str], name: str) -> Iterator[Examples]:
    """Texts that are in no file, as a table of one column. `name` is what messages call them."""
    rows = enumerate(([text] for text in texts), 1)
    with Source(Path(name), ReadOptions(), needs_labels=False) as source:
        yield Examples(source, Table(name, ["text"], rows, "text", Layout((0,)), n_rows=len(texts)))
