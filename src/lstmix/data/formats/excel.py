"""Excel and OpenDocument workbooks: the first visible sheet that has a known header, or else any data."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time, timedelta
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

from lstmix.core.errors import extra_needed
from lstmix.core.messages import counted, listed, quoted
from lstmix.data import limits
from lstmix.data.grid import HEAD_ROWS, find_header, table_from_grid
from lstmix.data.source import Source
from lstmix.data.table import Format, Table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ZIP_MAGIC = b"PK\x03\x04"
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
# A first line with a separator, that is neither markup nor binary.
_TEXT_TABLE = re.compile(r"(?!\s*<)[^\x01-\x08]{1,4096}?[\t,;]")
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_ERROR_CELL = re.compile(rb'<c r="([A-Z]{1,3}\d{1,7})"[^<>]* t="e"')
_BLOCK_BYTES = 1 << 20
_MAX_TAG_BYTES = 200
# Excel keeps 15 digits, and every number as a float.
_MAX_EXACT_INTEGER = 1e15


def _check_size(stream: IO[bytes], source: Source) -> None:
    """calamine holds a sheet as a full rectangle, so one stray cell in a far corner can exhaust memory."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        unpacked = sum(part.file_size for part in parts)
        if unpacked > limits.MAX_LOADED_BYTES:
            raise source.error(f"it unpacks to {unpacked:,} bytes, which is too many. Save the sheet as CSV.")
        for part in parts:
            with archive.open(part) as file:
                corner = _LAST_CELL.search(file.read(4_096))
            if corner and _column_number(corner[1]) * int(corner[2]) > limits.MAX_SHEET_CELLS:
                raise source.error(
                    f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit of "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Copy the data to a new workbook, or save it as CSV."
                )


def _note_error_cells(stream: IO[bytes], source: Source) -> None:
    """calamine reads an error as an empty cell, so a failed lookup would take a row's label unnoticed."""
    with zipfile.ZipFile(stream) as archive:
        names = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        cells = (cell for name in names for cell in _error_cells(archive, name))
        if first := next(cells, None):
            source.notes.add(
                f"The workbook has an error such as #N/A in {counted(1 + sum(1 for _ in cells), 'cell')}, "
                f"first in {first}. An error is read as a blank cell."
            )


def _error_cells(archive: zipfile.ZipFile, name: str) -> Iterator[str]:
    with archive.open(name) as file:
        tail = b""
        while block := file.read(_BLOCK_BYTES):
            # A tag can straddle two blocks.
            xml = tail + block
            yield from (match[1].decode() for match in _ERROR_CELL.finditer(xml) if match.end() > len(tail))
            tail = xml[-_MAX_TAG_BYTES:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < _MAX_EXACT_INTEGER:
        return int(value)
    return str(value) if isinstance(value, date | time | timedelta) else value


def _grid(sheet: "CalamineSheet") -> Iterator[list[Any]]:
    # calamine keeps the empty rows above the data, but not the empty columns to its left.
    margin = [""] * (sheet.start or (0, 0))[1]
    return ([*margin, *map(_cell, cells)] for cells in sheet.iter_rows())


def _choose_sheet(stream: IO[bytes], source: Source) -> "CalamineSheet":
    with extra_needed("formats"):
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_filelike(stream) as workbook:
        sheets = [
            workbook.get_sheet_by_name(sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise source.error("its sheets are empty or hidden. Check that the export worked.")
    chosen = max(
        sheets,
        key=lambda sheet: find_header(list(islice(_grid(sheet), HEAD_ROWS)), source.options) is not None,
    )
    if others := [sheet.name for sheet in sheets if sheet is not chosen]:
        source.notes.add(
            f"Read the sheet {quoted(chosen.name)} and not {listed(others)}. To read another, move it first."
        )
    return chosen


def _read(source: Source) -> Table:
    with extra_needed("formats"):
        from python_calamine import CalamineError

    if not source.opening():
        raise source.error("it is empty. Check that the export or download worked.")
    is_zip = source.starts_with(_ZIP_MAGIC)
    stream = source.seekable()
    try:
        if is_zip:
            _check_size(stream, source)
            _note_error_cells(stream, source)
            stream.seek(0)
        sheet = _choose_sheet(stream, source)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise source.error(
            f"cannot read it as a workbook ({quoted(str(error))}). Save it again as .xlsx or CSV, with no "
            "password. If it is an archive, unpack it first."
        ) from error
    return table_from_grid(f"Excel, sheet {quoted(sheet.name)}", _grid(sheet), source)


def _matches(source: Source) -> bool:
    if source.starts_with(_ZIP_MAGIC):
        return True
    if source.suffix not in SUFFIXES:
        return False
    # Many programs give separated text a workbook's name, so that Excel opens it.
    return source.starts_with(_OLE_MAGIC) or not _TEXT_TABLE.match(source.opening())


EXCEL = Format("excel", _matches, _read)
