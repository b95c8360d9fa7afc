"""Sachan et al.'s interpolation: a grid search for the weights of several models' probabilities."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from lstmix.core.arrays import Bools, Floats
from lstmix.tasks.base import Task

_MAX_POINTS = 2_000
_FINEST = 20


def choose_weights(tasks: Sequence[Task], probabilities: Sequence[Floats], targets: Bools) -> np.ndarray:
    """The weights [n_models] with the best headline score. Among equals, those with the least log loss."""
    stacked = np.stack(probabilities)

    def merit(weights: np.ndarray) -> tuple[float, float]:
        task, mixed = interpolate(tasks, stacked, weights)
        truths = task.likelihoods(mixed, targets)
        likelihood = np.log(truths.clip(1e-12)).sum(dtype=np.float64)
        return task.scores(task.chosen(mixed), targets)[task.metric], float(likelihood)

    return max(_grid(len(tasks)), key=merit)


def interpolate(
    tasks: Sequence[Task], probabilities: Sequence[Floats] | Floats, weights: np.ndarray
) -> tuple[Task, Floats]:
    """The weighted probabilities, and the weightiest model's task with the weighted thresholds."""
    task = tasks[int(weights.argmax())]
    if any(member.thresholds for member in tasks):
        each = [member.thresholds or [0.5] * len(task.labels) for member in tasks]
        task = replace(task, thresholds=np.average(each, 0, weights).round(6).tolist())
    return task, np.tensordot(weights.astype(np.float32), probabilities, 1)


def _grid(n_models: int) -> Iterator[np.ndarray]:
    """Equal weights, then every way to deal out twentieths, or larger parts if there are many models."""
    yield np.full(n_models, 1 / n_models)
    n_parts = max(n for n in range(1, _FINEST + 1) if math.comb(n + n_models - 1, n) <= _MAX_POINTS)
    for owners in combinations_with_replacement(range(n_models), n_parts):
        yield np.bincount(owners, minlength=n_models) / n_parts
