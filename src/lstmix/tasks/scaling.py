"""Weighs logits, on held-out rows, so that a score of 0.9 is right nine times in ten."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from lstmix.core.arrays import Bools, Floats
from lstmix.tasks.base import Task

_MAX_WEIGHT = 5.0


def cautious_loss(task: Task, logits: np.ndarray, targets: Bools, sample_weight: Floats) -> float:
    """The log loss with one more row, an average one whose label is wrong, as in Laplace's rule.

    So a handful of rows that are all right cannot make every score near 1.
    """
    if_wrong = task.log_loss(logits, np.roll(targets, 1, axis=1), sample_weight)
    return task.log_loss(logits, targets, sample_weight) + if_wrong / max(float(sample_weight.sum()), 1)


def fit_scale(
    task: Task, logits: np.ndarray, targets: Bools, sample_weight: Floats, offset: np.ndarray | float = 0.0
) -> float:
    """One over the temperature, for `logits` but not their `offset`. With few rows it stays near 1."""

    def cost(shift: float) -> float:
        return cautious_loss(task, np.exp(shift) * logits + offset, targets, sample_weight) + 2 * shift**2

    best = minimize_scalar(cost, bounds=(-5, 5), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x))


def fit_weights(
    task: Task,
    opinions: Sequence[np.ndarray],
    targets: Bools,
    sample_weight: Floats,
    usual: Sequence[float],
    firmness: float,
) -> list[float]:
    """For a weighted sum of several models' logits. A few rows cannot move them far from the `usual` ones."""
    stacked = np.stack(opinions, 2).astype(np.float64)

    def cost(weights: np.ndarray) -> float:
        penalty = firmness * float(((weights - usual) ** 2).sum())
        return cautious_loss(task, stacked @ weights, targets, sample_weight) + penalty

    weights: list[float] = minimize(cost, usual, bounds=[(0, _MAX_WEIGHT)] * len(usual), tol=1e-5).x.tolist()
    return weights
