"""The formats that lstmix reads. A new one is a module with a `Format`, and a place in `FORMATS`.

A tool's export is a table in one of those formats, with a notation of its own. It is a module with an
`adapt`, and a place in `EXPORTS`.
"""

from lstmix.core.errors import LstmixError
from lstmix.core.messages import option, quoted
from lstmix.data import worksheets
from lstmix.data.extra_rows import with_data_rows
from lstmix.data.formats import (
    arrow,
    context,
    delimited,
    excel,
    fasttext,
    folders,
    hedwig,
    hugging_face,
    jsons,
    label_studio,
    parquet,
    prodigy,
    sachan,
    semeval,
    sgm,
    spacy_cats,
    tacred,
    text,
)
from lstmix.data.formats.parts import read_parts
from lstmix.data.formats.shards import find_split
from lstmix.data.guesses import with_guesses_named
from lstmix.data.source import Source
from lstmix.data.table import Table

# In the order in which they are tried. Plain text matches anything.
FORMATS = {
    format.name: format
    for format in (
        folders.FOLDERS,
        parquet.PARQUET,
        arrow.ARROW,
        spacy_cats.DOC_BIN,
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
        delimited.BACKSLASH_CSV,
        delimited.TSV,
        delimited.UNQUOTED_TSV,
        text.TEXT,
    )
}

# Each returns any other table as it is. The first that has labels to decode wins.
EXPORTS = (hugging_face.adapt, label_studio.adapt, prodigy.adapt, spacy_cats.adapt)


def read_table(source: Source) -> Table:
    split = None if source.options.format == folders.FOLDERS.name else find_split(source)
    table = read_parts(split, source, _read_file) if split else _read_file(source)
    table = with_guesses_named(table, source.options)
    table = worksheets.with_our_names(with_data_rows(table, source))
    # A worksheet has a tool's columns only as copies, beside labels that a person typed.
    if worksheets.is_marked(table):
        return table
    for adapt in EXPORTS:
        if not table.decode:
            table = adapt(table, source)
    return table


def _read_file(source: Source) -> Table:
    name = source.options.format
    if name is None:
        return next(format for format in FORMATS.values() if format.matches(source)).read(source)
    if name.lower() not in FORMATS:
        raise LstmixError(
            f"There is no format {quoted(name)}. {option('format')} takes {', '.join(FORMATS)}."
        )
    return FORMATS[name.lower()].read(source)
