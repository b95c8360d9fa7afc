"""Plans a run, or trains a model, in memory or into a folder."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lstmix.config.request import Request
from lstmix.core.clock import Clock
from lstmix.core.progress import Monitor
from lstmix.core.results import Result
from lstmix.corpus.inputs import TrainingData
from lstmix.model.classifier import Model
from lstmix.model.folder import save_model
from lstmix.model.reading import needs_torch
from lstmix.model.speeds import Speeds, measure_speeds
from lstmix.nn.hardware import choose_device
from lstmix.planning.decision import Decision
from lstmix.planning.earlier import check_holds_earlier_rows, continued_request, with_earlier_labels
from lstmix.planning.facts import Facts
from lstmix.planning.preview import Preview, preview
from lstmix.planning.recipe import Recipe, choose_recipe
from lstmix.runtime.array_scorer import ArrayScorer
from lstmix.training import pipeline
from lstmix.training.description import describe_run
from lstmix.training.distributed import Leader, joined
from lstmix.training.rendezvous import Member
from lstmix.training.run import Run
from lstmix.training.trainer import Trainer
from lstmix.training.workspace import check_resumable, open_workspace, workspace_of


@dataclass(frozen=True)
class Training(Result):
    """`speeds` are measured only for a model with a second opinion."""

    model: Model = field(repr=False)
    speeds: Speeds | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.model.record.summary.to_dict()


@dataclass(frozen=True)
class Destination:
    """The model folder to write, and what to do if it, or an unfinished run for it, is there already."""

    out: Path
    resume: bool = False
    overwrite: bool = False

    @property
    def kept_choices(self) -> list[Decision]:
        return workspace_of(self.out).choices_as_begun() if self.resume else []

    @property
    def can_resume(self) -> bool:
        return workspace_of(self.out).has_progress


def plan(
    inputs: TrainingData, request: Request, *, device: str, destination: Destination | None = None
) -> Preview:
    """What `train`, or `train_to_folder`, would do. Nothing is downloaded, trained or written."""
    facts, recipe = _decide(inputs, request, device, destination.kept_choices if destination else ())
    if destination and destination.resume and destination.can_resume:
        check_resumable(workspace_of(destination.out), describe_run(inputs, recipe))
    return preview(facts, recipe)


def train(inputs: TrainingData, request: Request, *, device: str, monitor: Monitor) -> Training:
    facts, recipe = _decide(inputs, request, device, ())
    clock = Clock(recipe.settings.training.time_budget)
    planned = preview(facts, recipe)
    _announce(planned, monitor)
    run = Run(facts.device, monitor, clock, estimated_seconds=planned.estimated_seconds)
    return _result(pipeline.train(facts.inputs, recipe, run), device, monitor)


def train_to_folder(
    inputs: TrainingData,
    request: Request,
    destination: Destination,
    *,
    device: str,
    monitor: Monitor,
    started: float | None = None,
    leader: Member | None = None,
) -> Training:
    """Keeps checkpoints beside the folder. The time budget counts from `started`, by `time.monotonic`.

    Under `torchrun`, this process is the `leader` of the others.
    """
    facts, recipe = _decide(inputs, request, device, destination.kept_choices)
    planned = preview(facts, recipe)
    clock = Clock(recipe.settings.training.time_budget, started)
    description = describe_run(inputs, recipe)
    out = destination.out
    with open_workspace(
        out, description, resume=destination.resume, overwrite=destination.overwrite
    ) as workspace:
        _announce(planned, monitor)
        workspace.migrate(inputs.data, recipe.settings)
        trainer = Leader if leader else Trainer
        run = Run(
            facts.device, monitor, clock, workspace, trainer, estimated_seconds=planned.estimated_seconds
        )
        with joined(leader) if leader else nullcontext():
            model = pipeline.train(facts.inputs, recipe, run)
        save_model(model, out, overwrite=True)
    training = _result(model, device, monitor)
    return replace(training, speeds=measure_speeds(training.model, inputs.data.all_texts))


def _decide(
    inputs: TrainingData, request: Request, device: str, kept: Sequence[Decision]
) -> tuple[Facts, Recipe]:
    if earlier := inputs.earlier:
        inputs = with_earlier_labels(inputs, earlier)
        check_holds_earlier_rows(inputs.data, earlier)
        request, inherited = continued_request(request, earlier.record)
        kept = [*inherited, *kept]
    facts = Facts(inputs, choose_device(device))
    return facts, choose_recipe(facts, request, kept)


def _announce(planned: Preview, monitor: Monitor) -> None:
    monitor.note(str(planned))
    monitor.warn_all(planned.warnings)


def _result(model: Model, device: str, monitor: Monitor) -> Training:
    if not needs_torch(model.record, device):  # As it will be once it is saved and loaded.
        model = replace(model, network=ArrayScorer.of(model.record.settings, model.network.arrays()))
    unmeasured = model.record.summary.unmeasured
    return Training(model, warnings=monitor.warnings + ([unmeasured] if unmeasured else []))
