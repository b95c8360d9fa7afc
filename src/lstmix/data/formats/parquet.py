"""Parquet, a batch of rows at a time."""

from lstmix.core.errors import extra_needed
from lstmix.data.formats.arrow import BATCH_ROWS, explained, rows_of
from lstmix.data.source import Source
from lstmix.data.table import Format, Table

_BUFFER_BYTES = 1 << 20


def _read(source: Source) -> Table:
    with extra_needed("formats"):
        from pyarrow import parquet

    stream = source.seekable()
    with explained(source, "Parquet"):
        file = parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        schema = file.schema_arrow
        n_rows = file.metadata.num_rows
        batches = file.iter_batches(BATCH_ROWS, use_threads=False)
    rows = rows_of(batches, source, "Parquet")
    return Table("Parquet", schema.names, rows, n_rows=n_rows, arrow_schema=schema)


PARQUET = Format(
    "parquet", lambda source: source.suffix in (".parquet", ".pq") or source.starts_with(b"PAR1\x15"), _read
)
