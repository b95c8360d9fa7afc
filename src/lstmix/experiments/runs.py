"""Trains and scores one row of a study under one seed."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lstmix.analysis.metrics import Outcome
from lstmix.config.loading import updated
from lstmix.config.schema import Config
from lstmix.core.progress import Monitor, Stage
from lstmix.data import Answer, Dataset, match_labels
from lstmix.experiments.grid import Variant
from lstmix.experiments.results import RunResult
from lstmix.experiments.samples import sampled
from lstmix.model.classifier import Model
from lstmix.training.corpus import split_dev
from lstmix.training.pipeline import train
from lstmix.training.workspace import Workspace, describe_run, open_workspace


@dataclass(frozen=True)
class Runs:
    """All that a study's runs have in common. `folder` has a file for each that is done."""

    folder: Path
    vectors: Workspace
    recipe: Config
    data: Dataset
    dev: Dataset | None
    test: Dataset
    device: str

    def path(self, row: Variant, seed: int) -> Path:
        """Rows that come to the same settings and data share a run."""
        identity = json.dumps([row.differences(self.recipe), row.n_labeled, row.n_unlabeled])
        return self.folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:12]}-seed-{seed}.json"

    def run(self, row: Variant, seed: int, monitor: Monitor, *, keep_predictions: bool) -> RunResult:
        path = self.path(row, seed)
        config = updated(self.recipe, {**row.settings, "training.seed": seed})
        data = sampled(self.data, row.n_labeled, row.n_unlabeled, seed)
        description = describe_run(data, self.dev, config)
        with open_workspace(path.with_suffix(""), description, resume=True, overwrite=False) as workspace:
            model = train(
                data,
                self.dev,
                config,
                device=self.device,
                monitor=monitor,
                workspace=workspace,
                shared_vectors=self.vectors,
            )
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
        logits = model.network.score(model.tokenizer.encode(self.test.texts).sequences)
        texts, answers = (self.dev.texts, self.dev.labels) if self.dev else _held_out(model, data)
        return {
            "test": task.probabilities(model.record.calibration.network * logits),
            "test_uncalibrated": task.probabilities(logits),
            "dev": model.probabilities(texts),
            "dev_targets": task.targets(match_labels(answers, task.labels)),
        }


def _held_out(model: Model, data: Dataset) -> tuple[list[str], list[Answer]]:
    """The rows that training held out, which depend only on the data and the seed."""
    settings = model.record.settings.training
    targets = model.task.targets(data.labels)
    rows = np.flatnonzero(split_dev(data.texts, targets, settings.dev_share or 0.0, settings.seed))
    return [data.texts[row] for row in rows], [data.labels[row] for row in rows]
