"""The seam between formats and the rest: every format turns a source into a `Table`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from lstmix.core.messages import Place
from lstmix.data.labels import Label
from lstmix.data.source import Source

# A place, and one cell for each column.
Row = tuple[Place, Sequence[Any]]

_MAX_PEEKED_CHARACTERS = 20_000_000


@dataclass(frozen=True)
class Stored:
    """A cell of Arrow data that Python has no value for. It can be shown, and written back."""

    scalar: Any
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Layout:
    """Which columns, counted from 0, hold the text and the label, or else a 0 or 1 for each label."""

    text: tuple[int, ...]
    label: int | None = None
    indicators: tuple[int, ...] = ()
    # Whether each of `indicators` holds a label's name in place of a 0 or 1, as in Jira's CSV.
    holds_names: bool = False

    @property
    def labels(self) -> tuple[int, ...]:
        return self.indicators if self.label is None else (self.label,)


@dataclass(frozen=True)
class Table:
    """A stream of rows. A column with no name has the name ""."""

    description: str
    columns: list[str]
    rows: Iterator[Row]
    unit: str = "row"
    # Set by a format that leaves no choice of columns.
    layout: Layout | None = None
    # What a table without a header, or a tool's export, appears to hold. The user's options come first.
    apparent_layout: Layout | None = None
    # Columns with as good a claim to be the label as the apparent one.
    other_labels: Sequence[int] = ()
    n_rows: int | None = None
    # The `pyarrow.Schema` of a Parquet file, so that its columns can be written back with their types.
    arrow_schema: Any = None
    # The labels, in order, of a format that has a place for each.
    declared: Sequence[Label] = ()
    # For labels in a tool's own notation: a row's plain cells, by column. It is called only where labels are
    # read, so predictions are written beside the cells as they were.
    decode: Callable[[Row], Mapping[int, Any]] | None = None
    # The columns that `decode` needs, beside the label's.
    decoded_from: Sequence[str] = ()
    # The names that `decode` gives to a column's class numbers.
    class_names: Mapping[int, Sequence[str]] = field(default_factory=dict)
    # Whether the format leaves no doubt that an empty list means that no label applies.
    has_empty_answers: bool = False


@dataclass(frozen=True)
class Format:
    """`name` is what `--format` takes. Without that option, the first format that `matches` is read."""

    name: str
    matches: Callable[[Source], bool]
    read: Callable[[Source], Table]


def peek(table: Table, n_rows: int = 1_000) -> tuple[list[Row], Table]:
    """The first rows, fewer if they are long, and a table that yields them again."""
    head = []
    n_characters = 0
    for row in islice(table.rows, n_rows):
        head.append(row)
        n_characters += sum(len(cell) for cell in row[1] if isinstance(cell, str))
        if n_characters > _MAX_PEEKED_CHARACTERS:
            break
    return head, replace(table, rows=chain(head, table.rows))


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def cell_text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def column_texts(rows: Iterable[Sequence[Any]], index: int) -> list[str]:
    """The cells that are not blank."""
    return [text for cells in rows if index < len(cells) and (text := cell_text(cells[index]))]


def repeats_much(column: Sequence[str]) -> bool:
    """As classes do."""
    return 0 < len(set(column)) <= len(column) / 2
