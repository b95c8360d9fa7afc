"""A linear SVM for each label, and the cross-validation that turns its margins into logits."""

import math
import threading
import time
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from lstmix.core.arrays import Bools, Floats
from lstmix.core.warning_filters import filters_restored
from lstmix.tasks.base import Task
from lstmix.tasks.shares import label_shares
from lstmix.tasks.splits import Fold, folds

N_FOLDS = 5
_ENOUGH_VALIDATION_ROWS = 2_000
# Of one fold. More would only cost time.
_MAX_MARGINS = 1_000_000
_N_TIMED_LABELS = 16
_SMOOTHING = 3.0
_BAYES_SMOOTHING = 0.1
_USUAL_SCALE = 3.0
_MAX_POSITIVE_WEIGHT = 10.0
# liblinear has one random generator, so fits that overlap would change each other's results.
_liblinear = threading.Lock()


class Link(NamedTuple):
    """Logits are `scale` times the margins plus `offset` [n_labels]. `loss` is theirs, out of fold."""

    loss: float
    scale: float
    offset: Floats


@dataclass(frozen=True)
class Svm:
    """The first `n_ngrams` features are counts of n-grams. With two classes, `evidence` weighs them.

    Naive Bayes, which needs fewer rows to learn topics, has `bayes_share` of the margins.
    One that `is_quick` stands in where there is no time for the SVM. It scores by each label's mean row.
    """

    task: Task
    seed: int
    n_ngrams: int = 0
    is_quick: bool = False
    bayes_share: float = 0.0

    def fit(
        self, features: sparse.csr_matrix, targets: Bools, sample_weight: Floats
    ) -> tuple[Floats, Floats]:
        """Weights [n_features, n_labels] and a bias. A label with no rows gets the margin of a clear no."""
        if self.is_quick:
            return _by_mean_rows(features, targets, sample_weight)
        weights, bias = self._fit_alone(features, targets, sample_weight)
        if self.bayes_share:
            bayes = _complement_bayes(features, targets, sample_weight)
            scale = (features @ weights).std(1).mean() / max((features @ bayes).std(1).mean(), 1e-12)
            weights += self.bayes_share * (scale * bayes - weights)
            bias *= 1 - self.bayes_share
        return weights, bias

    def _fit_alone(
        self, features: sparse.csr_matrix, targets: Bools, sample_weight: Floats
    ) -> tuple[Floats, Floats]:
        weights = np.zeros((features.shape[1], targets.shape[1]), np.float32)
        bias = np.where(targets.all(0), 1, -1).astype(np.float32)
        varied = np.flatnonzero(targets.any(0) & ~targets.all(0))
        features = features.astype(np.float64)
        if self.task.is_exclusive and len(varied) == 2:
            second = targets[:, varied[1]]
            scales = np.ones(features.shape[1])
            scales[: self.n_ngrams] = evidence(features[:, : self.n_ngrams], second, sample_weight)
            features.data *= scales[features.indices]
            svm = _fitted(features, second.astype(int), sample_weight, "balanced")
            weights[:, varied] = (svm.coef_ * scales).T * [-1, 1]
            bias[varied] = svm.intercept_ * [-1, 1]
            return weights, bias
        if self.task.is_exclusive and len(varied):
            svm = _fitted(features, targets.argmax(1), sample_weight, "balanced")
            weights[:, varied] = svm.coef_.T
            bias[varied] = svm.intercept_
            return weights, bias
        for label in varied:
            answers = targets[:, label].astype(int)
            no, yes = np.bincount(answers, sample_weight)
            svm = _fitted(features, answers, sample_weight, {1: min((no / yes) ** 0.5, _MAX_POSITIVE_WEIGHT)})
            weights[:, label] = svm.coef_[0]
            bias[label] = svm.intercept_[0]
        return weights, bias

    def seconds_to_fit(self, features: sparse.csr_matrix, targets: Bools) -> float:
        """From the time that a few of the labels take."""
        n_labels: int = targets.shape[1]
        few = targets[:, np.argsort(-targets.sum(0))[:_N_TIMED_LABELS]]
        if self.task.is_exclusive:
            few[:, -1] |= ~few.any(1)
        started = time.perf_counter()
        self.fit(features, few, np.ones(len(few), np.float32))
        return (time.perf_counter() - started) * max(n_labels / _N_TIMED_LABELS, 1)

    def folds(self, targets: Bools, n_scored: int) -> list[Fold]:
        return folds(targets, N_FOLDS, self.seed)[:n_scored]

    def margins(
        self, features: sparse.csr_matrix, targets: Bools, sample_weight: Floats, n_scored: int
    ) -> tuple[np.ndarray, Floats]:
        """The rows of the first `n_scored` folds, and their margins under SVMs that did not see them."""
        rows = []
        margins = []
        for kept, held in self.folds(targets, n_scored):
            weights, bias = self.fit(features[kept], targets[kept], sample_weight[kept])
            held = held[:: math.ceil(len(held) * targets.shape[1] / _MAX_MARGINS) or 1]
            rows.append(held)
            margins.append(features[held] @ weights + bias)
        return np.concatenate(rows), np.concatenate(margins)

    def cross_validate(self, features: sparse.csr_matrix, targets: Bools, sample_weight: Floats) -> Link:
        """The SVM favours rare labels, so the link also learns how much of their rarity to put back."""
        rows, margins = self.margins(features, targets, sample_weight, n_folds(len(targets)))
        prior = self.task.prior_logits(label_shares(targets, sample_weight))
        truth = targets[rows]

        def link(values: np.ndarray) -> Link:
            scale = _USUAL_SCALE * np.exp(values[0])
            offset = values[1] * prior + values[2]
            loss = self.task.log_loss(scale * margins.astype(np.float64) + offset, truth, sample_weight[rows])
            return Link(loss, float(scale), offset.astype(np.float32))

        # The penalty keeps the values finite on a few rows that are all right.
        best = minimize(lambda v: link(v).loss + 2 * v @ v, np.zeros(3), bounds=[(-5, 5)] * 3, tol=1e-5)
        return link(best.x)


