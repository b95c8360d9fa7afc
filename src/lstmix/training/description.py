"""What must not change between a run and its resumption, and the choices that it keeps."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from lstmix.config.request import CHOICES
from lstmix.core.errors import LstmixError
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset
from lstmix.model.folder import model_version
from lstmix.planning.decision import Decision
from lstmix.planning.recipe import Recipe
from lstmix.training.migration import CHECKPOINT_VERSION, upgraded_description

_DAMAGE = (OSError, ValueError, KeyError, TypeError, AttributeError)


def describe_run(inputs: TrainingData, recipe: Recipe) -> dict[str, Any]:
    """In JSON's types. `given` names the recipe's choices that the user made."""
    data = inputs.data
    guessed: list[list[Any]] = [column for each in inputs.guessed for column in (each.texts, each.labels)]
    description = {
        "format_version": CHECKPOINT_VERSION,
        "data": {
            "labelled data": digest(data.texts, data.labels, _weights(data), *guessed),
            "unlabelled text": digest(data.unlabeled),
            "dev data": inputs.dev and digest(inputs.dev.texts, inputs.dev.labels, _weights(inputs.dev)),
            "label names": inputs.names and list(inputs.names.items()),
            "earlier model": inputs.earlier and model_version(inputs.earlier),
        },
        "settings": recipe.request.spelled_out | recipe.choices,
        "given": [key for key in CHOICES if key in recipe.request.overrides],
    }
    return dict(json.loads(json.dumps(description)))


def _weights(data: Dataset) -> list[float]:
    """Weights that are all 1 make the same run as none."""
    weights = data.weights or []
    return weights if set(weights) != {1} else []


def digest(*columns: list[Any]) -> str:
    hashed = hashlib.sha256()
    for column in columns:
        for value in column:
            hashed.update(ascii(value).encode())
    return hashed.hexdigest()


def read_description(path: Path) -> dict[str, Any]:
    return upgraded_description(json.loads(path.read_bytes()))


def choices_as_begun(path: Path) -> list[Decision]:
    """Those that the run at `path` made for itself. A new time budget or release might make others."""
    with suppress(*_DAMAGE):  # `changes_since` reports it.
        run = read_description(path)
        kept = {
            key: value for key, value in run["settings"].items() if key in CHOICES and key not in run["given"]
        }
        return [Decision("The run keeps the choices that it began with.", kept | run.get("kept", {}))]
    return []


def changes_since(path: Path, run: dict[str, Any], if_damaged: str) -> list[str]:
    """How `run` differs from the description saved at `path`. `if_damaged` is the advice for a bad file."""
    try:
        before = read_description(path)
        if before["format_version"] > CHECKPOINT_VERSION:
            raise LstmixError(f"{path.parent} was written by a newer lstmix. Upgrade lstmix to resume it.")
        if before.get("command") != run.get("command"):
            return [f"it was made by `lstmix {before['command']}`"]
        data = run["data"]
        settings = run["settings"]
        return [f"the {name} changed" for name, old in before["data"].items() if data[name] != old] + [
            f"{key} was {old} and is now {settings[key]}"
            for key, old in before["settings"].items()
            if settings.get(key, old) != old
        ]
    except LstmixError:
        raise
    except _DAMAGE as error:
        raise LstmixError(f"{path} is damaged ({error}). {if_damaged}") from error
