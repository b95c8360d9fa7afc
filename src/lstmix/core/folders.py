"""Replaces a folder so that a reader, another writer or a kill always meets a whole one."""

import ctypes
import os
import sys
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from lstmix.core.errors import LstmixError
from lstmix.core.files import LOCK_SUFFIX, beside, copy_access, explained, locked, synced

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
        with locked(beside(path, LOCK_SUFFIX)):
            _tidy(path)
            check()
            try:
                _fill(new, files, path)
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


def held(path: Path) -> Callable[[], bytes] | None:
    """A function that reads this file, even once its folder is replaced or deleted.

    `None` if there is no such file, and on Windows, where an open file would keep its folder from moving.
    """
    if sys.platform == "win32" or not path.is_file():
        return None
    descriptor = os.open(path, os.O_RDONLY)

    def read() -> bytes:
        # By offset, as threads and forked processes share the descriptor's position.
        content = b""
        while more := os.pread(descriptor, os.fstat(descriptor).st_size - len(content), len(content)):
            content += more
        return content

    weakref.finalize(read, os.close, descriptor)
    return read


def _fill(new: Path, files: Iterable[tuple[str, bytes]], old: Path) -> None:
    """What was private in `old` is private in `new` before it holds anything."""
    for name, content in files:
        for folder in reversed(Path(name).parents):
            (new / folder).mkdir(exist_ok=True)
            copy_access(old / folder, new / folder)
        with synced(new / name) as file:
            copy_access(old / name, new / name)
            file.write(content)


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
    import shutil  # Only now, as it loads three compression libraries.

    old = beside(path, _OLD)
    if old.exists() and not path.exists():
        old.rename(path)
    for leftover in (old, beside(path, _NEW)):
        shutil.rmtree(leftover, ignore_errors=True)
