"""A task owns what its logits mean: their probabilities, their loss, the labels chosen, and the score.

Targets and choices are boolean matrices, [n_texts, n_labels], for every task.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logit, softmax

from lstmix.config.schema import TaskName
from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data import Answer, Label
from lstmix.tasks.relation_scores import Scores, official_scores
from lstmix.tasks.thresholds import tune_thresholds
from lstmix.text.sequences import Floats

Bools = NDArray[np.bool_]
Metric = Literal["accuracy", "micro_f1", "official_f1"]


@dataclass(frozen=True)
class Task:
    """One label for each text. The fields after `labels` serve the subclasses."""

    name: ClassVar[TaskName] = "single-label"
    is_exclusive: ClassVar[bool] = True
    # The headline score's key in `scores`.
    metric: ClassVar[Metric] = "accuracy"

    labels: list[Label]
    thresholds: list[float] | None = None
    at_least_one: bool = False
    negative: Label | None = None

    def label_sets(self, answers: Sequence[Answer]) -> list[tuple[Label, ...]]:
        sets = [answer if isinstance(answer, tuple) else (answer,) for answer in answers]
        if self.is_exclusive and (odd := [labels for labels in sets if len(labels) != 1]):
            raise LstmixError(
                f"The model gives each text one label, but a row has the labels {quoted(list(odd[0]))}. "
                "Give each row one label, or train on multi-label data."
            )
        return sets

    def targets(self, answers: Sequence[Answer]) -> Bools:
        """Labels that the task lacks are left out."""
        columns = {label: index for index, label in enumerate(self.labels)}
        targets = np.zeros((len(answers), len(columns)), bool)
        for row, labels in enumerate(self.label_sets(answers)):
            targets[row, [columns[label] for label in labels if label in columns]] = True
        return targets

    def probabilities(self, logits: np.ndarray) -> Floats:
        return np.asarray(softmax(logits, axis=1), np.float32)

    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(shares) - np.log(shares).mean())

    def log_loss(self, logits: np.ndarray, targets: Bools) -> float:
        """The sum over rows, not the mean, so that more rows outweigh a prior."""
        return -float(log_softmax(logits, axis=1)[targets].sum(dtype=np.float64))

    def chosen(self, probabilities: Floats) -> Bools:
        return np.asarray(probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1]))

    def tuned(self, probabilities: Floats, targets: Bools) -> Self:
        """With whatever its choices can learn from held-out rows."""
        return self

    def scores(self, chosen: Bools, targets: Bools) -> dict[str, float]:
        """Macro F1 averages over the labels that are true of some row or were chosen for one."""
        hits, seen = (chosen & targets).sum(0), chosen.sum(0) + targets.sum(0)
        return {
            "accuracy": float((chosen == targets).all(1).mean()),
            "micro_f1": float(2 * hits.sum() / max(seen.sum(), 1)),
            "macro_f1": float((2 * hits / np.maximum(seen, 1)).sum() / max((seen > 0).sum(), 1)),
        }


@dataclass(frozen=True)
class MultiLabel(Task):
    name = "multi-label"
    is_exclusive = False
    metric = "micro_f1"

    def probabilities(self, logits: np.ndarray) -> Floats:
        return np.asarray(expit(logits), np.float32)

    def prior_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.asarray(logit(shares))

    def log_loss(self, logits: np.ndarray, targets: Bools) -> float:
        return float(np.logaddexp(0, np.where(targets, -logits, logits)).sum(dtype=np.float64))

    def chosen(self, probabilities: Floats) -> Bools:
        chosen: Bools = probabilities >= np.asarray(self.thresholds or 0.5)
        if self.at_least_one:
            chosen |= super().chosen(probabilities) & ~chosen.any(1, keepdims=True)
        return chosen

    def tuned(self, probabilities: Floats, targets: Bools) -> Self:
        def choose(thresholds: list[float]) -> Bools:
            return replace(self, thresholds=thresholds).chosen(probabilities)

        return replace(self, thresholds=tune_thresholds(choose, probabilities, targets))

    def scores(self, chosen: Bools, targets: Bools) -> dict[str, float]:
        scores = super().scores(chosen, targets)
        return scores | {"exact_match": scores["accuracy"]}


@dataclass(frozen=True)
class Relation(Task):
    name = "relation"
    metric = "official_f1"

    def official(self, chosen: Bools, targets: Bools) -> Scores:
        truth, predicted = ([self.labels[index] for index in rows.argmax(1)] for rows in (targets, chosen))
        return official_scores(truth, predicted, self.negative, self.labels)

    def scores(self, chosen: Bools, targets: Bools) -> dict[str, float]:
        official = self.official(chosen, targets)
        return super().scores(chosen, targets) | {
            "official_f1": official.f1,
            "official_precision": official.precision,
            "official_recall": official.recall,
        }


TASKS: dict[TaskName, type[Task]] = {task.name: task for task in (Task, MultiLabel, Relation)}
METRIC_NAMES = {
    "accuracy": "Accuracy",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "official_f1": "Official F1",
}
