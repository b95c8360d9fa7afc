"""The tables that `suggest` and `audit` write for a person to fill in, and how they are read back.

A worksheet has `row`, `text` and `label`, and then the columns of the table that it came from. So it can have
a label in two places. The table that `merge` writes is read in the same way.
"""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lstmix.data.columns import folded, named_columns
from lstmix.data.guesses import INPUT, PREDICTED
from lstmix.data.label_lists import typed_list
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table
from lstmix.data.unmarked import GIVEN, Unmarked

# The column that marks a worksheet. Each of its cells lists the user's own label columns.
MARK = "lstmix_label_columns"
# The column that marks a merged table. Each of its cells has the file and row that the label came from.
SOURCE = "lstmix_source"
# The text without its markup, for the person who labels. It is never read back.
READABLE = "lstmix_readable"
_OURS = ("row", "text", "label", "labels", "doubt", GIVEN, MARK, SOURCE, READABLE)


class OwnColumns(NamedTuple):
    """The columns of a user's table that go into a worksheet. `labels` names those that hold its labels."""

    indices: list[int]
    names: list[str]
    labels: list[str]

    @classmethod
    def every(cls, names: list[str]) -> "OwnColumns":
        """For a table that has only the user's columns, and no labels in them."""
        return cls(list(range(len(names))), names, [])

    @property
    def header(self) -> list[str]:
        return [*self.names, MARK]

    def cells(self, row: Sequence[Any]) -> list[Any]:
        """One for each column of `header`."""
        return [*(row[index] for index in self.indices), json.dumps(self.labels, ensure_ascii=False)]


def own_columns(
    table: Table, text: Sequence[int], labels: Sequence[int], ours: Collection[str] = ()
) -> OwnColumns:
    """One that has the name of a worksheet's own column gets the prefix `input_`, and a repeat a number.

    The columns that are `ours` are left out: lstmix added them to the table.
    """
    if table.layout:
        return OwnColumns([], [], [])
    kept = {}
    for index, name in enumerate(table.columns):
        is_the_text = list(text) == [index] and name in ("", "text")
        is_the_label = list(labels) == [index] and name in ("", "label", "labels")
        if not (is_the_text or is_the_label or name in ours):
            kept[index] = INPUT + name if name in _OURS else name or f"column_{index + 1}"
            if n_above := table.columns[:index].count(name) if name else 0:
                kept[index] += f".{n_above}"
    return OwnColumns(list(kept), list(kept.values()), [kept[index] for index in labels if index in kept])


@dataclass(frozen=True)
class Worksheet:
    """`layouts` has one for each place where a label may be. Of two that were typed, the first counts.

    `joined` is the column `text`. `is_selection` says that the rows are known to be ones that lstmix picked.
    """

    layouts: list[Layout]
    given: int | None
    joined: int
    is_multi_label: bool
    is_selection: bool

    @property
    def added(self) -> set[str]:
        """The names of the columns that are not the user's."""
        always = {"text", "labels" if self.is_multi_label else "label", GIVEN, SOURCE, READABLE}
        return set(_OURS) if self.is_selection else always


def is_marked(table: Table) -> bool:
    return MARK in table.columns or SOURCE in table.columns


def with_our_names(table: Table) -> Table:
    """Spells a marked table's own columns as lstmix wrote them, after a person has tidied the header."""
    if is_marked(table) or not {folded(MARK), folded(SOURCE)} & set(map(folded, table.columns)):
        return table
    unseen = {folded(name): name for name in _OURS}
    columns = []
    # Ours come first. A later `Text` or `Labels` is the user's own.
    for column in table.columns:
        columns.append(unseen.pop(folded(column), column))
        if columns[-1] in ("label", "labels"):
            unseen = {key: name for key, name in unseen.items() if key not in ("label", "labels")}
    return replace(table, columns=columns)


def find_worksheet(table: Table, source: Source, head: Callable[[], list[Row]]) -> Worksheet | None:
    """The options may be meant for the user's table, so columns that are not here are passed over."""
    columns = table.columns
    options = source.options
    label = "labels" if "labels" in columns else "label"
    if not {"text", label} <= set(columns):
        return None
    named = named_columns(columns, options.label_columns or options.usual_label_columns)
    unmarked = Unmarked(table, source, head, label)
    own = _listed_columns(columns, head()) if is_marked(table) else unmarked.own_label_columns(named)
    if own is None:
        return None

    joined = columns.index("text")
    named_text = named_columns(columns, options.text_columns or options.usual_text_columns)
    # `text` has the user's text columns joined already.
    text = tuple(named_text) if named_text and joined not in named_text else (joined,)

    is_selection = MARK in columns or unmarked.is_ranked()
    guesses = [name for name in (f"{PREDICTED}label", f"{PREDICTED}labels") if name in columns]
    if options.takes_guesses and guesses:
        layout = Layout(text, columns.index(guesses[0]))
        return Worksheet([layout], None, joined, guesses[0].endswith("s"), is_selection)

    def layouts(places: list[int]) -> list[Layout]:
        if len(places) > 1:
            return [Layout(text, indicators=tuple(places))]
        return [Layout(text, place) for place in places]

    every = [*layouts(named), *layouts([columns.index(label)]), *layouts(own)]
    return Worksheet(
        list(dict.fromkeys(every)),
        given=columns.index(GIVEN) if GIVEN in columns else None,
        joined=joined,
        is_multi_label=label == "labels",
        is_selection=is_selection,
    )


def _listed_columns(columns: list[str], rows: list[Row]) -> list[int]:
    if MARK not in columns:
        return []
    marks = (typed_list(str(cells[columns.index(MARK)])) for _, cells in rows)
    return [index for name in next(filter(None, marks), []) for index in named_columns(columns, [str(name)])]
