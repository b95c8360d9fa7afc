"""Replaces a folder so that a reader, another writer or a kill always meets a whole one."""

import ctypes
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from lstmix.core.errors import LstmixError
from lstmix.core.files import beside, explained, synced, taking_turns

_T = TypeVar("_T")

_NEW = ".lstmix-new"
_OLD = ".lstmix-old"
_N_READINGS = 100
# Linux's AT_FDCWD and RENAME_EXCHANGE.
_WORKING_FOLDER = -100
_EXCHANGE = 2


def write_folder(path: Path, files: Iterable[tuple[str, bytes]], check: Callable[[], None]) -> None:
    """Replaces whatever folder is at `path`. `check` may object, at a time when no other writer can come."""
    path = path.resolve()
    new = beside(path, _NEW)
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with taking_turns(path):
            _tidy(path)
            check()
            try:
                for name, content in files:
                    (new / name).parent.mkdir(parents=True, exist_ok=True)
                    with synced(new / name) as file:
                        file.write(content)
                if not _exchanged(new, path):
                    if path.exists():
                        path.rename(beside(path, _OLD))
                    new.rename(path)
            finally:
                _tidy(path)


def read_folder(path: Path, read: Callable[[Path], _T]) -> _T:
    """What `read` makes of the folder. If that is replaced meanwhile, it is read again."""
    for _ in range(_N_READINGS):
        before = _whereabouts(path)
        try:
            result = read(before[0])
        except LstmixError:
            if _whereabouts(path) == before:
                raise
        else:
            if _whereabouts(path) == before:
                return result
    raise LstmixError(f"{path} is replaced faster than it can be read. Wait for the writer to finish.")


def _whereabouts(path: Path) -> tuple[Path, tuple[int, int] | None]:
    """Where the folder is, and what tells it from its successor. Between two renames, it is set aside."""
    target = Path(os.path.realpath(path))
    for place in (path, beside(target, _OLD), path) if target.name else (path,):
        try:
            status = place.stat()
        except OSError:
            continue
        return place, (status.st_ino, status.st_ctime_ns)
    return path, None


def _exchanged(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, if both exist and the system can."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(swap and swap(_WORKING_FOLDER, bytes(first), _WORKING_FOLDER, bytes(second), _EXCHANGE) == 0)


def _tidy(path: Path) -> None:
    """After this writer, or one that was killed."""
    old = beside(path, _OLD)
    if old.exists() and not path.exists():
        old.rename(path)
    for leftover in (old, beside(path, _NEW)):
        shutil.rmtree(leftover, ignore_errors=True)
