"""What calamine does not tell of a workbook, read from the XML inside it."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from lstmix.core.messages import counted
from lstmix.data import limits
from lstmix.data.source import Source

# The row and column, from 0, of the first and the last of some merged cells.
Merge = tuple[tuple[int, int], tuple[int, int]]

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"([^<>/]*+)>')
_BLOCK_BYTES = 1 << 20
# A sheet is refused if it spans more cells than this, and hardly any of them are filled.
_MAX_SPARSE_CELLS = 3_000_000
_MIN_FILLED_SHARE = 0.01
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def check_sheets(stream: IO[bytes], source: Source) -> None:
    """calamine reads an error as an empty cell, and holds every cell up to a stray one far away."""
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > limits.MAX_LOADED_BYTES:
            raise source.error(f"it unpacks to {unpacked:,} bytes, which is too many. Save the sheet as CSV.")
        names = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        errors = [cell for name in names for cell in _checked_errors(archive, name, source)]
    if errors:
        source.notes.add(
            f"The workbook has an error such as #N/A in {counted(len(errors), 'cell')}, "
            f"first in {errors[0]}. An error is read as a blank cell."
        )


def _checked_errors(archive: zipfile.ZipFile, name: str, source: Source) -> Iterator[str]:
    columns = set()
    last_row = b"0"
    n_filled = 0
    with archive.open(name) as file:
        rest = b""
        while block := file.read(_BLOCK_BYTES):
            # A tag can straddle two blocks.
            xml, end, rest = (rest[-_BLOCK_BYTES:] + block).rpartition(b">")
            for column, last_row, attributes in _FILLED_CELL.findall(xml + end):
                columns.add(column)
                n_filled += 1
                if b' t="e"' in attributes:
                    yield (column + last_row).decode()
    last_column = max(columns, key=_column_number, default=b"")
    n_cells = _column_number(last_column) * int(last_row)
    if n_cells > min(limits.MAX_SHEET_CELLS, max(_MAX_SPARSE_CELLS, n_filled / _MIN_FILLED_SHARE)):
        raise source.error(
            f"a sheet reaches to cell {(last_column + last_row).decode()}, which makes {n_cells:,} cells: "
            "too many to hold. Copy the data, without any stray cells, to a new workbook."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def ods_merges(stream: IO[bytes], sheet: str) -> Iterator[Merge]:
    """There are none in a workbook of another kind."""
    with zipfile.ZipFile(stream) as archive:
        if "content.xml" not in archive.namelist():
            return
        is_chosen = False
        row = 0
        for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
            if event == "start" and element.tag == f"{_ODS}table":
                is_chosen = element.get(f"{_ODS}name") == sheet
            elif event == "end" and element.tag == f"{_ODS}table-row":
                column = 0
                for cell in element if is_chosen else ():
                    if (n_rows := _number(cell, "rows-spanned")) > 1:
                        yield (row, column), (row + n_rows - 1, column)
                    column += _number(cell, "columns-repeated")
                row += _number(element, "rows-repeated") if is_chosen else 0
                element.clear()


def _number(element: Element, name: str) -> int:
    text = element.get(f"{_ODS}number-{name}", "")
    return int(text[:9]) if text.isdecimal() else 1
