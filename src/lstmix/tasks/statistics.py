"""How far a score might move on another sample of rows, and whether two scores differ by chance."""

import numpy as np
from scipy.stats import binomtest

from lstmix.core.arrays import Bools
from lstmix.tasks.base import Task

SIGNIFICANCE_LEVEL = 0.05

_MIN_RESAMPLES = 100
_MAX_RESAMPLES = 1_000
# Resamples times rows times labels, with a row's fixed cost counted in labels. It bounds a large file's wait.
_MAX_CELLS = 300_000_000
_ROW_COST = 20


def wilson_interval(n_right: int, n_rows: int) -> tuple[float, float]:
    """At 95%."""
    low, high = binomtest(n_right, n_rows).proportion_ci(method="wilson")
    return float(low), float(high)


def mcnemar_p_value(n_wins: int, n_losses: int) -> float:
    """The chance of so uneven a split between equally good models, by the exact test."""
    return float(binomtest(n_wins, n_wins + n_losses).pvalue) if n_wins + n_losses else 1.0


def n_resamples(targets: Bools) -> int:
    n_rows, n_labels = targets.shape
    affordable = round(_MAX_CELLS // (n_rows * (n_labels + _ROW_COST)), -2)
    return int(min(max(affordable, _MIN_RESAMPLES), _MAX_RESAMPLES))


def score_intervals(
    task: Task, chosen: Bools, targets: Bools, names: tuple[str, ...]
) -> dict[str, tuple[float, float]]:
    """A 95% interval for each of the scores in `names`: Wilson's for accuracy, or else the bootstrap's.

    The bootstrap would call ten right answers out of ten a certain 100%.
    """
    n_rows = len(targets)
    wilson = wilson_interval(int((chosen == targets).all(1).sum()), n_rows)
    intervals = {name: wilson for name in names if name in ("accuracy", "exact_match")}
    if len(intervals) == len(names):
        return intervals
    random = np.random.default_rng(0)
    samples = (random.integers(n_rows, size=n_rows) for _ in range(n_resamples(targets)))
    resampled = [task.scores(chosen[rows], targets[rows]) for rows in samples]
    actual = task.scores(chosen, targets)
    for name in set(names) - set(intervals):
        low, middle, high = np.quantile([scores[name] for scores in resampled], [0.025, 0.5, 0.975])
        # A resample that loses a rare label averages over the rest, so macro scores need centring.
        shift = actual[name] - middle
        intervals[name] = (float(max(low + shift, 0)), float(min(high + shift, 1)))
    return intervals
