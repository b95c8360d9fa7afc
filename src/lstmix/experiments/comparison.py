"""What the predictions of several rows show together: their ensemble, confidences and disagreements."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from lstmix.analysis.metrics import Outcome, confidence_in
from lstmix.core.arrays import Bools
from lstmix.data import Dataset
from lstmix.experiments.results import RunResult, load_arrays
from lstmix.experiments.weights import choose_weights, interpolate
from lstmix.tasks.base import Task


@dataclass(frozen=True)
class RunOutputs:
    """One run's, as `Runs.run` kept them."""

    task: Task
    arrays: dict[str, np.ndarray]

    @classmethod
    def load(cls, path: Path) -> Self | None:
        record = RunResult.load(path).record if path.exists() else None
        return cls(record.make_task(), load_arrays(path)) if record else None

    def outcome(self, test: Dataset) -> Outcome:
        return Outcome.of(self.task, self.arrays["test"], test.labels)

    def confidence(self, test: Dataset) -> tuple[np.ndarray, Bools]:
        """Before calibration, for each test row, and whether the row was right."""
        raw = self.arrays["test_uncalibrated"]
        chosen = self.task.chosen(self.arrays["test"])
        return confidence_in(chosen, self.task, raw), self.outcome(test).right


def ensemble_of(members: Sequence[RunOutputs], test: Dataset, seed: int) -> tuple[RunResult, np.ndarray]:
    """Its result, and its weights, which are chosen on the dev rows."""
    tasks = [member.task for member in members]
    targets = members[0].arrays["dev_targets"]
    on_dev, on_test = ([member.arrays[name] for member in members] for name in ("dev", "test"))
    weights = choose_weights(tasks, on_dev, targets)
    task, mixed = interpolate(tasks, on_dev, weights)
    outcome = Outcome.of(*interpolate(tasks, on_test, weights), test.labels)
    dev = task.scores(task.chosen(mixed), targets)[task.metric]
    scores = outcome.task.scores(outcome.chosen, outcome.targets)
    return RunResult(seed=seed, metric=task.metric, dev=dev, test=scores), weights


def disagreements(runs: Mapping[str, RunOutputs], test: Dataset) -> Iterator[dict[str, str]]:
    """The test rows on which the runs differ. Those that just one run gets right come first."""
    outcomes = {name: run.outcome(test) for name, run in runs.items()}
    first = next(iter(outcomes.values()))
    right = np.array([outcome.right for outcome in outcomes.values()])
    differs = np.any([(outcome.chosen != first.chosen).any(1) for outcome in outcomes.values()], 0)

    def spelled(marks: Bools) -> str:
        return "; ".join(map(str, compress(first.task.labels, marks)))

    for row in sorted(np.flatnonzero(differs), key=lambda row: right[:, row].sum() or len(runs)):
        yield {
            "right": " ".join(compress(runs, right[:, row])),
            "label": spelled(first.targets[row]),
            **{name: spelled(outcome.chosen[row]) for name, outcome in outcomes.items()},
            "text": test.texts[row],
        }
