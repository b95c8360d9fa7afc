"""The settings that a run works out before it sizes itself, and the record of which those were."""

from pathlib import Path
from typing import Any

import torch

from lstmix.config.loading import flatten, updated
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.messages import setting
from lstmix.data import Dataset
from lstmix.nn.hardware import choose_precision
from lstmix.objective.mixed import terms_of
from lstmix.tasks import TASKS


def resolve_settings(config: Config, data: Dataset, device: torch.device) -> Config:
    """Refuses what cannot train, and fills in what follows from the machine, the files and the labels."""
    if not terms_of(config.objective):
        raise LstmixError("Every loss has a weight of 0. Give objective.ml.weight a value above 0.")
    if config.network.pooling == "attention" and not TASKS[data.task].has_entities:
        raise LstmixError(
            "Position-aware attention needs texts that mark two entities with <e1> and <e2>. "
            f"Choose another preset, or pass {setting('network.pooling', 'max')}."
        )
    settings: dict[str, object] = {"training.precision": choose_precision(config.training.precision, device)}
    if config.labels.at_least_one is None:
        settings["labels.at_least_one"] = () not in data.labels
    # Models get shared, so a path is kept only if prediction needs it.
    if (name := config.teacher.encoder) and (folder := Path(name).expanduser()).is_dir():
        settings["teacher.encoder"] = folder.resolve().name
    if (name := config.vectors.contextual) and (folder := Path(name).expanduser()).is_dir():
        settings["vectors.contextual"] = str(folder.resolve())
    if config.vectors.contextual:  # Markers are how an encoder sees the entities.
        settings["text.entity_markers"] = True
    return updated(config, settings)


def left_open(asked: Config, resolved: Config) -> dict[str, Any]:
    """What another run with these settings should decide anew, from its own data and machine."""
    before, after = (dict(flatten(config.to_dict())) for config in (asked, resolved))
    return {
        key: value
        for key, value in before.items()
        if value != after[key] and (value in (None, "auto") or key.endswith(".on"))
    }
