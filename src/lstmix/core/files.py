"""Writes that leave either the old contents or the new, whenever the process dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from lstmix.core.errors import LstmixError, WriteError

_DRAFT_SUFFIX = ".partial"
_LOCK_SUFFIX = ".lstmix-lock"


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
def taking_turns(path: Path) -> Iterator[None]:
    """Waits until no other thread or process is writing `path`."""
    import filelock  # It is slow to import, and prediction seldom needs it.

    lock = beside(path, _LOCK_SUFFIX)
    with filelock.FileLock(lock):
        try:
            yield
        finally:
            with suppress(OSError):  # While it is held: whoever waits on the old file then starts again.
                lock.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears at `path` only once it is whole. After a failure, an earlier one is as it was."""
    target = path.resolve()
    draft = beside(target, _DRAFT_SUFFIX)  # One that a killed process left is simply written over.
    with explained(path), taking_turns(target):
        try:
            with synced(draft) as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def remove_drafts(folder: Path) -> None:
    """Those of processes that were killed. The caller holds the folder's lock."""
    for draft in [*folder.glob(f".*{_DRAFT_SUFFIX}"), *folder.glob(f".*{_LOCK_SUFFIX}")]:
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
