"""The user's own name for each row, such as a ticket's number, by which they look it up."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, listed, option, quoted
from lstmix.data.columns import folded, named_columns
from lstmix.data.dataset import Dataset
from lstmix.data.examples import Examples, open_examples
from lstmix.data.options import ReadOptions
from lstmix.data.reading import dataset_of
from lstmix.data.table import Row, cell_text

# Reports get passed on, so only a row's own id is taken unasked, and never a customer's or a card's.
_ROW = (
    "ticket|issue|case|incident|request|complaint|conversation|thread|message|review|comment|post|tweet"
    "|doc|document|record|row|item|text"
)
# Folded names, the surest first. GitHub's `number` is the one that people know, and not its `id`.
_USUAL_NAMES = (
    rf"({_ROW})(key|number|no\.?|#|ref(erence)?)|number",
    rf"({_ROW})?(id|uuid)",
    r"key|ref(erence)?|ticket|#",
)
# A column with a usual name may still hold sentences or addresses.
_PLAIN_ID = re.compile(r"[^\s@]{1,64}( [^\s@]{1,64})?|<[^\s<>]+>")
# A bare `number` may be a telephone's or a card's. ServiceNow's look like INC0010001.
_SHORT_NUMBER = re.compile(r"#?\d{1,6}|[A-Z]{2,6}\d{7}")


class RowIds(NamedTuple):
    """`name` is their column's."""

    name: str
    by_place: Mapping[Place, str]


def read_with_ids(
    path: Path, options: ReadOptions, task: RowKind, id_column: str | None
) -> tuple[Dataset, RowIds | None]:
    """Without `id_column`, the ids are from a column with a usual name, if there is one."""
    with open_examples(path, options, needs_labels=True) as examples:
        columns = _usual_columns(examples) if id_column is None else [_named_column(examples, id_column)]
        examples.skip_other_columns(columns)
        found: dict[int, dict[Place, str]] = {index: {} for index in columns}

        def keep(row: Row) -> None:
            for index, by_place in found.items():
                by_place[row[0]] = cell_text(row[1][index])

        data = dataset_of(examples, task, keep)
    for index, by_place in found.items():
        name = examples.table.columns[index]
        if id_column is not None or _are_ids(name, by_place.values()):
            return data, RowIds(name, by_place)
    return data, None


def given_ids(ids: Iterable[object], n_rows: int) -> RowIds:
    """For `n_rows` rows in memory, whose places are their positions."""
    cells = [] if isinstance(ids, str) or not isinstance(ids, Iterable) else list(map(cell_text, ids))
    if len(cells) != n_rows:
        raise LstmixError(f"ids must be a list or a column with a value for each of the {n_rows:,} rows.")
    name = getattr(ids, "name", None)
    return RowIds(name if isinstance(name, str) else "id", dict(enumerate(cells)))


def _usual_columns(examples: Examples) -> list[int]:
    taken = {*examples.layout.text, *examples.layout.labels}
    names = {index: folded(name) for index, name in enumerate(examples.table.columns) if index not in taken}
    return [index for usual in _USUAL_NAMES for index, name in names.items() if re.fullmatch(usual, name)]


def _named_column(examples: Examples, name: str) -> int:
    columns = examples.table.columns
    if not (found := named_columns(columns, [name])):
        raise examples.source.error(
            f"it has no column {quoted(name)}. Check {option('id_column')}: it has {listed(columns, 30)}."
        )
    return found[0]


def _are_ids(name: str, cells: Iterable[str]) -> bool:
    filled = list(filter(None, cells))
    shape = _SHORT_NUMBER if folded(name) == "number" else _PLAIN_ID
    return len(set(filled)) > len(filled) / 2 and all(map(shape.fullmatch, filled))
