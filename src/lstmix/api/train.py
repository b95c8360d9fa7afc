"""Trains a model, in memory or into a folder."""

import time
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lstmix.api.inputs import TrainingData
from lstmix.api.torchrun import is_one_of_several
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor
from lstmix.core.results import Result
from lstmix.data.label_names import LabelNames
from lstmix.model.classifier import Classifier, Model
from lstmix.model.destination import check_destination
from lstmix.model.folder import model_version, save_model
from lstmix.model.overlap import merged
from lstmix.model.reading import needs_torch
from lstmix.runtime.array_scorer import ArrayScorer
from lstmix.training import pipeline
from lstmix.training.choices import as_begun, settled
from lstmix.training.distributed import leading
from lstmix.training.selection import is_bad_news
from lstmix.training.starts.base import Start
from lstmix.training.starts.earlier import continuable, continued_settings, from_earlier
from lstmix.training.starts.names import from_names, settled_for_names
from lstmix.training.trainer import Trainer
from lstmix.training.workspace import describe_run, open_workspace, workspace_of


@dataclass(frozen=True)
class Training(Result):
    model: Model = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return self.model.record.summary.to_dict()


@dataclass(frozen=True)
class Origin:
    """What a run has besides its data: the labels' `names`, or an `earlier` model to go on from.

    `given` are the keys that the user set, which override the earlier model's even with a default value.
    """

    names: LabelNames | None = None
    earlier: Classifier | None = None
    given: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.names and self.earlier:
            raise LstmixError(
                "Label names are for a first model, and cannot go with an earlier one. "
                "Label a few rows for each new label, or train a new model."
            )


_DATA_ALONE = Origin()


def train(
    inputs: TrainingData, config: Config, *, device: str, monitor: Monitor, origin: Origin = _DATA_ALONE
) -> Training:
    chosen = _settled(inputs, config, origin, monitor)
    started = time.monotonic()
    start = _start(inputs, chosen, origin, device, monitor)
    return _result(_run(start, config, origin, device=device, monitor=monitor, started=started), monitor)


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
    origin: Origin = _DATA_ALONE,
) -> Training:
    """Keeps checkpoints beside `out`, and under `torchrun` leads the other processes."""
    asked = config
    if resume:
        config = as_begun(config, workspace_of(out).settings)
    else:  # Before anything is downloaded.
        check_destination(out, overwrite=overwrite)
    before_download = time.monotonic()
    config = _settled(inputs, config, origin, monitor)
    started = started and started + time.monotonic() - before_download
    run = describe_run(*inputs, config)
    run["data"]["label names"] = origin.names and list(map(list, origin.names.items()))
    run["data"]["earlier model"] = origin.earlier and model_version(origin.earlier)
    with open_workspace(out, run, resume=resume, overwrite=overwrite) as workspace:
        start = _start(inputs, config, origin, device, monitor)
        with leading(device) if is_one_of_several() else nullcontext(Trainer) as trainer:
            model = _run(
                start,
                asked,
                origin,
                device=device,
                monitor=monitor,
                workspace=workspace,
                started=started,
                trainer=trainer,
            )
        save_model(model, out, overwrite=True)
    return _result(model, monitor)


def _settled(inputs: TrainingData, config: Config, origin: Origin, monitor: Monitor) -> Config:
    data, dev = inputs
    if origin.earlier:
        return continued_settings(config, origin.given, continuable(origin.earlier, data), data, monitor)
    if origin.names:
        return settled_for_names(config, data, dev, origin.names, monitor)
    return settled(config, data, dev, monitor)


def _start(inputs: TrainingData, config: Config, origin: Origin, device: str, monitor: Monitor) -> Start:
    data, dev = inputs
    if origin.earlier:
        return from_earlier(data, dev, config, continuable(origin.earlier, data), monitor)
    if origin.names:
        return from_names(data, dev, config, origin.names, device, monitor)
    return Start(data, dev, config)


def _run(start: Start, asked: Config, origin: Origin, **options: Any) -> Model:
    model = pipeline.train(start.data, start.dev, start.config, ready=start.ready, asked=asked, **options)
    if not needs_torch(model.record, options["device"]):  # As it will be once it is saved and loaded.
        model = replace(model, network=ArrayScorer.of(model.record.settings, model.network.arrays()))
    model = replace(model, record=start.finish(model))
    return _remembering(model, origin.earlier) if origin.earlier else model


def _remembering(model: Model, earlier: Classifier) -> Model:
    """With the texts that `earlier` saw, and with its columns where no others were named."""
    named = {name: value for name, value in model.record.columns.to_dict().items() if value}
    record = replace(model.record, columns=replace(earlier.record.columns, **named))
    return replace(model, record=record, seen=merged(each.seen for each in (model, *earlier.models)))


def can_resume(out: Path) -> bool:
    return workspace_of(out).has_progress


def _result(model: Model, monitor: Monitor) -> Training:
    summary = model.record.summary
    comparison = summary.comparison
    verdicts = [comparison.verdict] if comparison and is_bad_news(comparison) else []
    return Training(model, warnings=monitor.warnings + verdicts + list(filter(None, [summary.unmeasured])))
