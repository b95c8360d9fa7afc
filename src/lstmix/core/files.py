"""Writes that leave either the old contents or the new, whenever the process dies."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from lstmix.core.errors import LstmixError, WriteError

_DRAFT_SUFFIX = ".partial"
LOCK_SUFFIX = ".lstmix-lock"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is whole. "
            "Check the free space and the folder's permissions."
        ) from error


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}{suffix}")


@contextmanager
def locked(lock_file: Path, *, busy: str | None = None) -> Iterator[None]:
    """Waits for any thread or process that holds `lock_file`, unless there is a `busy` message to raise."""
    import filelock  # It is slow to import, and prediction seldom needs it.

    try:
        held = filelock.FileLock(lock_file).acquire(blocking=not busy)
    except filelock.Timeout:
        raise LstmixError(busy) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # While it is held: whoever waits on the old file then starts again.
                lock_file.unlink()


def copy_access(old: Path, new: Path) -> None:
    """Lets those read `new` who may read `old`, if there is one."""
    if not old.exists():
        return
    status = old.stat()
    if status.st_gid != new.stat().st_gid:
        import shutil

        with suppress(OSError):  # Only a member may give a file to a group.
            shutil.chown(new, group=status.st_gid)
    # The next save has to empty a folder, so its owner keeps every right.
    new.chmod(status.st_mode | (stat.S_IRWXU if new.is_dir() else 0))


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears at `path` only once it is whole. After a failure, an earlier one is as it was."""
    target = path.resolve()
    draft = beside(target, _DRAFT_SUFFIX)  # One that a killed process left is simply written over.
    with explained(path), locked(beside(target, LOCK_SUFFIX)):
        try:
            with synced(draft) as file:
                copy_access(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def remove_drafts(folder: Path) -> None:
    """Those of processes that were killed. The caller holds the folder's lock."""
    for draft in [*folder.glob(f".*{_DRAFT_SUFFIX}"), *folder.glob(f".*{LOCK_SUFFIX}")]:
        draft.unlink(missing_ok=True)


def check_writable(path: Path, name: str) -> None:
    """`name` is what the caller calls the path."""
    with explained(path):
        if not path.parent.is_dir():
            raise LstmixError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
        if path.exists() and not path.is_file():
            raise LstmixError(f"Cannot write {path}: it is not a regular file. Give {name} another name.")


@contextmanager
def synced(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
