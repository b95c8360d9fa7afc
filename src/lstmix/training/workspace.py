"""`MODEL.partial`: the folder in which an unfinished run keeps its lock and its checkpoint."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import safetensors.torch
from torch import Tensor

from lstmix.config.loading import flatten
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.files import explained, write_file
from lstmix.data import Dataset
from lstmix.model.destination import check_destination

CHECKPOINT_VERSION = 1

_LOCK, _RUN = "lock", "run.json"
_SAVED = ("vectors.safetensors", "checkpoint.safetensors")
_OURS = [*(name + suffix for name in (*_SAVED, _RUN) for suffix in ("", ".new")), _LOCK]


@dataclass
class Workspace:
    """An earlier run that `newcomer` replaces stays until the first save, so a mistake costs nothing."""

    path: Path
    newcomer: dict[str, Any] | None = None

    def start(self, run: dict[str, Any]) -> None:
        _remove(self.path, _OURS[:-1])
        write_file(self.path / _RUN, json.dumps(run, indent=2).encode())
        self.newcomer = None

    def save(self, name: str, tensors: Mapping[str, Tensor], state: str = "") -> None:
        content = safetensors.torch.save(
            {key: value.cpu() for key, value in tensors.items()}, {"state": state}
        )
        if self.newcomer:
            self.start(self.newcomer)
        write_file(self.path / f"{name}.safetensors", content)

    def load(self, name: str) -> tuple[dict[str, Tensor], str] | None:
        path = self.path / f"{name}.safetensors"
        if self.newcomer or not path.exists():
            return None
        try:
            with safetensors.safe_open(path, "pt") as file:
                return {key: file.get_tensor(key).clone() for key in file.keys()}, file.metadata()["state"]  # noqa: SIM118
        except (safetensors.SafetensorError, OSError) as error:
            raise LstmixError(f"{path} is damaged ({error}). Start again with --overwrite.") from error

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
        "settings": dict(flatten(config.model_dump(mode="json"))),
    }


@contextmanager
def open_workspace(out: Path, run: dict[str, Any], *, resume: bool, overwrite: bool) -> Iterator[Workspace]:
    """Holds the lock on `out`. The folder goes when the run ends, unless it failed with work to resume."""
    workspace = Workspace(out.resolve().with_name(f"{out.resolve().name}.partial"))
    path = workspace.path
    check_destination(out, overwrite=overwrite or (resume and (path / _RUN).exists()))
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    with explained(path):
        path.mkdir(parents=True, exist_ok=True)
        if any(entry.name not in _OURS for entry in path.iterdir() if not entry.name.startswith(".")):
            raise LstmixError(
                f"Training needs the folder {path}, which holds other files. Choose another --out."
            )
        lock = locked(path / _LOCK, out)
    finished = False
    try:
        if workspace.has_progress and resume:
            _check_same(path / _RUN, run)
        elif workspace.has_progress and not overwrite:
            raise LstmixError(
                f"{path} holds an unfinished run. Pass --resume to go on, or --overwrite to start again."
            )
        elif workspace.has_progress:
            workspace.newcomer = run
        else:
            workspace.start(run)
        yield workspace
        finished = True
    finally:
        is_spent = finished or not workspace.has_progress
        if is_spent:
            _remove(path, _OURS[:-1])
        lock.release()
        if is_spent:
            with suppress(OSError):
                _remove(path, [_LOCK])
                for folder in made or [path]:
                    folder.rmdir()


def locked(path: Path, out: Path) -> filelock.BaseFileLock:
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise LstmixError(f"Another run is writing {out}. Wait for it, or choose another --out.") from None
    return lock


def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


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


def _check_same(path: Path, run: dict[str, Any]) -> None:
    if changes := changes_since(path, run, "Start again with --overwrite."):
        raise LstmixError(f"Cannot resume: {'; '.join(changes)}. Undo that, or start again with --overwrite.")
