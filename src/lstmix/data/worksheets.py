"""The tables that `suggest` and `audit` write for a person to fill in, and how they are read back.

A worksheet starts with `row`, `text` and `label`, and goes on with the columns of the table that it came
from. So it can have a label in two places.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lstmix.data.columns import named_columns, usual_label_columns, usual_title_columns
from lstmix.data.indicators import holds_marks
from lstmix.data.memory import to_text
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, is_blank

# The label as it was when the worksheet was written, which tells which of the two was changed.
GIVEN = "given_label"
_OURS = ("row", "text", "label", "labels", "doubt", GIVEN)


class OwnColumns(NamedTuple):
    """The columns of a user's table that go into a worksheet. `labels` names those that hold its labels."""

    indices: list[int]
    names: list[str]
    labels: list[str]

    def cells(self, row: Sequence[Any]) -> list[Any]:
        return [row[index] for index in self.indices]


def own_columns(table: Table, text: Sequence[int], labels: Sequence[int]) -> OwnColumns:
    """One that would be read back as something that it is not gets the prefix `input_`."""
    if table.layout:
        return OwnColumns([], [], [])
    look_like_labels = usual_label_columns(table.columns)
    kept = {}
    for index, name in enumerate(table.columns):
        is_the_text = list(text) == [index] and name in ("", "text")
        is_the_label = list(labels) == [index] and name in ("", "label", "labels")
        if is_the_text or is_the_label:
            continue
        is_misleading = name in _OURS or (index in look_like_labels and index not in labels)
        kept[index] = f"input_{name}" if is_misleading else name or f"column_{index + 1}"
    return OwnColumns(list(kept), list(kept.values()), [kept[index] for index in labels if index in kept])


@dataclass(frozen=True)
class Worksheet:
    """`layouts` has one for each place where a label may be. Of two that were typed, the first counts."""

    layouts: list[Layout]
    given: int | None


def find_worksheet(table: Table, source: Source, head: Callable[[], list[Row]]) -> Worksheet | None:
    columns = table.columns
    # JSON lines start with the prediction.
    first = {*[name for name in columns if not name.startswith("predicted_")][:3]}
    if table.layout or first not in ({"row", "text", "label"}, {"row", "text", "labels"}):
        return None
    options = source.options
    named_text = named_columns(columns, options.text_columns)
    named_labels = named_columns(columns, options.label_columns)
    if (named_text is None or named_labels is None) and not options.is_shared:
        return None

    text = _text_columns(columns, named_text, head)
    ours = Layout(text, columns.index("labels" if "labels" in first else "label"))
    others = [index for index, name in enumerate(columns) if name not in _OURS and index not in text]
    given = columns.index(GIVEN) if GIVEN in columns else None
    if named_labels:
        return Worksheet(list(dict.fromkeys([_layout(text, named_labels), ours])), given)
    own = [Layout(text, index) for index in usual_label_columns(columns) if index in others]
    if not own and "labels" in first:
        marks = [index for index in others if holds_marks(cells[index] for _, cells in head())]
        marks = [index for index in marks if not columns[index].startswith("predicted_")]
        own = [_layout(text, marks)] if len(marks) > 1 else []
    return Worksheet([ours, *own], given)


def _layout(text: tuple[int, ...], labels: Sequence[int]) -> Layout:
    return Layout(text, labels[0]) if len(labels) == 1 else Layout(text, indicators=tuple(labels))


def _text_columns(
    columns: list[str], named: list[int] | None, head: Callable[[], list[Row]]
) -> tuple[int, ...]:
    """`text` has its parts joined already, so a title is not put before it again."""
    text = columns.index("text")
    chosen = named or [*usual_title_columns(columns)[:1], text]
    if text not in chosen or len(chosen) == 1:
        return tuple(chosen)
    is_joined = [
        to_text(cells[index]).strip(" '") in to_text(cells[text])
        for _, cells in head()
        for index in chosen
        if index != text and not is_blank(cells[index])
    ]
    return (text,) if 2 * sum(is_joined) >= len(is_joined) else tuple(chosen)
