"""Trains a model, in memory or into a folder."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lstmix.api.inputs import TrainingData
from lstmix.api.torchrun import is_one_of_several
from lstmix.config.schema import Config
from lstmix.core.progress import Monitor
from lstmix.core.results import Result
from lstmix.model.classifier import Model
from lstmix.model.destination import check_destination
from lstmix.model.folder import save_model
from lstmix.training import pipeline
from lstmix.training.choices import as_begun, settled
from lstmix.training.distributed import leading
from lstmix.training.selection import is_bad_news
from lstmix.training.trainer import Trainer
from lstmix.training.workspace import describe_run, open_workspace, workspace_of


@dataclass(frozen=True)
class Training(Result):
    model: Model = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return self.model.record.summary.model_dump()


def train(inputs: TrainingData, config: Config, *, device: str, monitor: Monitor) -> Training:
    return _result(pipeline.train(*inputs, config, device=device, monitor=monitor), monitor)


def train_to_folder(
    inputs: TrainingData,
    config: Config,
    out: Path,
    *,
    resume: bool,
    overwrite: bool,
    device: str,
    monitor: Monitor,
    started: float | None = None,
) -> Training:
    """Keeps checkpoints beside `out`, and under `torchrun` leads the other processes."""
    asked = config
    if resume:
        config = as_begun(config, workspace_of(out).settings)
    else:  # Before anything is downloaded.
        check_destination(out, overwrite=overwrite)
    before_download = time.monotonic()
    config = settled(config, *inputs, monitor)
    started = started and started + time.monotonic() - before_download
    with open_workspace(out, describe_run(*inputs, config), resume=resume, overwrite=overwrite) as workspace:
        with leading(device) if is_one_of_several() else nullcontext(Trainer) as trainer:
            model = pipeline.train(
                *inputs,
                config,
                device=device,
                monitor=monitor,
                workspace=workspace,
                started=started,
                trainer=trainer,
                asked=asked,
            )
        save_model(model, out, overwrite=True)
    return _result(model, monitor)


def can_resume(out: Path) -> bool:
    return workspace_of(out).has_progress


def _result(model: Model, monitor: Monitor) -> Training:
    comparison = model.record.summary.comparison
    verdicts = [comparison.verdict] if comparison and is_bad_news(comparison) else []
    return Training(model, warnings=monitor.warnings + verdicts)
