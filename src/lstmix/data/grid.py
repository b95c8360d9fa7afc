"""Finds the table in a grid of cells, as CSV files and spreadsheets hold one: title, header, then data."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from lstmix.core.messages import located
from lstmix.data import limits
from lstmix.data.columns import count_known_names, has_given_name, is_text_name
from lstmix.data.extra_rows import n_survey_rows
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, column_texts, is_blank, repeats_much

Cells = Sequence[Any]

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 20
_MAX_WORDS_IN_NAME = 5
_MIN_CLASS_ROWS = 4
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def table_from_grid(description: str, grid: Iterator[Cells], source: Source) -> Table:
    """`grid` holds every row, the empty ones too, so that rows are numbered as a spreadsheet shows them."""
    head = list(islice(grid, HEAD_ROWS))
    filled = [index for index, cells in enumerate(head) if _n_filled(cells)]
    if not filled:
        raise source.error("it is empty. Check that the export or download worked.")
    if max(map(len, head)) > limits.MAX_COLUMNS:
        raise source.error(f"it has more than the limit of {limits.MAX_COLUMNS:,} columns.")

    header = _header(head, filled[0], source)
    source.findings.has_header = bool(header)
    if not header:
        sample = [head[index] for index in filled]
        columns = [""] * max(map(len, sample))
        rows = _rows(chain(head, grid), 1, columns, source)
        return Table(f"{description}, no header", columns, rows, apparent_layout=_layout(sample))

    names, *further = header
    if titles := [index + 1 for index in filled if index < min(header)]:
        source.notes.add(f"Skipped {located([*titles], 'row')} above the header.")
    if further:
        source.notes.add(f"Skipped {located([index + 1 for index in further], 'row')}: more of the header.")
    columns = ["" if cell is None else str(cell) for cell in head[names]]
    below = head[max(header) + 1 :]
    rows = _rows(chain(below, grid), max(header) + 2, columns, source)
    return Table(description, columns, rows)


def _header(head: Sequence[Cells], first: int, source: Source) -> list[int]:
    """The index of the row with the columns' names, and then those of any further header rows."""
    if source.findings.has_header is False:
        return []
    found = find_header(head, source.options)
    start = _first_full_row(head) if found is None else found
    for top in (first, start):
        if n_more := n_survey_rows(head[top:]):
            block = range(top, top + n_more + 1)
            # The user may name columns by their questions.
            return list(dict.fromkeys([found if found is not None and found in block else top, *block]))
    is_open = found is None and source.findings.has_header is None
    if is_open and _starts_with_data([cells for cells in head if _n_filled(cells)]):
        return []
    if _may_be_data(head[start:], source.options, has_known_name=found is not None):
        source.notes.add(f"Took row {start + 1} as the header. If it is data, add a header above it.")
    return [start]


def _may_be_data(rows: Sequence[Cells], options: ReadOptions, *, has_known_name: bool) -> bool:
    """Whether the first row, which is taken for the header, leaves some doubt."""
    if not has_known_name:
        return any(column.isdecimal() for column in options.text_columns)
    first, *below = rows
    known = _known_columns(first, options)
    if _n_filled(first) != 2 or len(known) != 1 or not _holds_classes(below, known[0]):
        return False
    if has_given_name(first, options):
        return _recurs(rows)
    return any(_has_prose([cell]) and _holds_prose(below, index) for index, cell in enumerate(first))


def find_header(head: Sequence[Cells], options: ReadOptions) -> int | None:
    """The index of the row that names the most known columns, among those that could start a table."""
    best = None
    best_rank = (0, 0)
    widest = 0
    for index, cells in enumerate(head[:_MAX_TITLE_ROWS]):
        rank = (count_known_names(cells, options), _n_filled(cells))
        could_start = rank[1] > widest or (index > 0 and not _n_filled(head[index - 1])) or rank[0] > 1
        is_better = rank[0] and rank > best_rank and could_start
        if is_better and not _starts_with_label(head[index:], options):
            best = index
            best_rank = rank
        widest = max(widest, rank[1])
    return best


