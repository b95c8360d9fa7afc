"""Knows a worksheet that lacks its mark: a person deleted that column, or the first release wrote it.

A table of the user's own may have columns of the same names, so the cells must bear the names out.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data.columns import count_known_names, is_text_name, label_columns, named_columns
from lstmix.data.guesses import PREDICTED, is_guess
from lstmix.data.label_lists import parse_answer
from lstmix.data.labels import answer_key, label_key
from lstmix.data.long_cells import is_cut
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, is_blank

# The label as it was when the worksheet was written, by which a change is known.
GIVEN = "given_label"


class Unmarked:
    """A table with the columns `text` and `label`. `head` gives its first rows."""

    def __init__(self, table: Table, source: Source, head: Callable[[], list[Row]], label: str) -> None:
        self._table = table
        self._source = source
        self._head = head
        self._columns = table.columns
        self._label = label

    def is_ranked(self) -> bool:
        """Whether a model's guesses stand beside row numbers that are out of order."""
        return any(map(is_guess, self._columns)) and any(step < 0 for step in self._row_steps())

    def own_label_columns(self, named: list[int]) -> list[int] | None:
        """The user's label columns, of which they `named` some. `None` if the table is no worksheet."""
        has_our_columns = self._has_our_columns()
        if has_our_columns:
            self._refuse_numbers()
        if not self._has_named_columns():
            return None
        label = self._columns.index(self._label)
        taken = Layout((self._columns.index("text"), label))
        # Only the cells can show 0/1 columns, and most tables need not be looked into.
        head = self._head if has_our_columns else list
        own = [i for i in named or label_columns(self._table, self._source, taken, head) if i != label]
        if not (has_our_columns or (own and self._has_copy_of_text())) or self._has_more_text():
            return None
        if not own or self._holds_labels(own):
            return own
        return None if named or not has_our_columns else []

    def _has_our_columns(self) -> bool:
        starts_as_ours = set(self._columns[:3]) == {"row", "text", self._label}
        return starts_as_ours or len({"row", "doubt", GIVEN} & set(self._columns)) > 1 or self.is_ranked()

    def _refuse_numbers(self) -> None:
        """A column has one number in the user's table, and another in a worksheet."""
        options = self._source.options
        for name, given in (("text", options.text_columns), (self._label, options.label_columns)):
            numbers = [column for column in given if column.isdecimal() and column not in self._columns]
            if numbers and numbers != [str(self._columns.index(name) + 1)]:
                raise self._source.error(
                    f"it looks like a worksheet, in which column {quoted(numbers[0])} is not the one that it "
                    "is in your own table. Give the columns by name."
                )

    def _has_named_columns(self) -> bool:
        options = self._source.options
        names = (*options.text_columns, *options.label_columns)
        return not names or bool(named_columns(self._columns, names))

    def _has_copy_of_text(self) -> bool:
        names = [*filter(is_text_name, self._columns), *self._named_text()]
        return any(name != "text" and self._is_in_text(name) for name in names)

    def _has_more_text(self) -> bool:
        """Whether there is a title or a body that `text` lacks. A worksheet has them joined already."""
        names = [] if self._named_text() else filter(is_text_name, self._columns)
        return any(self._is_in_text(name) is False for name in names)

    def _named_text(self) -> list[str]:
        options = self._source.options
        named = named_columns(self._columns, options.text_columns or options.usual_text_columns)
        return [self._columns[index] for index in named]

    def _is_in_text(self, name: str) -> bool | None:
        """Whether most of the column's cells are a part of their row's text. `None` if all are blank."""
        pairs = zip(self._cells(name), self._cells("text"), strict=True)
        found = [is_cut(text) or str(part).strip() in str(text) for part, text in pairs if not is_blank(part)]
        return sum(found) > len(found) / 2 if found else None

    def _holds_labels(self, own: list[int]) -> bool:
        """Labels are like the worksheet's others, or else are typed only where `label` is not."""
        names = [self._columns[index] for index in own]
        is_picked = self._has_copy_of_text() or any(step != 1 for step in self._row_steps())
        if not (is_picked or GIVEN in self._columns):
            return False
        values = self._labels_in(names[0]) if len(own) == 1 else set(map(label_key, names))
        ours = {self._label, GIVEN, PREDICTED + self._label} & set(self._columns)
        if any(values & self._labels_in(name) for name in ours):
            return True
        # The first release copied columns such as `tags` beside its guesses, and never for labels.
        if any(map(is_guess, self._columns)) and not count_known_names(names, self._source.options):
            return False
        return not self._filled(own) & self._filled([self._columns.index(self._label)])

    def _row_steps(self) -> list[float]:
        """From each row's number to the next's. A whole table counts up in ones."""
        cells = self._cells("row") if "row" in self._columns else []
        numbers = [float(str(cell)) for cell in cells if str(cell).isdecimal()]
        return [second - first for first, second in pairwise(numbers)]

    def _labels_in(self, name: str) -> set[str]:
        keys: set[str] = set()
        for cell in self._cells(name):
            with suppress(LstmixError):  # It may be no label at all.
                if (answer := parse_answer(cell, self._source.options.label_separator)) is not None:
                    keys |= answer_key(answer)
        return keys

    def _filled(self, columns: Sequence[int]) -> set[object]:
        """The places of the rows that have something in any of the columns."""
        return {place for place, cells in self._head() if not all(is_blank(cells[i]) for i in columns)}

    def _cells(self, name: str) -> list[object]:
        index = self._columns.index(name)
        return [cells[index] for _, cells in self._head()]
