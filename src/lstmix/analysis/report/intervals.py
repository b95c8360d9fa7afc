"""How far the scores might move on another sample of rows."""

import numpy as np
from scipy.stats import binomtest

from lstmix.analysis.metrics import Outcome

_MIN_RESAMPLES = 100
_MAX_RESAMPLES = 1_000
# Resamples times rows times labels, with a row's fixed cost counted in labels. It bounds a large file's wait.
_MAX_CELLS = 300_000_000
_ROW_COST = 20


def n_resamples(outcome: Outcome) -> int:
    n_rows, n_labels = outcome.targets.shape
    affordable = round(_MAX_CELLS // (n_rows * (n_labels + _ROW_COST)), -2)
    return min(max(affordable, _MIN_RESAMPLES), _MAX_RESAMPLES)


def score_intervals(outcome: Outcome) -> dict[str, tuple[float, float]]:
    """A 95% interval for each of the task's scores: the centred bootstrap's, or Wilson's for accuracy.

    The bootstrap would call ten right answers out of ten a certain 100%.
    """
    rng = np.random.default_rng(0)
    n_rows = len(outcome.targets)
    samples = (rng.integers(n_rows, size=n_rows) for _ in range(n_resamples(outcome)))
    each = [outcome.task.scores(outcome.chosen[rows], outcome.targets[rows]) for rows in samples]
    bounds = {}
    for name, score in outcome.task.scores(outcome.chosen, outcome.targets).items():
        # A resample that loses a rare label averages over the rest, so macro scores need centring.
        low, middle, high = np.quantile([scores[name] for scores in each], [0.025, 0.5, 0.975])
        bounds[name] = (np.array([low, high]) + score - middle).clip(0, 1)
    bounds["accuracy"] = bounds["exact_match"] = share_interval(int(outcome.right.sum()), n_rows)
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}


def share_interval(n_right: int, n_rows: int) -> np.ndarray:
    return np.array(binomtest(n_right, n_rows).proportion_ci(method="wilson"))
