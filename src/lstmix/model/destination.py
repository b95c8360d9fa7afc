"""Where a model may be written. Nothing that lstmix did not write is ever replaced."""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lstmix.core.errors import LstmixError
from lstmix.core.messages import option

RECORD = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
HISTORY = "history.jsonl"
CARD = "README.md"
INITIAL_VECTORS = "initial_vectors.safetensors"

GRAPH = "model.onnx"
ENCODER = "encoder.onnx"
ENCODER_TOKENIZER = "encoder_tokenizer.json"
HEAD_GRAPH = "head.onnx"
MEMBER = "member-{}"
# The key in `RECORD` under which files have their `checksum`.
CHECKSUMS = "checksums"

_OURS = {
    *(RECORD, WEIGHTS, TOKENIZER, HISTORY, CARD, INITIAL_VECTORS),
    *(GRAPH, ENCODER, ENCODER_TOKENIZER, HEAD_GRAPH),
}
_FILE_BROWSERS_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def checksum(content: bytes) -> str:
    return f"crc32:{zlib.crc32(content):08x}"


def record_checksum(fields: dict[str, Any]) -> str:
    """`fields` are all of the record's but `CHECKSUMS`."""
    return checksum(json.dumps(fields).encode())


def check_destination(path: Path, *, overwrite: bool) -> None:
    """Passes a new or empty folder, or with `overwrite` one that holds a model and nothing else."""
    try:
        if Path.cwd().is_relative_to(path.resolve()):
            raise LstmixError(f"{path} is, or holds, the working folder. Name a new folder for the model.")
        names = {entry.name for entry in path.iterdir()} - _FILE_BROWSERS_LITTER
    except FileNotFoundError:
        return
    except OSError as error:
        raise LstmixError(f"Cannot put a model at {path}: {error.strerror}. Name a new folder.") from error
    if not names:
        return
    if not _holds_model(path):
        raise LstmixError(
            f"{path} exists and is not an lstmix model, so it is left alone. Name a new folder."
        )
    if foreign := sorted(_foreign(path)):
        raise LstmixError(
            f"{path} also holds files that lstmix did not write, such as {foreign[0]!r}. "
            "Move them, or name a new folder."
        )
    if not overwrite:
        raise LstmixError(
            f"{path} already holds a model. "
            f"Pass {option('overwrite', True)} to replace it, or name a new folder."
        )


def _foreign(folder: Path) -> Iterator[str]:
    for entry in folder.iterdir():
        if entry.is_dir() and re.fullmatch(MEMBER.format(r"\d+"), entry.name):
            yield from (f"{entry.name}/{name}" for name in _foreign(entry))
        elif entry.name not in _OURS | _FILE_BROWSERS_LITTER:
            yield entry.name


def _holds_model(path: Path) -> bool:
    try:
        return "lstmix_version" in json.loads((path / RECORD).read_bytes())
    except (OSError, ValueError, TypeError):
        return False
