"""Finds the files of one table in a folder that Hugging Face, Spark or the like wrote."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from lstmix.core.messages import listed
from lstmix.data.formats.folders import is_text_file
from lstmix.data.source import STDIN, Source

_TABLE = re.compile(r".+\.(parquet|pq|arrow|feather|csv|tsv|jsonl?|ndjson)(\.gz)?", re.IGNORECASE)
# Hugging Face's `train-00000-of-00002.parquet`.
_SHARD = re.compile(r"(?P<name>.+)-\d{5}-of-(?P<total>\d{5}).*")
_NUMBERED = re.compile(r"(?P<name>train|test|dev|valid|validation)[-_.]\d{1,3}\..*")
# Spark's `part-00000-<id>.csv`, Dask's `part.0.parquet`, and the Hub's `0000.parquet`.
_PART = re.compile(r"part[-.](?:[mr]-)?\d+.*|0\d{3,4}\.parquet")
_HADOOP_PART = re.compile(r"part-(?:[mr]-)?\d{5}(\.gz|-.*)?")
_NO_DATA = re.compile(r"(state|config|dataset_infos?|dataset_dict)\.json|cache-\w+\.arrow")
_HUB_MARKS = ("README.md", ".gitattributes", ".cache")
_TRAINING = re.compile(r"(?<![a-z])train(ing)?(?![a-z])", re.IGNORECASE)
_SPLIT_NAME = re.compile(r"^(train|test|dev|valid|validation)\.", re.IGNORECASE)
_MIN_LOOSE_TEXTS = 5
_HIVE_BLANK = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Split:
    """`path` is what a user passes to read just these files. It may be only the start of their names."""

    path: Path
    files: list[Path]

    def partitions(self, file: Path) -> dict[str, str | None]:
        """The cells that Spark keeps in the names of folders, such as `label=billing`."""
        folders = file.parent.relative_to(self.path).parts if self.path in file.parents else ()
        pairs = (name.partition("=") for name in folders)
        return {unquote(key): None if value == _HIVE_BLANK else unquote(value) for key, _, value in pairs}


def find_split(source: Source) -> Split | None:
    """The only split in a folder, or else its training split. `None` for a folder of any other kind."""
    path = source.path
    if not source.is_folder:
        return _named_split(path)
    splits = _splits(path)
    if len(splits) < 2:
        return _checked(splits[0], source) if splits else None
    training = [split for split in splits if _TRAINING.search(str(split.path.relative_to(path)))]
    if len(training) != 1:
        names = listed((split.path.relative_to(path).as_posix() for split in training or splits), 10)
        raise source.error(f"it holds several tables. Add one of these to the path: {names}.")
    (chosen,) = training
    others = ", ".join(str(split.path) for split in splits if split is not chosen)
    source.notes.add(f"Read the training split only. To read another, pass its path: {others}.")
    return _checked(chosen, source)


def _named_split(path: Path) -> Split | None:
    """`data/test` stands for `data/test-00000-of-00002.parquet` and its fellows."""
    if path == STDIN or path.exists() or not path.parent.is_dir():
        return None
    files = [file for file in sorted(path.parent.iterdir()) if _shard_name(file) == path.name]
    return Split(path, files) if files else None


def _shard_name(file: Path) -> str | None:
    shard = _SHARD.fullmatch(file.name) or _NUMBERED.fullmatch(file.name)
    return shard["name"] if shard and _TABLE.fullmatch(file.name) else None


def _is_part(name: str) -> bool:
    return bool(_HADOOP_PART.fullmatch(name) or (_PART.fullmatch(name) and _TABLE.fullmatch(name)))


def _splits(folder: Path) -> list[Split]:
    in_parts: defaultdict[Path, list[Path]] = defaultdict(list)
    whole = []
    texts = []
    for file in _files_under(folder):
        if name := _shard_name(file):
            # `save_to_disk` calls every shard `data`, and names the folder after the split.
            is_saved = name == "data" and file.suffix == ".arrow"
            in_parts[file.parent if is_saved else file.with_name(name)].append(file)
        elif _is_part(file.name):
            in_parts[_above_partitions(file.parent, folder)].append(file)
        elif _TABLE.fullmatch(file.name):
            whole.append(Split(file, [file]))
        elif is_text_file(file):
            texts.append(file)
    has_hub_mark = any((folder / name).exists() for name in _HUB_MARKS)
    if in_parts:
        parts = [file for files in in_parts.values() for file in files]
        # A repository keeps its shards in folders of their own, whatever notes it has elsewhere.
        is_apart = {file.parent for file in parts}.isdisjoint([folder, *(file.parent for file in texts)])
        is_repository = has_hub_mark and is_apart and all(_SHARD.fullmatch(file.name) for file in parts)
        if not is_repository and _is_folder_of_texts(folder, texts, len(parts)):
            return []
        # Other tables beside the parts are more likely notes, or someone's results.
        named = [split for split in whole if _SPLIT_NAME.search(split.path.name)]
        return [Split(path, files) for path, files in in_parts.items()] + named
    return whole if has_hub_mark and not texts else []


def _is_folder_of_texts(folder: Path, texts: list[Path], n_parts: int) -> bool:
    """Whether the texts are the data and the parts are strays. A note or two beside a table are not."""
    classes = {file.parent for file in texts} - {folder}
    return len(classes) > 1 or len(texts) >= max(_MIN_LOOSE_TEXTS, n_parts + 1)


def _files_under(folder: Path) -> list[Path]:
    """Names that start with an underscore are Spark's marks and unfinished work."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        kept = (name for name in names if not name.startswith((".", "_")) and not _NO_DATA.fullmatch(name))
        files += [Path(parent, name) for name in kept]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def _above_partitions(folder: Path, top: Path) -> Path:
    while folder != top and "=" in folder.name:
        folder = folder.parent
    return folder


def _checked(split: Split, source: Source) -> Split:
    shard = _SHARD.fullmatch(split.files[0].name)
    if shard and int(shard["total"]) != len(split.files):
        source.notes.add(
            f"The files' names speak of {int(shard['total']):,} parts, but {len(split.files):,} are here: "
            "read those. Check that the download worked."
        )
    return split