def _starts_with_label(rows: Sequence[Cells], options: ReadOptions) -> bool:
    """Whether the first row's one known name is a label, as "question" or "review" can be."""
    first, *below = rows
    known = _known_columns(first, options)
    if len(known) != 1 or has_given_name(first, options):
        return False
    if _has_prose(first) and _recurs(rows):
        return True
    (index,) = known
    if _n_filled(first) < 2 or not _holds_classes(below, index):
        return False
    comes_again = any(cells[index : index + 1] == [first[index]] for cells in below if cells != first)
    # Texts can be a few short values too, so it also takes a sentence that is one of many in its column.
    has_text = any(_is_sentence(cell) and _holds_prose(below, place) for place, cell in enumerate(first))
    return comes_again or (is_text_name(first[index]) and has_text)


def _is_sentence(cell: Any) -> bool:
    """Too long for a name, and not a survey's question."""
    return len(str(cell).split()) > _MAX_WORDS_IN_NAME and not str(cell).strip().endswith(("?", ":"))


def _known_columns(cells: Cells, options: ReadOptions) -> list[int]:
    return [index for index, cell in enumerate(cells) if count_known_names([cell], options)]


def _has_prose(cells: Cells) -> bool:
    return any(len(str(cell).split()) > 2 for cell in cells)


def _holds_prose(rows: Sequence[Cells], index: int) -> bool:
    column = column_texts(rows, index)
    return sum(_has_prose([cell]) for cell in column) > len(column) / 2


def _holds_classes(rows: Sequence[Cells], index: int) -> bool:
    column = column_texts(rows, index)
    return len(column) >= _MIN_CLASS_ROWS and repeats_much(column) and not _has_prose(column)


def _n_filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _first_full_row(head: Sequence[Cells]) -> int:
    from statistics import median

    counts = [_n_filled(cells) for cells in head]
    usual = median(count for count in counts if count)
    return next(index for index, count in enumerate(counts) if count >= min(usual, 2))


def _recurs(rows: Sequence[Cells]) -> bool:
    """Whether a cell of the first row comes again in its column, other than in a copy of the whole row."""
    first = rows[0]
    return any(
        cell == above and not is_blank(cell)
        for cells in rows[1:]
        if cells != first
        for cell, above in zip(cells, first, strict=False)
    )


def _starts_with_data(sample: Sequence[Cells]) -> bool:
    start = _first_full_row(sample)
    cells = [str(cell).strip() for cell in sample[start] if not is_blank(cell)]
    # A survey's columns are named after its questions.
    has_sentence = any(len(cell.split()) > _MAX_WORDS_IN_NAME and not cell.endswith("?") for cell in cells)
    return _recurs(sample[start:]) or has_sentence or any(map(_NUMBER.fullmatch, cells))


def _layout(sample: Sequence[Cells]) -> Layout | None:
    """Without a header: a class number followed by a title and a body, or one column of prose and a label."""
    from statistics import median

    columns = [column_texts(sample, index) for index in range(max(map(len, sample)))]
    used = [index for index, cells in enumerate(columns) if cells]
    repeating = [index for index in used if len(set(columns[index])) < len(columns[index])]
    numeric = [index for index in used if all(map(_NUMBER.fullmatch, columns[index]))]
    if used == [0, 1, 2] and numeric == [0] and 0 in repeating:
        mostly_distinct = all(len(set(cells)) > len(cells) / 2 for cells in columns[1:3])
        return Layout((1, 2), 0) if mostly_distinct else None
    prose = [
        index
        for index in used
        if median(len(cell.split()) for cell in columns[index]) > 2
        or (index not in numeric and index not in repeating and len(used) <= 2)
    ]
    if len(prose) != 1:
        return None
    labels = [index for index in repeating if index not in prose]
    return Layout((prose[0],), labels[0] if len(labels) == 1 and len(used) == 2 else None)


def _rows(grid: Iterator[Cells], first_number: int, columns: list[str], source: Source) -> Iterator[Row]:
    width = len(columns)
    for number, cells in enumerate(grid, first_number):
        # In a table of one column, an empty row is a blank text, and is owed a prediction.
        if width > 1 and all(map(is_blank, cells)):
            source.notes.count("Skipped {}: empty.", number)
        elif len(cells) == width:
            yield number, cells
        elif len(cells) < width:
            if cells:
                source.notes.count("Too few cells in {}: read the missing ones as blank.", number)
            yield number, [*cells, *[""] * (width - len(cells))]
        elif _n_filled(cells[width:]):
            problem = f"it has {len(cells)} cells, but the table has {width} columns."
            raise source.error(f"{problem} Put double quotes around text with a separator.", "row", number)
        else:
            yield number, cells[:width]
