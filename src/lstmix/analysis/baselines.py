"""What simpler models score on the rows that a model is scored on."""

from typing import NamedTuple

import numpy as np

from lstmix.analysis.metrics import Outcome
from lstmix.core.arrays import Floats
from lstmix.core.chunks import chunks_of
from lstmix.data import Dataset
from lstmix.model.classifier import Classifier
from lstmix.tasks.base import Task


class Baselines(NamedTuple):
    """Headline scores, with every row answered: a calibrated `model` gives its best guesses.

    `linear` is the model's linear part alone, and `majority` gives the commonest training label to every row.
    Either is `None` if the model does not hold it.
    """

    model: float
    linear: float | None
    majority: float | None

    @property
    def named(self) -> dict[str, float]:
        names = ("This model", "Linear baseline", "Commonest label")
        return {name: value for name, value in zip(names, self, strict=True) if value is not None}


def baselines(model: Classifier, data: Dataset, probabilities: Floats) -> Baselines:
    """`probabilities` are the model's own for `data`."""
    outcome = Outcome.of(model.task, probabilities, data.labels)
    majority = None
    if (commonest := model.record.commonest) is not None:
        constant = np.broadcast_to(outcome.task.targets([tuple(commonest)]), outcome.targets.shape)
        majority = outcome.task.scores(constant, outcome.targets)[model.task.metric]
    return Baselines(_headline(model.task, probabilities, data), _linear_score(model, data), majority)


def _linear_score(model: Classifier, data: Dataset) -> float | None:
    """Of an ensemble, the first member's that has a linear part."""
    for member in model.models:
        if (linear := member.linear) and member.record.calibration.linear:
            chunks = chunks_of(member.cleaned(data.texts))
            logits = [linear.logits(member.tokenizer.encode(texts).sequences) for texts in chunks]
            task = member.small().task
            return _headline(task, task.probabilities(np.concatenate(logits)), data)
    return None


def _headline(task: Task, probabilities: Floats, data: Dataset) -> float:
    outcome = Outcome.of(task, probabilities, data.labels)
    return outcome.task.scores(outcome.chosen, outcome.targets)[task.metric]
