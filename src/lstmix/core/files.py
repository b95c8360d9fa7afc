"""Writes that leave either the old contents or the new, whenever the process dies."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from lstmix.core.errors import LstmixError, WriteError

_DRAFT_SUFFIX = ".partial"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is whole. "
            "Check the free space and the folder's permissions."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears at `path` only once it is whole. After a failure, an earlier one is as it was."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}{_DRAFT_SUFFIX}")
    with explained(path):
        try:
            with _synced(draft) as file:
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
    for draft in folder.glob(f".*{_DRAFT_SUFFIX}"):
        draft.unlink(missing_ok=True)


def check_writable(path: Path, name: str) -> None:
    """`name` is what the caller calls the path."""
    with explained(path):
        if not path.parent.is_dir():
            raise LstmixError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
        if path.exists() and not path.is_file():
            raise LstmixError(f"Cannot write {path}: it is not a regular file. Give {name} another name.")


def write_folder(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Replaces whatever folder is at `path`."""
    path = path.resolve()
    prefix = f".{path.name}.lstmix-"
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=prefix, dir=path.parent))
        new = staging / "new"
        old = staging / "old"
        try:
            new.mkdir()
            for name, content in files:
                (new / name).parent.mkdir(exist_ok=True)
                with _synced(new / name) as file:
                    file.write(content)
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)
            shutil.rmtree(staging, ignore_errors=True)
        for abandoned in path.parent.glob(f"{glob.escape(prefix)}*"):  # By a process that was killed here.
            shutil.rmtree(abandoned, ignore_errors=True)


@contextmanager
def _synced(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
