"""Fits a head to an encoder's `vectors` [n_rows, n_layers, width], as cross-validation prefers."""

from operator import attrgetter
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
_LOSS = attrgetter("loss")


class Method(NamedTuple):
    """With one label to a text: each class's mean, under one covariance (linear discriminant analysis).

    The covariance is shrunk towards a sphere, and a label's name counts as `name_rows` more of its rows.
    If it `is_corrected`, logistic regression then mends its errors, which pays where rows are many.
    If it `is_self_trained`, it is fitted again with its own labels for the unlabelled texts.
    With several labels it is logistic regression alone. `scale` calibrates either.
    """

    shrinkage: float
    name_rows: float
    is_corrected: bool = False
    scale: float = 1.0
    is_self_trained: bool = False

    def for_more_rows(self, factor: float) -> "Method":
        """More rows than it was chosen for need less shrinkage."""
        return self._replace(shrinkage=float(self.shrinkage / factor**0.25))


_METHODS = [Method(shrinkage, name_rows) for shrinkage in (0.8, 0.5) for name_rows in (0, 3)]


class Evidence(NamedTuple):
    """The labelled rows' `vectors`, those of the labels' `names`, and those of any `unlabeled` texts."""

    task: Task
    vectors: Floats
    targets: Bools
    sample_weight: Floats
    names: Floats
    unlabeled: Floats | None = None

    def take(self, rows: Ints) -> "Evidence":
        return self._replace(
            vectors=self.vectors[rows], targets=self.targets[rows], sample_weight=self.sample_weight[rows]
        )

    @property
    def prior(self) -> Floats:
        return self.task.prior_logits(label_shares(self.targets, self.sample_weight)).astype(np.float32)


class Validated(NamedTuple):
    """A `method`, with its `logits` and their `loss` for the `rows` that heads scored without seeing them."""

    method: Method
    rows: Ints
    logits: Floats
    loss: float


def choose_method(evidence: Evidence, seed: int) -> Validated:
    if not evidence.task.is_exclusive:
        return _validated(evidence, _METHODS[0], seed)
    best = min((_validated(evidence, method, seed) for method in _METHODS), key=_LOSS)
    # A correction is slow to fit, so only the best discriminant is tried with one.
    return min(best, _validated(evidence, best.method._replace(is_corrected=True), seed), key=_LOSS)


def with_self_training(best: Validated, evidence: Evidence, seed: int) -> Validated:
    """Only if it does better. Unlabelled texts of another subject, or mostly of one class, mislead a head."""
    if not evidence.task.is_exclusive:
        return best
    method = best.method._replace(is_corrected=False, is_self_trained=True)
    return min(best, _validated(evidence, method, seed), key=_LOSS)


def _validated(evidence: Evidence, method: Method, seed: int) -> Validated:
    task, vectors, targets, sample_weight, *_ = evidence
    scored = [fold for fold in folds(targets, N_FOLDS, seed)[: n_folds(len(targets))] if len(fold.kept)]
    rows = np.concatenate([np.empty(0, int), *(fold.held_out for fold in scored)])
    parts = [np.empty((0, targets.shape[1]), np.float32)]
    for kept, held_out in scored:
        seen = evidence.take(kept)
        parts.append(fit_head(seen, method._replace(scale=1.0)).logits(vectors[held_out]) - seen.prior)
    unscaled = np.concatenate(parts)
    scale = fit_scale(task, unscaled, targets[rows], sample_weight[rows], offset=evidence.prior)
    logits = scale * unscaled + evidence.prior
    loss = task.log_loss(logits, targets[rows], sample_weight[rows])
    return Validated(method._replace(scale=scale), rows, logits, loss)


def fit_head(evidence: Evidence, method: Method) -> Head:
    task, vectors, targets, sample_weight, names, unlabeled = evidence
    if method.is_self_trained and unlabeled is not None and len(unlabeled):
        return _self_trained(evidence, unlabeled, method._replace(is_self_trained=False))
    centre = np.average(vectors, 0, sample_weight)
    features = features_of(vectors, centre)
    prior = evidence.prior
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


def _self_trained(evidence: Evidence, unlabeled: Floats, method: Method) -> Head:
    """The unlabelled texts get a first head's labels. Together they never outweigh the labelled rows."""
    guesses = evidence.task.chosen(evidence.task.probabilities(fit_head(evidence, method).logits(unlabeled)))
    weight = min(evidence.sample_weight.sum() / len(unlabeled), 1)
    both = evidence._replace(
        vectors=np.concatenate([evidence.vectors, unlabeled]),
        targets=np.concatenate([evidence.targets, guesses]),
        sample_weight=np.concatenate([evidence.sample_weight, np.full(len(unlabeled), weight, np.float32)]),
    )
    return fit_head(both, method.for_more_rows(both.sample_weight.sum() / evidence.sample_weight.sum()))


def _discriminant(
    features: Floats, targets: Bools, sample_weight: Floats, names: Floats, method: Method
) -> tuple[Floats, Floats]:
    members = targets.T * sample_weight
    counts = members.sum(1, keepdims=True)
    sums = members @ features
    residuals = np.sqrt(sample_weight)[:, None] * (features - (sums / counts.clip(1e-12))[targets.argmax(1)])
    # With a single row to each class there is no spread, and the sphere is all that is left.
    variance = max(float(np.square(residuals).sum()), 1e-6) / features.shape[1]
    means = (sums + method.name_rows * names) / (counts + method.name_rows).clip(1e-12)
    weights = _solve_ridge((1 - method.shrinkage) ** 0.5 * residuals, method.shrinkage * variance, means.T)
    bias = -(means * weights.T).sum(1) / 2
    logits = features @ weights + bias
    scale = _USUAL_SPREAD / max(float(np.average(logits.std(1), 0, sample_weight)), 1e-12)
    return (scale * weights).astype(np.float32), (scale * (bias - bias.mean())).astype(np.float32)


def _solve_ridge(rows: Floats, ridge: float, right: Floats) -> Floats:
    """Solves (rows' rows + ridge I) x = right. With few rows, Woodbury's identity makes the system small."""
    n_rows, width = rows.shape
    identity = np.eye(min(n_rows, width), dtype=np.float32)
    if n_rows >= width:
        return np.linalg.solve(rows.T @ rows + ridge * identity, right)
    return (right - rows.T @ np.linalg.solve(rows @ rows.T + ridge * identity, rows @ right)) / ridge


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
