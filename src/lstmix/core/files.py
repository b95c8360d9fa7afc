"""Writes that leave either the old contents or the new, whenever the process dies."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lstmix.core.errors import WriteError


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is whole. "
            "Check the free space and the folder's permissions."
        ) from error


def write_file(path: Path, content: bytes) -> None:
    """For a file with one writer."""
    draft = path.with_name(f"{path.name}.new")
    with explained(path):
        try:
            _write(draft, content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_folder(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Replaces whatever folder is at `path`."""
    path = path.resolve()
    prefix = f".{path.name}.lstmix-"
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=prefix, dir=path.parent))
        new, old = staging / "new", staging / "old"
        try:
            new.mkdir()
            for name, content in files:
                (new / name).parent.mkdir(exist_ok=True)
                _write(new / name, content)
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)
            shutil.rmtree(staging, ignore_errors=True)
        for abandoned in path.parent.glob(f"{glob.escape(prefix)}*"):  # By a process that was killed here.
            shutil.rmtree(abandoned, ignore_errors=True)


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
