"""Folders that belong to one process at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lstmix.core.files import explained, locked, remove_drafts
from lstmix.core.messages import option


@contextmanager
def locked_folder(folder: Path, lock_name: str, result: Path) -> Iterator[None]:
    """Makes `folder` and holds a lock in it. `result` is what the work there is for.

    A folder that was made here goes again if it is left empty.
    """
    busy = f"Another run is writing {result}. Wait for it, or choose another {option('out')}."
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, made)
        with explained(folder):
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder / lock_name, busy=busy))
            remove_drafts(folder)
        yield


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
