"""Writes an Excel workbook a row at a time. Text is stored as text: it never runs or loses its zeros."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import Notes
from lstmix.data.long_cells import MAX_CELL_CHARACTERS, is_too_long, shortened
from lstmix.data.worksheets import READABLE

Cell = str | int | float | bool | None

# Excel's own limit.
_MAX_ROWS = 1_048_576
_TEXT_WIDTH = 80
_OTHER_WIDTH = 18
_CUT = f"Cut a cell in {{}} of the workbook: Excel holds at most {MAX_CELL_CHARACTERS:,} characters in one."


@contextmanager
def workbook_rows(
    file: IO[bytes], columns: Sequence[str], to_fill: Sequence[str], choices: Sequence[str], notes: Notes
) -> Iterator[Callable[[Sequence[Cell]], None]]:
    """The columns `to_fill` offer `choices` in a drop-down, and take anything else that is typed."""
    with extra_needed("formats"):
        from xlsxwriter import Workbook

    with _scratch_folder(Path(file.name)) as scratch:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = workbook.add_worksheet("Rows")
        sheet.freeze_panes(1, 0)
        as_typed = workbook.add_format({"num_format": "@"})
        formats = dict.fromkeys(to_fill, as_typed) | {READABLE: workbook.add_format({"text_wrap": True})}
        to_read = READABLE if READABLE in columns else "text"
        for index, name in enumerate(columns):
            sheet.set_column(
                index, index, _TEXT_WIDTH if name == to_read else _OTHER_WIDTH, formats.get(name)
            )
        n_rows = 0

        def write_row(cells: Sequence[Cell]) -> None:
            nonlocal n_rows
            if n_rows == _MAX_ROWS:
                raise LstmixError(
                    f"A workbook holds at most {_MAX_ROWS:,} rows. Write a .csv or .parquet file."
                )
            for index, cell in enumerate(cells):
                if isinstance(cell, str) and is_too_long(cell):
                    notes.count(_CUT, n_rows + 1)
                    sheet.write_string(n_rows, index, shortened(cell))
                elif isinstance(cell, str) and cell:
                    sheet.write_string(n_rows, index, cell)
                elif cell is not None:
                    sheet.write(n_rows, index, cell)
            n_rows += 1

        write_row(columns)
        yield write_row
        if to_fill and choices:
            _offer(workbook, sheet, choices, [i for i, name in enumerate(columns) if name in to_fill], n_rows)
        workbook.close()


@contextmanager
def _scratch_folder(draft: Path) -> Iterator[Path]:
    """XlsxWriter keeps the rows in files. Beside the output, the next run removes those of a killed one."""
    folder = draft.with_suffix(".rows")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _offer(workbook: Any, sheet: Any, choices: Sequence[str], columns: list[int], n_rows: int) -> None:
    # A list inside the rule itself could have only 255 characters, and no commas.
    hidden = workbook.add_worksheet("Labels")
    hidden.hide()
    for row, choice in enumerate(choices):
        hidden.write_string(row, 0, choice)
    rule = {"validate": "list", "source": f"=Labels!$A$1:$A${len(choices)}", "show_error": False}
    for column in columns:
        sheet.data_validation(1, column, max(n_rows - 1, 1), column, rule)
