"""Arrow files, which Hugging Face saves and Feather is, and the rows of any Arrow data."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from lstmix.core.errors import extra_needed
from lstmix.data.source import Source
from lstmix.data.table import Format, Row, Stored, Table

BATCH_ROWS = 256
_FILE_MAGIC = b"ARROW1\0\0"


@contextmanager
def explained(source: Source, kind: str) -> Iterator[None]:
    with extra_needed("formats"):
        import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = str(error).partition("\n")[0]
        raise source.error(f"cannot read it as {kind} ({reason!r}). Export or copy it again.") from error


def rows_of(batches: Iterable[Any], source: Source, kind: str) -> Iterator[Row]:
    number = 0
    with explained(source, kind):
        for batch in batches:
            for start in range(0, batch.num_rows, BATCH_ROWS):
                rows = batch.slice(start, BATCH_ROWS)
                columns = [
                    _cells(column) if source.findings.is_wanted(name) else [None] * rows.num_rows
                    for name, column in zip(rows.schema.names, rows.columns, strict=True)
                ]
                for cells in zip(*columns, strict=True):
                    number += 1
                    yield number, cells


def _cells(column: Any) -> list[Any]:
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError, KeyError):
        # Nanoseconds need pandas, a time zone needs a database, and Python's years end at 9999.
        pairs = zip(column, _spellings(column), strict=True)
        return [Stored(scalar, text) if scalar.is_valid else None for scalar, text in pairs]


def _spellings(column: Any) -> list[str]:
    """As Arrow prints each value. A moment is in UTC."""
    lines = (column.slice(index, 1).to_string(skip_new_lines=True) for index in range(len(column)))
    return [line.removeprefix("[").removesuffix("]") for line in lines]


def _read(source: Source) -> Table:
    with extra_needed("formats"):
        from pyarrow import ipc

    has_index = source.starts_with(_FILE_MAGIC)
    stream = source.seekable()
    with explained(source, "Arrow"):
        if has_index:
            reader = ipc.open_file(stream)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = batches = ipc.open_stream(stream)
        return Table(
            "Arrow", reader.schema.names, rows_of(batches, source, "Arrow"), arrow_schema=reader.schema
        )


def _matches(source: Source) -> bool:
    return source.suffix in (".arrow", ".feather") or source.starts_with(_FILE_MAGIC)


ARROW = Format("arrow", _matches, _read)
