"""Logistic regression on an encoder's vectors, for one label or several."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from sklearn.preprocessing import normalize

from lstmix.core.arrays import Bools, Floats
from lstmix.tasks.base import Task

# The inverse of the penalty on the weights, as in scikit-learn.
_C = 30.0
_MAX_ITERATIONS = 60


@dataclass(frozen=True)
class Head:
    """Some encoders put every text near one point, so `centre` is taken off. The last weights are the bias.

    Unlike scikit-learn's, it keeps a column for a label that a fold lacks.
    """

    centre: Floats
    weights: Floats

    @classmethod
    def fit(cls, task: Task, vectors: Floats, targets: Bools) -> Self:
        centre = vectors.mean(0)
        features = _features(vectors, centre)
        shape = (features.shape[1], targets.shape[1])

        def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
            logits = features @ flat.reshape(shape).astype(np.float32)
            gradient = features.T @ (task.probabilities(logits) - targets)
            return task.log_loss(logits, targets) + flat @ flat / (2 * _C), gradient.ravel() + flat / _C

        options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-4}
        best = minimize(cost, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
        return cls(centre, best.x.reshape(shape).astype(np.float32))

    def logits(self, vectors: Floats) -> Floats:
        return _features(vectors, self.centre) @ self.weights


def _features(vectors: Floats, centre: Floats) -> Floats:
    return np.hstack([normalize(vectors - centre), np.ones((len(vectors), 1), np.float32)])
