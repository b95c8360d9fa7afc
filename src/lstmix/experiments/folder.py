"""The folder of a study or a search: it belongs to one experiment, and to one process at a time."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.files import explained, write_file
from lstmix.training.workspace import Workspace, changes_since, locked

JOURNAL, RUNS = "journal.jsonl", "runs"
_MANIFEST, _LOCK, _VECTORS = "experiment.json", ".lock", "vectors"


@contextmanager
def open_folder(out: Path, command: str, run: dict[str, Any], result: str) -> Iterator[Workspace]:
    """Yields the place for shared word vectors. `run` is what `describe_run` gives.

    If a mistake comes to light before any file matches the pattern `result`, a new folder is taken back.
    """
    manifest, vectors = out / _MANIFEST, out / _VECTORS
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    with explained(out):
        if out.is_file() or (out.exists() and not manifest.exists() and set(out.iterdir()) - {out / _LOCK}):
            raise LstmixError(f"{out} exists and holds other things, so it is left alone. Name a new folder.")
        out.mkdir(parents=True, exist_ok=True)
        lock = locked(out / _LOCK, out)
    is_new, run = not manifest.exists(), {"command": command, **run}
    try:
        if is_new:
            write_file(manifest, json.dumps(run, indent=2).encode())
        elif differences := changes_since(manifest, run, "Name a new folder."):
            raise LstmixError(
                f"{out} holds another experiment: {'; '.join(differences)}. Undo that, or name a new folder."
            )
        with explained(vectors):
            vectors.mkdir(exist_ok=True)
        yield Workspace(vectors)
    except LstmixError as error:
        if is_new and not any(out.glob(result)) and not isinstance(error, WriteError):
            lock.release()
            _take_back(out, made)
        raise
    finally:
        lock.release()


def _take_back(out: Path, made: list[Path]) -> None:
    with suppress(OSError):
        for name in (_VECTORS, RUNS):
            shutil.rmtree(out / name, ignore_errors=True)
        for name in (_MANIFEST, _LOCK, JOURNAL):
            (out / name).unlink(missing_ok=True)
        for folder in made:
            folder.rmdir()
