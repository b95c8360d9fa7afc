"""A linear SVM for each label, and its cross-validation."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from lstmix.text.sequences import Floats, Ints
from lstmix.training.calibration import fit_scale, log_loss

_N_FOLDS, _ENOUGH_VALIDATION_ROWS = 5, 2_000


def fit_svm(features: sparse.csr_matrix, targets: Ints, n_labels: int) -> tuple[Floats, Floats]:
    """Weights [n_features, n_labels] and a bias. A label with no rows gets the margin of a clear no."""
    weights, bias = np.zeros((features.shape[1], n_labels), np.float32), np.full(n_labels, -1, np.float32)
    present = np.unique(targets)
    if len(present) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            svm = LinearSVC(C=0.5, class_weight="balanced", dual=True, tol=0.05, max_iter=200, random_state=0)
            svm.fit(features, targets)
        signs = np.array([-1, 1]) if len(present) == 2 else 1
        weights[:, present], bias[present] = svm.coef_.T * signs, svm.intercept_ * signs
    return weights, bias


def cross_validate(
    features: sparse.csr_matrix, targets: Ints, n_labels: int, seed: int
) -> tuple[float, float]:
    """The log loss of out-of-fold margins, at the scale that suits them best, and that scale."""
    order = np.lexsort((np.random.default_rng(seed).random(len(targets)), targets))
    margins, truth = [], []
    for fold in range(n_folds(len(targets))):
        held, kept = order[fold::_N_FOLDS], np.delete(order, np.s_[fold::_N_FOLDS])
        weights, bias = fit_svm(features[kept], targets[kept], n_labels)
        margins.append(features[held] @ weights + bias)
        truth.append(targets[held])
    scores, answers = np.concatenate(margins), np.concatenate(truth)
    scale = fit_scale(scores, answers, usual=3.0)
    return log_loss(scale * scores, answers), scale


def n_folds(n_rows: int) -> int:
    """How many of the folds are worth scoring."""
    return min(_N_FOLDS, -(-_ENOUGH_VALIDATION_ROWS * _N_FOLDS // n_rows))
