"""A folder for each class with a file for each text, as in aclImdb. The folder `unsup` is unlabelled."""

import re
from collections.abc import Iterator
from pathlib import Path

from lstmix.core.messages import listed
from lstmix.data import limits
from lstmix.data.formats.sgm import SGM
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

_UNLABELED = "unsup"
_SPLIT = re.compile(r"(?:.*[-_ ])?(?:(train)(?:ing)?|test(?:ing)?|dev|val|valid|validation)", re.IGNORECASE)
# 20 Newsgroups has no suffixes, and mail archives number their files.
_TEXT_SUFFIX = re.compile(r"|\.(txt|text|md|html?|eml|\d+)")
_COMPANION = re.compile(r"classes\.txt|(readme|license)(\.\w+)?|.*\.cat|label_\w+(\.gz)?")


def data_file_in(source: Source) -> Path | None:
    """The one data file of a folder such as `ag_news_csv`, where the rest only describe it."""
    try:
        entries = _entries(source.path) if source.is_folder else []
        files = [path for path in entries if not _COMPANION.fullmatch(path.name.lower())]
        if len(files) != 1 or not files[0].is_file():
            return None
    except OSError as error:
        raise source.error(f"cannot list it as a folder: {error}.") from error
    file = source.related(files[0])
    is_one_text = not source.needs_labels and _TEXT_SUFFIX.fullmatch(file.suffix) and not SGM.matches(file)
    return None if is_one_text else files[0]


def is_text_file(path: Path) -> bool:
    """Whether it could be one of a folder's texts, rather than a note about them."""
    name = path.name.lower()
    return bool(_TEXT_SUFFIX.fullmatch(Path(name.removesuffix(".gz")).suffix)) and not _COMPANION.fullmatch(
        name
    )


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_dir()]


def _files_under(folder: Path) -> Iterator[Path]:
    for path in _entries(folder):
        # Following a link could lead in a circle. It is reported with whatever else is not text.
        if path.is_dir() and not path.is_symlink():
            yield from _files_under(path)
        else:
            yield path


def _root(source: Source) -> Path:
    splits = {folder.name: _SPLIT.fullmatch(folder.name) for folder in _subfolders(source.path)}
    train = [name for name, match in splits.items() if match and match[1]]
    if len(train) != 1 or not all(splits.values()) or not _subfolders(source.path / train[0]):
        return source.path
    if others := sorted(splits.keys() - train):
        source.notes.add(
            f"Read the folder {listed(train)} only. To read {listed(others)}, pass that folder itself."
        )
    return source.path / train[0]


def _text_files(source: Source, root: Path) -> list[Path]:
    classes = _subfolders(root)
    loose = [path for path in _entries(root) if not path.is_dir()]
    if not classes and source.needs_labels:
        found = f"pass one of its files ({listed(path.name for path in loose)})" if loose else "pass a file"
        raise source.error(f"it has no subfolders. Put each class's texts in a folder, or {found}.")
    for path in loose if classes else []:
        source.notes.count("Skipped {}: not in a class's folder.", path.name)
    files = []
    for path in [path for folder in classes for path in _files_under(folder)] if classes else loose:
        if path.is_file() and _TEXT_SUFFIX.fullmatch(source.related(path).suffix):
            files.append(path)
        else:
            source.notes.count("Skipped {}: not plain text.", path.relative_to(root).as_posix())
    if not files:
        raise source.error("it holds no .txt files. To read a table, pass the file itself.")
    return files


def _rows(source: Source, root: Path, files: list[Path]) -> Iterator[Row]:
    for path in files:
        with source.related(path) as file:
            text = file.text(limits.MAX_TEXT_CHARACTERS)
        name = path.relative_to(root)
        label = name.parts[0] if len(name.parts) > 1 and name.parts[0] != _UNLABELED else None
        yield name.as_posix(), [name.as_posix(), label, text]


def _read(source: Source) -> Table:
    try:
        root = _root(source)
        files = _text_files(source, root)
    except OSError as error:
        raise source.error(f"cannot list it as a folder: {error}.") from error
    rows = _rows(source, root, files)
    columns = ["file", "label", "text"]
    return Table(
        "a folder with a file for each text", columns, rows, "file", Layout((2,), 1), n_rows=len(files)
    )


FOLDERS = Format("folders", lambda source: source.is_folder, _read)
