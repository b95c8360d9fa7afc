"""Trains and scores one row of a study under one seed."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lstmix.analysis.metrics import Outcome
from lstmix.config.request import Request
from lstmix.core.clock import Clock
from lstmix.core.progress import Monitor, Stage
from lstmix.corpus.held_out import split_dev
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Answer, Dataset, match_labels
from lstmix.experiments.grid import Variant
from lstmix.experiments.results import RunResult
from lstmix.experiments.samples import sampled
from lstmix.model.classifier import Model
from lstmix.nn.hardware import choose_device
from lstmix.planning.facts import Facts
from lstmix.planning.preview import preview
from lstmix.planning.recipe import choose_recipe
from lstmix.training.description import describe_run
from lstmix.training.pipeline import train
from lstmix.training.run import Run
from lstmix.training.workspace import Workspace, open_workspace, workspace_of


@dataclass(frozen=True)
class Runs:
    """All that a study's runs have in common. `folder` has a file for each that is done."""

    folder: Path
    vectors: Workspace
    request: Request
    inputs: TrainingData
    test: Dataset
    device: str

    def path(self, row: Variant, seed: int) -> Path:
        """Rows that come to the same settings and data share a run."""
        identity = json.dumps([row.differences(self.request), row.n_labeled, row.n_unlabeled])
        return self.folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:12]}-seed-{seed}.json"

    def run(self, row: Variant, seed: int, monitor: Monitor, *, keep_predictions: bool) -> RunResult:
        path = self.path(row, seed)
        data = sampled(self.inputs.data, row.n_labeled, row.n_unlabeled, seed)
        facts = Facts(replace(self.inputs, data=data), choose_device(self.device))
        request = self.request.with_settings({**row.settings, "training.seed": seed})
        recipe = choose_recipe(facts, request, workspace_of(path.with_suffix("")).choices_as_begun())
        planned = preview(facts, recipe)
        monitor.note(str(planned))
        monitor.warn_all(planned.warnings)
        description = describe_run(facts.inputs, recipe)
        with open_workspace(path.with_suffix(""), description, resume=True, overwrite=False) as workspace:
            workspace.migrate(data, recipe.settings)
            clock = Clock(recipe.settings.training.time_budget)
            run = Run(facts.device, monitor, clock, workspace, shared_vectors=self.vectors)
            model = train(facts.inputs, recipe, run)
            monitor.progress(Stage.SCORING, None)
            arrays = self._predictions(model, data) if keep_predictions else {}
            probabilities = arrays["test"] if arrays else model.probabilities(self.test.texts)
            outcome = Outcome.of(model.task, probabilities, self.test.labels)
            summary = model.record.summary
            result = RunResult(
                seed=seed,
                metric=model.task.metric,
                dev=summary.comparison.model if summary.comparison else None,
                test=outcome.task.scores(outcome.chosen, outcome.targets),
                seconds=summary.seconds,
                steps=summary.n_steps,
                history=model.history,
                record=model.record,
                is_transductive=data.is_transductive,
            )
            result.save(path, arrays)
        return result

    def _predictions(self, model: Model, data: Dataset) -> dict[str, np.ndarray]:
        """The network's alone. Calibration would erase what a loss does to its confidence."""
        task = model.task
        logits = model.network.score(model.tokenizer.encode(model.cleaned(self.test.texts)).sequences)
        dev = self.inputs.dev
        texts, answers = (dev.texts, dev.labels) if dev else _held_out(model, data)
        return {
            "test": task.probabilities(model.record.calibration.network * logits),
            "test_uncalibrated": task.probabilities(logits),
            "dev": model.probabilities(texts),
            "dev_targets": task.targets(match_labels(answers, task.labels)),
        }


def _held_out(model: Model, data: Dataset) -> tuple[list[str], list[Answer]]:
    """The rows that training held out, which depend only on the data and the seed."""
    targets = model.task.targets(data.labels)
    rows = np.flatnonzero(split_dev(data.texts, targets, model.record.settings.training))
    return [data.texts[row] for row in rows], [data.labels[row] for row in rows]
