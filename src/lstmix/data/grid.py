"""Finds the table in a grid of cells, as CSV files and spreadsheets hold one: title, header, then data."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import median
from typing import Any

from lstmix.core.messages import located
from lstmix.data import limits
from lstmix.data.columns import count_known_names
from lstmix.data.options import ReadOptions
from lstmix.data.source import Source
from lstmix.data.table import Layout, Row, Table, is_blank

Cells = Sequence[Any]

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 20
_MAX_WORDS_IN_NAME = 5
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def table_from_grid(description: str, grid: Iterator[Cells], source: Source) -> Table:
    """`grid` holds every row, the empty ones too, so that rows are numbered as a spreadsheet shows them."""
    head = list(islice(grid, HEAD_ROWS))
    filled = [index for index, cells in enumerate(head) if _n_filled(cells)]
    if not filled:
        raise source.error("it is empty. Check that the export or download worked.")
    if max(map(len, head)) > limits.MAX_COLUMNS:
        raise source.error(f"it has more than the limit of {limits.MAX_COLUMNS:,} columns.")

    header = find_header(head, source.options)
    if header is None:
        sample = [head[index] for index in filled]
        if _starts_with_data(sample):
            width = max(map(len, sample))
            rows = _rows(chain(head, grid), 1, [""] * width, source)
            return Table(f"{description}, no header", [""] * width, rows, apparent_layout=_layout(sample))
        header = _first_full_row(head)
        if any(column.isdecimal() for column in source.options.text_columns):
            source.notes.add(f"Took row {header + 1} as the header. If it is data, add a header above it.")

    if titles := [index + 1 for index in filled if index < header]:
        source.notes.add(f"Skipped {located([*titles], 'row')} above the header.")
    columns = ["" if cell is None else str(cell) for cell in head[header]]
    return Table(description, columns, _rows(chain(head[header + 1 :], grid), header + 2, columns, source))


def find_header(head: Sequence[Cells], options: ReadOptions) -> int | None:
    """The index of the row that names the most known columns, among those that could start a table."""
    best = None
    best_rank = (0, 0)
    widest = 0
    for index, cells in enumerate(head[:_MAX_TITLE_ROWS]):
        rank = (count_known_names(cells, options), _n_filled(cells))
        could_start = rank[1] > widest or (index > 0 and not _n_filled(head[index - 1])) or rank[0] > 1
        # A label can be called "question" or "review", but then it is beside prose, and comes again.
        has_prose = any(len(str(cell).split()) > 2 for cell in cells)
        is_data = rank[0] == 1 and has_prose and _recurs(head[index:])
        if rank[0] and rank > best_rank and could_start and not is_data:
            best = index
            best_rank = rank
        widest = max(widest, rank[1])
    return best


def _n_filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _first_full_row(head: Sequence[Cells]) -> int:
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
    width = max(map(len, sample))
    columns = [
        [str(cells[index]).strip() for cells in sample if index < len(cells) and not is_blank(cells[index])]
        for index in range(width)
    ]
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
        elif cells == columns and width > 1:
            source.notes.count("Skipped {}: the header again.", number)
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
