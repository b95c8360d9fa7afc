"""Folders that belong to one process at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from lstmix.core.errors import LstmixError
from lstmix.core.files import explained, remove_drafts
from lstmix.core.messages import option


@contextmanager
def locked_folder(folder: Path, lock_name: str, result: Path) -> Iterator[None]:
    """Makes `folder` and holds a lock in it. `result` is what the work there is for.

    A folder that is left with only its lock loses that, and goes too if it was made here.
    """
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    lock_file = folder / lock_name
    lock = filelock.FileLock(lock_file)
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise LstmixError(
                f"Another run is writing {result}. Wait for it, or choose another {option('out')}."
            ) from None
    try:
        remove_drafts(folder)
        yield
    finally:
        lock.release()
        with suppress(OSError):
            if set(folder.iterdir()) <= {lock_file}:
                lock_file.unlink(missing_ok=True)
                for each in made:
                    each.rmdir()