def _by_mean_rows(
    features: sparse.csr_matrix, targets: Bools, sample_weight: Floats
) -> tuple[Floats, Floats]:
    """Rocchio's classifier. A label's margin is about 1 on its own rows, and -1 on the others."""
    counted = sparse.diags(sample_weight) @ sparse.csr_matrix(targets, dtype=np.float32)
    sums = (features.T @ counted).toarray()
    weights = sums / np.linalg.norm(sums, axis=0).clip(1e-12)
    own = (weights * sums).sum() / max(counted.sum(), 1)
    usual = (features.T @ sample_weight / sample_weight.sum()) @ weights
    scale = 2 / max(own - usual.mean(), 1e-3)
    return (scale * weights).astype(np.float32), (-1 - scale * usual).astype(np.float32)


def _complement_bayes(features: sparse.csr_matrix, targets: Bools, sample_weight: Floats) -> Floats:
    """Rennie et al.'s weights: a feature speaks for a class if the other classes' rows seldom have it."""
    is_count = features.min(0).toarray().ravel() >= 0
    elsewhere = features[:, is_count].T @ (sample_weight[:, None] * ~targets) + _BAYES_SMOOTHING
    logs = np.log(elsewhere / elsewhere.sum(0))
    weights = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    weights[is_count] = logs.mean(1, keepdims=True) - logs
    return weights


def evidence(ngrams: sparse.csr_matrix, is_positive: Bools, sample_weight: Floats) -> np.ndarray:
    """A scale for each column: the size of its naive Bayes log-ratio, as in Wang and Manning's NBSVM.

    The scales together leave the matrix's norm as it was, and so its weight beside other features.
    """
    width = ngrams.shape[1]
    n_entries = np.diff(ngrams.indptr)
    counts = [
        np.bincount(ngrams.indices, (sample_weight * rows).repeat(n_entries), width) + _SMOOTHING
        for rows in (is_positive, ~is_positive)
    ]
    ratios = np.abs(np.log(counts[0] / counts[0].sum()) - np.log(counts[1] / counts[1].sum()))
    norm = np.linalg.norm(ngrams.data * ratios[ngrams.indices])
    return np.asarray(ratios * np.linalg.norm(ngrams.data) / norm) if norm else np.ones(width)


def n_folds(n_rows: int) -> int:
    """How many of the folds are worth scoring."""
    return min(N_FOLDS, n_rows, -(-_ENOUGH_VALIDATION_ROWS * N_FOLDS // n_rows))


def _fitted(
    features: sparse.csr_matrix, classes: np.ndarray, sample_weight: Floats, class_weight: object
) -> LinearSVC:
    with _liblinear, filters_restored():
        warnings.filterwarnings("ignore", "Liblinear failed to converge", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm = LinearSVC(C=0.5, class_weight=class_weight, dual=True, tol=0.05, max_iter=200, random_state=0)
        return svm.fit(features, classes, sample_weight)
