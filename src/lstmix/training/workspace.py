"""`MODEL.partial`: the folder in which an unfinished run keeps its lock and its checkpoint."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
from torch import Tensor

from lstmix.config.loading import flatten
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.files import explained, write_file
from lstmix.core.locks import locked_folder
from lstmix.core.messages import option
from lstmix.data import Dataset
from lstmix.model.destination import check_destination

CHECKPOINT_VERSION = 2

_LOCK = "lock"
_RUN = "run.json"
_SAVED = ("vectors.safetensors", "teachers.safetensors", "checkpoint.safetensors")
# The first release wrote its drafts as NAME.new.
_OURS = [name + suffix for name in (*_SAVED, _RUN) for suffix in ("", ".new")]


class Saved(NamedTuple):
    tensors: dict[str, Tensor]
    state: str


@dataclass
class Workspace:
    """An earlier run that `newcomer` replaces stays until the first save, so a mistake costs nothing."""

    path: Path
    newcomer: dict[str, Any] | None = None

    def clear(self) -> None:
        for name in _OURS:
            (self.path / name).unlink(missing_ok=True)

    def start(self, run: dict[str, Any]) -> None:
        self.clear()
        write_file(self.path / _RUN, json.dumps(run, indent=2).encode())
        self.newcomer = None

    def save(self, name: str, tensors: Mapping[str, Tensor], state: str = "") -> None:
        content = safetensors.torch.save(
            {key: value.cpu() for key, value in tensors.items()}, {"state": state}
        )
        if self.newcomer:
            self.start(self.newcomer)
        write_file(self.path / f"{name}.safetensors", content)

    def load(self, name: str) -> Saved | None:
        path = self.path / f"{name}.safetensors"
        if self.newcomer or not path.exists():
            return None
        try:
            with safetensors.safe_open(path, "pt") as file:
                tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
                return Saved(tensors, file.metadata()["state"])
        except (safetensors.SafetensorError, OSError) as error:
            raise LstmixError(
                f"{path} is damaged ({error}). Start again with {option('overwrite', True)}."
            ) from error

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the unfinished run, if there is one."""
        return earlier_settings(self.path / _RUN) if self.has_progress else {}

    @property
    def is_from_first_release(self) -> bool:
        """That release had no word pieces, and so no setting for them."""
        return not self.newcomer and bool(settings := self.settings) and "text.pieces" not in settings

    @property
    def has_progress(self) -> bool:
        return any((self.path / name).exists() for name in _SAVED)


def describe_run(data: Dataset, dev: Dataset | None, config: Config) -> dict[str, Any]:
    """What must not change between a run and its resumption."""

    def digest(*columns: list[Any]) -> str:
        hashed = hashlib.sha256()
        for column in columns:
            for value in column:
                hashed.update(ascii(value).encode())
        return hashed.hexdigest()

    return {
        "format_version": CHECKPOINT_VERSION,
        "data": {
            "labelled data": digest(data.texts, data.labels),
            "unlabelled text": digest(data.unlabeled),
            "dev data": dev and digest(dev.texts, dev.labels),
        },
        "settings": dict(flatten(config.to_json())),
    }


def earlier_settings(path: Path) -> dict[str, Any]:
    """Those in the description at `path`, if there is one. `changes_since` reports a damaged one."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads(path.read_bytes())["settings"])
    return {}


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
        if any(entry.name not in (*_OURS, _LOCK) for entry in path.glob("[!.]*")):
            raise LstmixError(
                f"Training needs the folder {path}, which holds other files. Choose another {option('out')}."
            )
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, path)  # An earlier sitting may have made it.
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


def _begin(workspace: Workspace, run: dict[str, Any], *, resume: bool, overwrite: bool) -> None:
    start_again = option("overwrite", True)
    if not workspace.has_progress:
        workspace.start(run)
    elif resume:
        changes = changes_since(workspace.path / _RUN, run, f"Start again with {start_again}.")
        # A new budget is named only beside other changes, as it may have caused them.
        if any(not change.startswith("training.time_budget") for change in changes):
            raise LstmixError(
                f"Cannot resume: {'; '.join(changes)}. Undo that, or start again with {start_again}."
            )
    elif overwrite:
        workspace.newcomer = run
    else:
        raise LstmixError(
            f"{workspace.path} holds an unfinished run. "
            f"Pass {option('resume', True)} to go on, or {start_again} to start again."
        )


def changes_since(path: Path, run: dict[str, Any], if_damaged: str) -> list[str]:
    """How `run` differs from the description saved at `path`. `if_damaged` is the advice for a bad file."""
    try:
        before = json.loads(path.read_bytes())
        if before["format_version"] > CHECKPOINT_VERSION:
            raise LstmixError(f"{path.parent} was written by a newer lstmix. Upgrade lstmix to resume it.")
        if before.get("command") != run.get("command"):
            return [f"it was made by `lstmix {before['command']}`"]
        data, settings = run["data"], run["settings"]
        return [f"the {name} changed" for name, old in before["data"].items() if data[name] != old] + [
            f"{key} was {old} and is now {settings[key]}"
            for key, old in before["settings"].items()
            if settings.get(key, old) != old
        ]
    except LstmixError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise LstmixError(f"{path} is damaged ({error}). {if_damaged}") from error
