"""How common labels are among the rows of `targets` [n_rows, n_labels]."""

import numpy as np

from lstmix.core.arrays import Bools, Floats, Ints


def label_shares(targets: Bools, sample_weight: Floats) -> np.ndarray:
    """Never quite 0 or 1, so that their logits are finite."""
    shares = label_totals(targets, sample_weight) / sample_weight.sum(dtype=np.float64)
    half_a_row = 0.5 / len(targets)
    return np.asarray(shares.clip(half_a_row, 1 - half_a_row))


def label_totals(targets: Bools, sample_weight: Floats) -> np.ndarray:
    """The summed weight of each label's rows."""
    rows, columns = np.nonzero(targets)
    return np.bincount(columns, sample_weight[rows], targets.shape[1])


def drawn_by_weight(sample_weight: Floats) -> Ints:
    """Rows in proportion to their weights, for scores and tests that count rows. Equal ones all come once.

    There are as many as the rows are worth (Kish's effective sample size), so repeats add no false certainty.
    """
    if not len(sample_weight):
        return np.empty(0, np.int64)
    ends = np.cumsum(sample_weight, dtype=np.float64)
    n_draws = round(ends[-1] ** 2 / np.square(sample_weight, dtype=np.float64).sum())
    return np.asarray(np.searchsorted(ends, (np.arange(n_draws) + 0.5) * ends[-1] / n_draws))


def strata(targets: Bools) -> Ints:
    """Each row's rarest label, or `n_labels` if it has none."""
    order = np.argsort(targets.sum(0), kind="stable")
    return np.asarray(np.where(targets.any(1), order[targets[:, order].argmax(1)], targets.shape[1]))


def commonest(targets: Bools) -> Bools:
    """The row that occurs most, [n_labels]."""
    _, first, counts = np.unique(np.packbits(targets, axis=1), axis=0, return_index=True, return_counts=True)
    return np.asarray(targets[first[counts.argmax()]])
