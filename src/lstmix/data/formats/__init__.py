"""The formats that lstmix reads. A new one is a module with a `Format`, and a place in `FORMATS`."""

from lstmix.core.errors import LstmixError
from lstmix.core.messages import option, quoted
from lstmix.data.formats import (
    context,
    delimited,
    excel,
    fasttext,
    folders,
    hedwig,
    jsons,
    parquet,
    sachan,
    semeval,
    sgm,
    tacred,
    text,
)
from lstmix.data.source import Source
from lstmix.data.table import Table

# In the order in which they are tried. Plain text matches anything.
FORMATS = {
    format.name: format
    for format in (
        folders.FOLDERS,
        parquet.PARQUET,
        excel.EXCEL,
        tacred.TACRED,
        jsons.JSON,
        jsons.JSON_LINES,
        context.CONTEXT,
        sgm.SGM,
        fasttext.FASTTEXT,
        semeval.SEMEVAL,
        hedwig.HEDWIG,
        sachan.SACHAN,
        delimited.CSV,
        delimited.TSV,
        delimited.UNQUOTED_TSV,
        text.TEXT,
    )
}


def read_table(source: Source) -> Table:
    name = source.options.format
    if name is None:
        return next(format for format in FORMATS.values() if format.matches(source)).read(source)
    if name.lower() not in FORMATS:
        raise LstmixError(
            f"There is no format {quoted(name)}. {option('format')} takes {', '.join(FORMATS)}."
        )
    return FORMATS[name.lower()].read(source)
