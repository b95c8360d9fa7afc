"""Excel and OpenDocument workbooks: the first visible sheet that has a known header, or else any data."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

from lstmix.core.errors import extra_needed
from lstmix.core.messages import listed, quoted
from lstmix.data.grid import HEAD_ROWS, find_header, table_from_grid
from lstmix.data.source import Source
from lstmix.data.table import Format, Table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

    from lstmix.data.formats.sheet_xml import Merge

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ZIP_MAGIC = b"PK\x03\x04"
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
# A first line with a separator, that is neither markup nor binary.
_TEXT_TABLE = re.compile(r"(?!\s*<)[^\x01-\x08]{1,4096}?[\t,;]")
# Excel keeps 15 digits, and every number as a float.
_MAX_EXACT_INTEGER = 1e15


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < _MAX_EXACT_INTEGER:
        return int(value)
    return str(value) if isinstance(value, date | time | timedelta) else value


def _grid(sheet: "CalamineSheet", merges: Iterable["Merge"] = ()) -> Iterator[list[Any]]:
    """A cell that is merged over several rows belongs to each of them."""
    # calamine keeps the empty rows above the data, but not the empty columns to its left.
    margin = [""] * (sheet.start or (0, 0))[1]
    last_rows: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for (top, column), (bottom, _) in merges:
        last_rows[top][column] = bottom
    running: dict[int, int] = {}
    above: list[Any] = []
    for number, values in enumerate(sheet.iter_rows()):
        cells = [*margin, *map(_cell, values)]
        running = {
            column: bottom for column, bottom in running.items() if number <= bottom and column < len(cells)
        }
        for column in running:
            cells[column] = above[column]
        running |= last_rows.pop(number, {})
        above = cells
        yield cells


def _load_sheet(workbook: "CalamineWorkbook", name: str) -> "CalamineSheet":
    from python_calamine import MergedCellsNotSupported

    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _merges(sheet: "CalamineSheet", stream: IO[bytes]) -> list["Merge"]:
    from python_calamine import MergedCellsNotSupported

    from lstmix.data.formats.sheet_xml import ods_merges

    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # calamine does not read those of an OpenDocument sheet.
        return list(ods_merges(stream, sheet.name))


def _choose_sheet(stream: IO[bytes], source: Source) -> "CalamineSheet":
    with extra_needed("formats"):
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_header = {}
    chosen = None
    with CalamineWorkbook.from_filelike(stream) as workbook:
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            # Each sheet is held whole, so only the best so far is kept.
            if (sheet := _load_sheet(workbook, about.name)).height:
                has_header[sheet.name] = (
                    find_header(list(islice(_grid(sheet), HEAD_ROWS)), source.options) is not None
                )
                if chosen is None or has_header[sheet.name] > has_header[chosen.name]:
                    chosen = sheet
    if chosen is None:
        raise source.error("its sheets are empty or hidden. Check that the export worked.")
    if others := [name for name in has_header if name != chosen.name]:
        source.notes.add(
            f"Read the sheet {quoted(chosen.name)} and not {listed(others)}. To read another, save it alone."
        )
    return chosen


def _read(source: Source) -> Table:
    # Only now, for a quicker start with any other format.
    import zipfile
    from xml.etree.ElementTree import ParseError

    from lstmix.data.formats.sheet_xml import check_sheets

    with extra_needed("formats"):
        from python_calamine import CalamineError

    if not source.opening():
        raise source.error("it is empty. Check that the export or download worked.")
    is_zip = source.starts_with(_ZIP_MAGIC)
    stream = source.seekable()
    try:
        if is_zip:
            check_sheets(stream, source)
            stream.seek(0)
        sheet = _choose_sheet(stream, source)
        merges = _merges(sheet, stream)
    except (
        CalamineError,
        ParseError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        raise source.error(
            f"cannot read it as a workbook ({quoted(str(error))}). Save it again as .xlsx or CSV, with no "
            "password. If it is an archive, unpack it first."
        ) from error
    return table_from_grid(f"Excel, sheet {quoted(sheet.name)}", _grid(sheet, merges), source)


def _matches(source: Source) -> bool:
    if source.starts_with(_ZIP_MAGIC):
        return True
    if source.suffix not in SUFFIXES:
        return False
    # Many programs give separated text a workbook's name, so that Excel opens it.
    return source.starts_with(_OLE_MAGIC) or not _TEXT_TABLE.match(source.opening())


EXCEL = Format("excel", _matches, _read)
