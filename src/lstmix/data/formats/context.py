"""ConText's pair of files: a text on each line of `NAME.txt.tok`, its label on that line of `NAME.cat`."""

from lstmix.data.formats.paired import read_pair
from lstmix.data.source import Source
from lstmix.data.table import Format, Table


def _read(source: Source) -> Table:
    if source.suffix == ".cat":
        raise source.error(f"it holds only labels. Pass {source.path.stem}.txt.tok, and both are read.")
    stem = source.path.name.removesuffix(".gz").removesuffix(".tok").removesuffix(".txt")
    label_file = source.path.parent / f"{stem}.cat"
    return read_pair("ConText", source, label_file, lambda line: line.split("|") if "|" in line else line)


CONTEXT = Format("context", lambda source: source.suffix in (".tok", ".cat"), _read)
