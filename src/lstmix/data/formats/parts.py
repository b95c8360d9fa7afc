"""Reads the files of a split as one table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from lstmix.core.messages import counted, quoted
from lstmix.data.formats.shards import Split
from lstmix.data.source import Source
from lstmix.data.table import Row, Table

Read = Callable[[Source], Table]


def read_parts(split: Split, source: Source, read: Read) -> Table:
    """`read` turns one file into a table. A row's place is its file and its number there."""
    try:
        sizes = {file: file.stat().st_size for file in split.files}
    except OSError as error:
        raise source.error(f"cannot read {error.filename}: {error.strerror}.") from error
    # Spark writes a file even for a part with no rows.
    if not (files := [file for file in split.files if sizes[file]]):
        raise source.error("its files are empty. Check that the export or download worked.")
    # The largest shows best what the separator is, and whether there is a header.
    largest = max(files, key=sizes.__getitem__)
    outlines = {file: _outline(file, source, read) for file in dict.fromkeys([largest, *files])}
    model = outlines[largest]
    columns = list(model.columns)
    for file in files:
        # Spark's JSON leaves out a key whose value is null.
        names = [*outlines[file].columns, *split.partitions(file)]
        columns += [name for name in names if name not in columns]
    counts = [outline.n_rows for outline in outlines.values()]
    return replace(
        model,
        description=f"{model.description}, {_files_named(files, source)}",
        columns=columns,
        rows=_rows(split, files, columns, source, read),
        n_rows=None if None in counts else sum(filter(None, counts)),
    )


def _files_named(files: list[Path], source: Source) -> str:
    first = quoted(_short(_name(files[0], source)))
    return first if len(files) == 1 else f"{counted(len(files), 'file')} from {first} on"


def _name(file: Path, source: Source) -> str:
    return file.relative_to(source.path).as_posix() if source.is_folder else file.name


def _outline(file: Path, source: Source, read: Read) -> Table:
    """The file's table, without its rows."""
    with source.part(file) as part:
        return replace(read(part), rows=iter(()))


def _rows(split: Split, files: list[Path], columns: list[str], source: Source, read: Read) -> Iterator[Row]:
    for file in files:
        name = _name(file, source)
        partitions = split.partitions(file)
        with source.part(file) as part:
            table = read(part)
            names = [*table.columns, *partitions]
            places = _places(names, columns, part)
            for place, cells in table.rows:
                filled = [*cells, *partitions.values(), None]
                yield f"{_short(name)}:{place}", [filled[index] for index in places]
        for sentence in part.notes.sentences(table.unit):
            source.notes.add(f"{name}: {sentence}")


def _short(name: str) -> str:
    """Without the id of the job, which Spark puts in every name."""
    folder, slash, file = name.rpartition("/")
    return folder + slash + "-".join(file.split("-")[:2]) if file.count("-") > 5 else name


def _places(names: list[str], columns: list[str], part: Source) -> list[int]:
    """Where each of `columns` is among a file's `names`. One that it lacks is just past the end."""
    if names == columns:
        return list(range(len(names)))
    if len(set(names)) < len(names) or len(set(columns)) < len(columns):
        raise part.error("its columns are not those of the other files. Pass the files one by one.")
    return [names.index(column) if column in names else len(names) for column in columns]
