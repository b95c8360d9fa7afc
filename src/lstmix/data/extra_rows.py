"""Rows that are about a table's data, and no part of it: further header rows, descriptions and totals.

In every format, such a row is known by its words, and by cells that are unlike the rest of their columns.
Those that only a label gives away are left to `stray_labels.py`.
"""

import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from lstmix.core.messages import Place, option, quoted
from lstmix.data.columns import folded
from lstmix.data.labels import Label
from lstmix.data.source import Source
from lstmix.data.table import Row, Table, cell_text, column_texts, repeats_much

Cells = Sequence[Any]

_MIN_ROWS_BELOW = 4
_SAMPLE_ROWS = 200
_NO_VALUE = re.compile(
    r"none|nil|null|nan|nat|#?n[/.]?a\.?|<na>|\\n|unknown|missing|blank|empty|undefined|pending|tb[acd]|"
    r"(not|no) \w+|[-\u2013\u2014?.]+",
    re.IGNORECASE,
)
FIGURE = re.compile(r"[-+$€£]?\s*\d[\d\s.,:/T+Z%$€£-]*(\s?[AP]M)?")
UNIT = re.compile(
    r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>|[-#%$€£]+|units?|(free[ -])?text|str(ing)?|category|categorical|label|"
    r"int(eger)?\d*|float\d*|number|numeric|date(time)?|bool(ean)?|object|required|optional",
    re.IGNORECASE,
)
TOTAL_WORD = r"(grand |sub-?)?totals?|sum|count|average|gesamt|summe"
_COUNT = r"[-+$€£]?\s*+\d[\d\s.,%$€£]*+\w*+"
_TOTAL = re.compile(rf"({TOTAL_WORD})( rows| records)?\s*+:?\s*+({_COUNT})?", re.IGNORECASE)
SUM = re.compile(rf"{_COUNT}|=.*|-|{_TOTAL.pattern}", re.IGNORECASE)
_TOTAL_OF = re.compile(rf"({TOTAL_WORD})( [^\W\d]+){{0,3}}\s*:?", re.IGNORECASE)


def with_data_rows(table: Table, source: Source) -> Table:
    return table if table.layout else replace(table, rows=_data_rows(table, source))


def note_skipped(source: Source, unit: str, place: Place, what: str, label: Label) -> None:
    advice = f"If it is data, pass {option('keep_label', str(label))}."
    source.notes.add(f"Skipped {unit} {quoted(place)}: {what}. {advice}")


def _data_rows(table: Table, source: Source) -> Iterator[Row]:
    rows = _without_headers(table, source)
    head = list(islice(rows, _SAMPLE_ROWS))
    sample = [cells for _, cells in head]

    def skips(row: Row, what: str) -> bool:
        if any(map(source.options.keeps, _texts(row[1]))):
            return False
        filled = [(index, text) for index, text in enumerate(map(cell_text, row[1])) if text]
        labels = [text for index, text in filled if repeats_much(column_texts(sample, index))]
        note_skipped(source, table.unit, row[0], what, labels[0] if labels else filled[0][1])
        return True

    has_header = len(table.columns) > 1 and any(table.columns)
    if has_header and _is_second_header(sample) and skips(head[0], "more of the header"):
        del head[0], sample[0]
    totals = yield from _up_to_totals(chain(head, rows), sample)
    yield from (row for row in totals if not skips(row, "totals"))


def _without_headers(table: Table, source: Source) -> Iterator[Row]:
    for place, cells in table.rows:
        if len(cells) > 1 and list(cells) == table.columns:
            source.notes.count("Skipped {}: the header again.", place)
        else:
            yield place, cells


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


def _is_second_header(rows: Sequence[Cells]) -> bool:
    """Whether the first of the rows below a header gives units, or describes the columns."""
    if len(rows) <= _MIN_ROWS_BELOW:
        return False
    columns = [
        (text, column_texts(rows[1:], index)) for index, text in enumerate(map(cell_text, rows[0])) if text
    ]
    if all(_NO_VALUE.fullmatch(text) for text, _ in columns) or any(text in rest for text, rest in columns):
        return False
    # "kg" or "Ticket number" above figures cannot be one of them. "none" can stand for one.
    over_figures = [_is_wording(text) and _holds_figures(column) for text, column in columns]
    units = [bool(UNIT.fullmatch(text)) for text, _ in columns]
    if all(unit or is_over for unit, is_over in zip(units, over_figures, strict=True)):
        return len(columns) > 1 or any(over_figures)
    if any(_holds_figures(column) and not _is_wording(text) for text, column in columns):
        return False
    # Above classes, a cell that is as short as they are may be a rare one.
    over_classes = [
        len(text.split()) > max(len(cell.split()) for cell in column)
        for text, column in columns
        if repeats_much(column) and not _holds_figures(column)
    ]
    return any(over_figures) and any(over_classes) and len(columns) > 2


def _is_wording(text: str) -> bool:
    return not re.search(r"\d", text) and not _NO_VALUE.fullmatch(text.strip("()[]"))


def _holds_figures(column: list[str]) -> bool:
    return len(column) >= _MIN_ROWS_BELOW and all(map(FIGURE.fullmatch, column))


def _up_to_totals(rows: Iterator[Row], head: Sequence[Cells]) -> Generator[Row, None, list[Row]]:
    """Returns the totals. Only the last rows can be: "total" may as well be a text or a label."""
    held: list[Row] = []
    # In a table that is sorted by its labels, the head lacks the last of them.
    tail: deque[Cells] = deque(maxlen=_SAMPLE_ROWS)
    n_rows = 0
    for row in rows:
        if _may_be_total(row[1], n_rows):
            held.append(row)
            continue
        yield from held
        n_rows += len(held) + 1
        held.clear()
        tail.append(row[1])
        yield row
    known = [*head, *tail] if n_rows > len(head) else head
    totals = []
    while held and _is_total(held[-1][1], known):
        totals.append(held.pop())
    yield from held
    return totals[::-1]


def is_total_name(text: str) -> bool:
    """As "Total: 6" and "Total tickets" are, but also the review "Total rubbish"."""
    return bool(_TOTAL.fullmatch(text) or _TOTAL_OF.fullmatch(text))


def _may_be_total(cells: Cells, n_rows_above: int) -> bool:
    first = next(filter(None, map(cell_text, cells)), "")
    if len(cells) < 2 or not is_total_name(first):
        return False
    others = _texts(cells)[1:]
    if not all(map(SUM.fullmatch, others)):
        return False
    # "Average" is a common review, and a whole number beside it more likely a rating or an id.
    if first.casefold() == "average":
        return any(re.search(r"^=|\d[.,]\d", text) for text in others)
    return bool(_TOTAL.fullmatch(first)) or str(n_rows_above) in others


def _is_total(cells: Cells, known: Sequence[Cells]) -> bool:
    others = [row for row in known if _texts(row) != _texts(cells)]
    columns = [
        (text, column_texts(others, index)) for index, text in enumerate(map(cell_text, cells)) if text
    ]
    (first, above), *rest = columns
    # A cell that other rows have too is a label.
    if first in above or any(
        text in column and (len(cells) == 2 or repeats_much(column)) for text, column in rest
    ):
        return False
    # "Total tickets" also needs a count where other rows have words, so that it cannot be the row's id.
    return bool(_TOTAL.fullmatch(first)) or any(
        column and not any(map(FIGURE.fullmatch, column)) for _, column in rest
    )


def _texts(cells: Cells) -> list[str]:
    return [text for text in map(cell_text, cells) if text]
