"""How common labels are among the rows of `targets` [n_rows, n_labels]."""

import numpy as np

from lstmix.core.arrays import Bools, Ints


def label_shares(targets: Bools) -> np.ndarray:
    """Never quite 0 or 1, so that their logits are finite."""
    return np.asarray(targets.sum(0).clip(0.5, len(targets) - 0.5) / len(targets))


def strata(targets: Bools) -> Ints:
    """Each row's rarest label, or `n_labels` if it has none."""
    order = np.argsort(targets.sum(0), kind="stable")
    return np.asarray(np.where(targets.any(1), order[targets[:, order].argmax(1)], targets.shape[1]))


def commonest(targets: Bools) -> Bools:
    """The row that occurs most, [n_labels]."""
    _, first, counts = np.unique(np.packbits(targets, axis=1), axis=0, return_index=True, return_counts=True)
    return np.asarray(targets[first[counts.argmax()]])
