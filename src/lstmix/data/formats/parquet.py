"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lstmix.data.source import Source
from lstmix.data.table import Format, Row, Table

_BATCH_ROWS = 256
_BUFFER_BYTES = 1 << 20


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = str(error).partition("\n")[0]
        raise source.error(f"cannot read it as Parquet ({reason!r}). Export or copy it again.") from error


def _rows(file: Any, source: Source) -> Iterator[Row]:
    number = 0
    with _explained(source):
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield (number := number + 1), cells


def _read(source: Source) -> Table:
    from pyarrow import parquet

    stream = source.seekable()
    with _explained(source):
        file = parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        schema = file.schema_arrow
        metadata = file.metadata
    return Table("Parquet", schema.names, _rows(file, source), n_rows=metadata.num_rows, arrow_schema=schema)


PARQUET = Format(
    "parquet", lambda source: source.suffix in (".parquet", ".pq") or source.starts_with(b"PAR1\x15"), _read
)
