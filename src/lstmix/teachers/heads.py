"""Fits a head to an encoder's `vectors` [n_rows, n_layers, width], as cross-validation prefers."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from lstmix.core.arrays import Bools, Floats, Ints
from lstmix.linear.svm import N_FOLDS, n_folds
from lstmix.model.head import Head, features_of
from lstmix.tasks.base import Task
from lstmix.tasks.scaling import fit_scale
from lstmix.tasks.shares import label_shares
from lstmix.tasks.splits import folds

# Of logistic regression: the inverse of the penalty on the weights, as in scikit-learn. Where it only
# corrects a discriminant, the penalty is on the correction.
_C = 30.0
_CORRECTION_C = 3.0
_MAX_ITERATIONS = 60
# A name is no text, so its vector counts for less than its length.
_NAME_LENGTH = 0.5
# The spread of a discriminant's logits before any row has been scored. Its own are far too sure.
_USUAL_SPREAD = 2.0


class Method(NamedTuple):
    """With one label to a text: each class's mean, under one covariance (linear discriminant analysis).

    The covariance is shrunk towards a sphere, and a label's name counts as `name_rows` more of its rows.
    If it `is_corrected`, logistic regression then mends its errors, which pays where rows are many.
    With several labels it is logistic regression alone. `scale` calibrates either.
    """

    shrinkage: float
    name_rows: float
    is_corrected: bool = False
    scale: float = 1.0


_METHODS = [Method(shrinkage, name_rows) for shrinkage in (0.8, 0.5) for name_rows in (0, 3)]


class Validated(NamedTuple):
    """The best `method`, and its `logits` for the `rows` that were scored by heads that had not seen them."""

    method: Method
    rows: Ints
    logits: Floats


def choose_method(
    task: Task, vectors: Floats, targets: Bools, sample_weight: Floats, names: Floats, seed: int
) -> Validated:
    """`names` has a vector for each label."""
    scored = [fold for fold in folds(targets, N_FOLDS, seed)[: n_folds(len(targets))] if len(fold.kept)]
    rows = np.concatenate([np.empty(0, int), *(fold.held_out for fold in scored)])
    prior = _prior(task, targets, sample_weight)

    def validated(method: Method) -> Validated:
        parts = [np.empty((0, targets.shape[1]), np.float32)]
        for kept, held_out in scored:
            head = fit_head(task, vectors[kept], targets[kept], sample_weight[kept], names, method)
            parts.append(head.logits(vectors[held_out]) - _prior(task, targets[kept], sample_weight[kept]))
        evidence = np.concatenate(parts)
        scale = fit_scale(task, evidence, targets[rows], sample_weight[rows], offset=prior)
        return Validated(method._replace(scale=scale), rows, scale * evidence + prior)

    def loss(candidate: Validated) -> float:
        return task.log_loss(candidate.logits, targets[rows], sample_weight[rows])

    if not task.is_exclusive:
        return validated(_METHODS[0])
    best = min(map(validated, _METHODS), key=loss)
    # A correction is slow to fit, so only the best discriminant is tried with one.
    return min(best, validated(best.method._replace(is_corrected=True, scale=1.0)), key=loss)


def fit_head(
    task: Task, vectors: Floats, targets: Bools, sample_weight: Floats, names: Floats, method: Method
) -> Head:
    centre = np.average(vectors, 0, sample_weight)
    features = features_of(vectors, centre)
    prior = _prior(task, targets, sample_weight)
    if task.is_exclusive:
        name_features = _NAME_LENGTH * features_of(names, names.mean(0))
        weights, bias = _discriminant(features, targets, sample_weight, name_features, method)
        if method.is_corrected:
            logits = features @ weights + bias + prior
            correction = _logistic_regression(task, features, targets, sample_weight, _CORRECTION_C, logits)
            weights += correction[0]
            bias += correction[1]
    else:
        weights, bias = _logistic_regression(task, features, targets, sample_weight, _C)
        bias -= prior
    scale = np.float32(method.scale)
    return Head(centre, np.ascontiguousarray(scale * weights), scale * bias + prior)


def _prior(task: Task, targets: Bools, sample_weight: Floats) -> Floats:
    return task.prior_logits(label_shares(targets, sample_weight)).astype(np.float32)


def _discriminant(
    features: Floats, targets: Bools, sample_weight: Floats, names: Floats, method: Method
) -> tuple[Floats, Floats]:
    members = targets.T * sample_weight
    counts = members.sum(1, keepdims=True)
    sums = members @ features
    residuals = np.sqrt(sample_weight)[:, None] * (features - (sums / counts.clip(1e-12))[targets.argmax(1)])
    covariance = residuals.T @ residuals
    # With a single row to each class there is no spread, and the sphere is all that is left.
    sphere = (
        max(float(covariance.trace()), 1e-6) / len(covariance) * np.eye(len(covariance), dtype=np.float32)
    )
    means = (sums + method.name_rows * names) / (counts + method.name_rows).clip(1e-12)
    weights = np.linalg.solve((1 - method.shrinkage) * covariance + method.shrinkage * sphere, means.T)
    bias = -(means * weights.T).sum(1) / 2
    logits = features @ weights + bias
    scale = _USUAL_SPREAD / max(float(np.average(logits.std(1), 0, sample_weight)), 1e-12)
    return (scale * weights).astype(np.float32), (scale * (bias - bias.mean())).astype(np.float32)


def _logistic_regression(
    task: Task, features: Floats, targets: Bools, sample_weight: Floats, c: float, offset: Floats | float = 0
) -> tuple[Floats, Floats]:
    """Unlike scikit-learn's, it can add to `offset` logits, and keeps a label that a fold lacks."""
    inputs = np.hstack([features, np.ones((len(features), 1), np.float32)])
    shape = (inputs.shape[1], targets.shape[1])

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ flat.reshape(shape).astype(np.float32) + offset
        gradient = inputs.T @ (sample_weight[:, None] * (task.probabilities(logits) - targets))
        loss = task.log_loss(logits, targets, sample_weight)
        return loss + flat @ flat / (2 * c), gradient.ravel() + flat / c

    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-4}
    best = minimize(cost, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options)
    weights = best.x.reshape(shape).astype(np.float32)
    return weights[:-1], weights[-1]
