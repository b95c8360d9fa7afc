"""Multi-label thresholds that raise micro F1 on held-out rows, without fitting their noise."""

from collections.abc import Callable

import numpy as np

from lstmix.tasks.shares import label_totals

_GRID = np.arange(0.05, 0.96, 0.01)
# For calibrated scores the best threshold is half of the best F1, so a little under one half.
_USUAL = 0.4
# A label needs this many held-out rows for a threshold of its own, and gets half-way there with that many.
_MIN_ROWS = 20
_ROWS_TO_TRUST = 200


def tune_thresholds(
    choose: Callable[[list[float]], np.ndarray],
    probabilities: np.ndarray,
    targets: np.ndarray,
    sample_weight: np.ndarray,
) -> list[float]:
    """`choose` gives the choices under some thresholds. A rare label keeps the shared threshold."""
    counts = label_totals(targets, sample_weight)

    def micro_f1(chosen: np.ndarray) -> float:
        hits = (chosen & targets).sum(1) @ sample_weight
        return float(2 * hits / max(chosen.sum(1) @ sample_weight + counts.sum(), 1))

    f1 = np.array([micro_f1(choose([threshold] * len(counts))) for threshold in _GRID])
    shared = _towards(_USUAL, _peak(f1), counts.sum())
    thresholds = [shared] * len(counts)
    for label in np.flatnonzero(counts >= _MIN_ROWS):
        # To first order, a choice raises micro F1 if its chance of being right is over half of that F1.
        row_gains = sample_weight * (targets[:, label] - f1.max() / 2)
        gains = (probabilities[:, label] >= _GRID[:, None]) @ row_gains
        thresholds[label] = _towards(shared, _peak(gains), counts[label])
    return [round(threshold, 3) for threshold in thresholds]


def _peak(values: np.ndarray) -> float:
    """The middle of the highest stretch, after smoothing."""
    smooth = np.convolve(np.pad(values, 5, mode="edge"), np.ones(11) / 11, "valid")
    return float(np.median(_GRID[smooth >= smooth.max() - 1e-9]))


def _towards(start: float, end: float, n_rows: float) -> float:
    return float(start + (end - start) * n_rows / (n_rows + _ROWS_TO_TRUST))
