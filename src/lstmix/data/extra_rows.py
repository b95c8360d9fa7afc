"""Rows of a grid that are about its data, and no part of it: further header rows, units and totals."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from lstmix.core.messages import Notes
from lstmix.data.columns import folded
from lstmix.data.table import Row

Cells = Sequence[Any]

_MIN_ROWS_BELOW = 4
_FIGURE = re.compile(r"[-+$€£]?\s*\d[\d\s.,:/T+Z%$€£-]*(\s?[AP]M)?")
_UNIT = re.compile(
    r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>|[-#%$€£]+|units?|(free[ -])?text|str(ing)?|category|categorical|label|"
    r"int(eger)?\d*|float\d*|number|numeric|date(time)?|bool(ean)?|object|required|optional",
    re.IGNORECASE,
)
_TOTAL_WORD = r"(grand |sub-?)?totals?|sum|count|average|gesamt|summe"
_COUNT = r"[-+$€£]?\s*\d[\d\s.,%$€£]*\w*"
_TOTAL = re.compile(rf"({_TOTAL_WORD})( rows| records)?\s*:?\s*({_COUNT})?", re.IGNORECASE)
_SUM = re.compile(rf"{_COUNT}|=.*|-|{_TOTAL.pattern}", re.IGNORECASE)


def n_survey_rows(rows: Sequence[Cells]) -> int:
    """How many rows below the first belong to the header that Qualtrics or SurveyMonkey writes."""
    if len(rows) < 2:
        return 0
    # Qualtrics' CSV has the questions, and then ids for importing.
    for index, cells in enumerate(rows[1:3], 1):
        if any(text.startswith(('{"ImportId"', "{'ImportId'")) for text in _texts(cells)):
            return index
    names = [folded(str(cell or "")) for cell in rows[0]]
    below = [folded(str(cell or "")) for cell in rows[1]]
    pairs = list(zip(names, below, strict=False))
    # Its workbooks have only the questions, among which "Start Date" is under `StartDate`.
    is_qualtrics = {("startdate", "startdate"), ("responseid", "responseid"), ("v1", "responseid")} & set(
        pairs
    )
    is_survey_monkey = "openendedresponse" in below or ("respondentid", "") in pairs
    return int(bool(is_qualtrics or is_survey_monkey))


def is_second_header(rows: Sequence[Cells]) -> bool:
    """Whether the first of the rows below a header gives units, or describes the columns."""
    if len(rows) <= _MIN_ROWS_BELOW:
        return False
    columns = [(text, _column(rows[1:], index)) for index, text in enumerate(map(_text, rows[0])) if text]
    if not columns or any(text in column for text, column in columns):
        return False
    # "kg" or "Ticket number" above figures cannot be one of them.
    over_figures = [not re.search(r"\d", text) and _holds_figures(column) for text, column in columns]
    units = [bool(_UNIT.fullmatch(text)) for text, _ in columns]
    if all(unit or is_over for unit, is_over in zip(units, over_figures, strict=True)):
        return len(columns) > 1 or any(over_figures)
    has_classes = any(len(set(column)) <= len(column) / 2 for _, column in columns if column)
    return any(over_figures) and has_classes and len(columns) > 2


def _holds_figures(column: list[str]) -> bool:
    return len(column) >= _MIN_ROWS_BELOW and all(map(_FIGURE.fullmatch, column))


def without_totals(rows: Iterator[Row], head: Sequence[Cells], notes: Notes) -> Iterator[Row]:
    """Only the last rows can be totals: "total" may as well be a text or a label."""
    held: list[Row] = []
    for row in rows:
        if _is_total(row[1], head):
            held.append(row)
            continue
        yield from held
        held.clear()
        yield row
    for place, _ in held:
        notes.count("Skipped {}: totals. If it is data, move it up.", place)


def _is_total(cells: Cells, head: Sequence[Cells]) -> bool:
    first = next(filter(None, map(_text, cells)), "")
    if len(cells) < 2 or not _TOTAL.fullmatch(first):
        return False
    if not all(map(_SUM.fullmatch, _texts(cells))):
        return False
    # A cell that other rows have too is a label.
    others = [row for row in head if _texts(row) != _texts(cells)]
    n_uses = [_column(others, index).count(text) for index, text in enumerate(map(_text, cells)) if text]
    return not n_uses[0] and not (len(n_uses) == len(cells) == 2 and n_uses[1])


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _texts(cells: Cells) -> list[str]:
    return [text for text in map(_text, cells) if text]


def _column(rows: Sequence[Cells], index: int) -> list[str]:
    return _texts([cells[index] for cells in rows if index < len(cells)])
