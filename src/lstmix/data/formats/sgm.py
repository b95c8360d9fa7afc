"""SGM's pair of files: a text on each line of `text_NAME`, and its labels, with spaces, in `label_NAME`."""

import re
from pathlib import Path

from lstmix.data.formats.paired import read_pair
from lstmix.data.source import Source
from lstmix.data.table import Format, Table

_NAME = re.compile(r"(text|label)_\w+(\.gz)?")


def _file(source: Source, role: str) -> Path:
    return source.path.parent / f"{role}_{source.path.name.partition('_')[2]}"


def _matches(source: Source) -> bool:
    is_named = bool(_NAME.fullmatch(source.path.name))
    return is_named and all(_file(source, role).is_file() for role in ("text", "label"))


def _read(source: Source) -> Table:
    if source.path.name.startswith("label_"):
        raise source.error(f"it holds only labels. Pass {_file(source, 'text').name}, and both are read.")
    return read_pair("SGM", source, _file(source, "label"), lambda line: line.split() or None)


SGM = Format("sgm", _matches, _read)
