"""`MODEL.partial`: the folder in which an unfinished run keeps its lock and its checkpoint."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays
from lstmix.core.errors import LstmixError
from lstmix.core.files import explained, write_file
from lstmix.core.locks import locked_folder
from lstmix.core.messages import option
from lstmix.data import Dataset
from lstmix.model.destination import check_destination
from lstmix.planning.decision import Decision
from lstmix.training.description import changes_since, choices_as_begun, read_description
from lstmix.training.migration import CHECKPOINT_VERSION, LEFTOVERS, earlier_splitting, renumbered

_LOCK = "lock"
_RUN = "run.json"
_SAVED = ("vectors.safetensors", "linear.safetensors", "teacher-*.safetensors", "checkpoint.safetensors")
_TOKENIZER = "tokenizer"
_OURS = (*_SAVED, f"{_TOKENIZER}.safetensors", _RUN, *LEFTOVERS)
# A resumed run may change these, as it may be on another machine. A checkpoint's weights are always fp32.
_MAY_CHANGE = ("training.time_budget", "training.precision")


class Saved(NamedTuple):
    arrays: Arrays
    state: str


@dataclass
class Workspace:
    """An earlier run that `newcomer` replaces stays until the first save, so a mistake costs nothing."""

    path: Path
    newcomer: dict[str, Any] | None = None
    _unsaved_tokenizer: str | None = None

    def files(self, patterns: tuple[str, ...]) -> list[Path]:
        return [file for pattern in patterns for file in self.path.glob(pattern)]

    @property
    def has_progress(self) -> bool:
        return bool(self.files(_SAVED))

    @property
    def format_version(self) -> int:
        """That of the release that began the run."""
        return int((self.newcomer or read_description(self.path / _RUN))["format_version"])

    def choices_as_begun(self) -> list[Decision]:
        return choices_as_begun(self.path / _RUN) if self.has_progress else []

    def clear(self) -> None:
        for file in self.files(_OURS):
            file.unlink(missing_ok=True)

    def start(self, run: dict[str, Any]) -> None:
        self.clear()
        write_file(self.path / _RUN, json.dumps(run, indent=2).encode())
        self.newcomer = None

    def save(self, name: str, arrays: Arrays, state: str = "") -> None:
        # safetensors writes an array's memory as it lies.
        in_order = {key: np.asarray(array, order="C") for key, array in arrays.items()}
        content = safetensors.numpy.save(in_order, {"state": state})
        if self.newcomer:
            self.start(self.newcomer)
        if tokenizer := self._unsaved_tokenizer:
            self._unsaved_tokenizer = None
            self.save(_TOKENIZER, {}, tokenizer)
        write_file(self.path / f"{name}.safetensors", content)

    def load(self, name: str) -> Saved | None:
        path = self.path / f"{name}.safetensors"
        if self.newcomer or not path.exists():
            return None
        try:
            with safetensors.safe_open(path, "numpy") as file:
                arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
                return Saved(arrays, file.metadata()["state"])
        except (safetensors.SafetensorError, OSError) as error:
            raise LstmixError(
                f"{path} is damaged ({error}). Start again with {option('overwrite', True)}."
            ) from error

    def cached(self, name: str, stage: Callable[[], Arrays]) -> Arrays:
        """What `stage` gives, or gave before the run was stopped."""
        if saved := self.load(name):
            return saved.arrays
        if arrays := stage():
            self.save(name, arrays)
        return arrays

    def tokenizer_as_begun(self, otherwise: str) -> str:
        """The text of a `tokenizer.json`. A new one is kept along with the first work that depends on it."""
        if saved := self.load(_TOKENIZER):
            return saved.state
        self._unsaved_tokenizer = otherwise
        return otherwise

    def earlier_splitting(self, config: Config) -> str | None:
        return earlier_splitting(config) if self.format_version < CHECKPOINT_VERSION else None

    def migrate(self, data: Dataset, config: Config) -> None:
        """Brings the files of a run that is being resumed up to date."""
        if self.format_version > 1:
            return
        for name in ("vectors", "checkpoint"):
            if saved := self.load(name):
                self.save(name, renumbered(saved.arrays, data, config), saved.state)


def workspace_of(out: Path) -> Workspace:
    out = out.resolve()
    return Workspace(out.with_name(f"{out.name}.partial"))


@contextmanager
def open_workspace(out: Path, run: dict[str, Any], *, resume: bool, overwrite: bool) -> Iterator[Workspace]:
    """Holds the lock on `out`. The folder goes when the run ends, unless it failed with work to resume."""
    workspace = workspace_of(out)
    path = workspace.path
    check_destination(out, overwrite=overwrite or (resume and (path / _RUN).exists()))
    with explained(path):
        if set(path.glob("[!.]*")) - set(workspace.files((*_OURS, _LOCK))):
            raise LstmixError(
                f"Training needs the folder {path}, which holds other files. Choose another {option('out')}."
            )
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, path)  # The run that is being resumed may have made it.
        stack.enter_context(locked_folder(path, _LOCK, out))
        try:
            _begin(workspace, run, resume=resume, overwrite=overwrite)
            yield workspace
            workspace.clear()
        finally:
            if not workspace.has_progress:
                workspace.clear()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _can_go_on(workspace: Workspace, run: dict[str, Any]) -> bool:
    """Whether the workspace holds this very run, undamaged."""
    try:
        for file in workspace.files(("*.safetensors",)):
            workspace.load(file.stem)
        return not changes_since(workspace.path / _RUN, run, "")
    except LstmixError:
        return False


def check_resumable(workspace: Workspace, run: dict[str, Any]) -> None:
    """Refuses a `run` that is not the one whose progress the workspace has."""
    start_again = option("overwrite", True)
    changes = changes_since(workspace.path / _RUN, run, f"Start again with {start_again}.")
    # These are named only beside other changes, as they may have caused them.
    if any(not change.startswith(_MAY_CHANGE) for change in changes):
        raise LstmixError(
            f"Cannot resume: {'; '.join(changes)}. Undo that, or start again with {start_again}."
        )


def _begin(workspace: Workspace, run: dict[str, Any], *, resume: bool, overwrite: bool) -> None:
    if not workspace.has_progress:
        workspace.start(run)
    elif resume:
        check_resumable(workspace, run)
    elif overwrite:
        # A command that was killed is often just run again, and would only repeat the work that is here.
        if not _can_go_on(workspace, run):
            workspace.newcomer = run
    else:
        raise LstmixError(
            f"{workspace.path} holds an unfinished run. "
            f"Pass {option('resume', True)} to go on with it, or delete that folder to start again."
        )
