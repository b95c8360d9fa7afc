"""The folder of a study or a search: it belongs to one experiment, and to one process at a time."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.files import explained, write_file
from lstmix.core.locks import locked_folder
from lstmix.core.outputs import copy_if_edited
from lstmix.core.progress import Monitor
from lstmix.planning.decision import Decision
from lstmix.training.description import changes_since, choices_as_begun
from lstmix.training.workspace import Workspace

JOURNAL = "journal.jsonl"
RUNS = "runs"
_MANIFEST = "experiment.json"
_LOCK = ".lock"
_VECTORS = "vectors"
# The results that a person may write in between two runs.
_EDITABLE = ("results.md", "results.csv", "runs.csv", "disagreements.csv", "trials.csv", "best.toml")


@contextmanager
def open_folder(
    out: Path, command: str, run: dict[str, Any], result: str, monitor: Monitor
) -> Iterator[Workspace]:
    """Yields the place for shared word vectors. `run` is what `describe_run` gives.

    If a mistake comes to light before any file matches the pattern `result`, a new folder is taken back.
    """
    manifest = out / _MANIFEST
    vectors = out / _VECTORS
    run = {"command": command, **run}
    with explained(out):
        if out.is_file() or (out.exists() and not manifest.exists() and set(out.iterdir()) - {out / _LOCK}):
            raise LstmixError(f"{out} exists and holds other things, so it is left alone. Name a new folder.")
    with locked_folder(out, _LOCK, out):
        is_new = not manifest.exists()
        if is_new:
            write_file(manifest, json.dumps(run, indent=2).encode())
        elif differences := changes_since(manifest, run, "Name a new folder."):
            raise LstmixError(
                f"{out} holds another experiment: {'; '.join(differences)}. Undo that, or name a new folder."
            )
        for name in _EDITABLE:
            if copy := copy_if_edited(out / name):
                monitor.warn(f"{out / name} may have been edited. Kept a copy as {copy}.")
        with explained(vectors):
            vectors.mkdir(exist_ok=True)
        try:
            yield Workspace(vectors)
        except LstmixError as error:
            if is_new and not any(out.glob(result)) and not isinstance(error, WriteError):
                _take_back(out)
            raise


def choices_in(out: Path) -> list[Decision]:
    """Those with which the experiment in `out` began, if there is one."""
    return choices_as_begun(out / _MANIFEST)


def _take_back(out: Path) -> None:
    for name in (_VECTORS, RUNS):
        shutil.rmtree(out / name, ignore_errors=True)
    with suppress(OSError):
        for name in (_MANIFEST, JOURNAL):
            (out / name).unlink(missing_ok=True)
