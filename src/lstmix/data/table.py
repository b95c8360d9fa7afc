"""The seam between formats and the rest: every format turns a source into a `Table`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lstmix.core.messages import Place
from lstmix.data.labels import Label
from lstmix.data.source import Source

# A place, and one cell for each column.
Row = tuple[Place, Sequence[Any]]


@dataclass(frozen=True)
class Layout:
    """Which columns, counted from 0, hold the text and the label, or else a 0 or 1 for each label."""

    text: tuple[int, ...]
    label: int | None = None
    indicators: tuple[int, ...] = ()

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
    # What a table without a header appears to hold. The user's options come first.
    apparent_layout: Layout | None = None
    n_rows: int | None = None
    # The `pyarrow.Schema` of a Parquet file, so that its columns can be written back with their types.
    arrow_schema: Any = None
    # The labels, in order, of a format that has a place for each.
    declared: Sequence[Label] = ()


@dataclass(frozen=True)
class Format:
    """`name` is what `--format` takes. Without that option, the first format that `matches` is read."""

    name: str
    matches: Callable[[Source], bool]
    read: Callable[[Source], Table]


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
