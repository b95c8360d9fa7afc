"""The one number by which a calibrated model decides whether to answer."""

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.tasks.base import Task


def certainty(task: Task, probabilities: Floats, familiarity_weight: float) -> np.ndarray:
    """[n_texts]: the log-odds of the likeliest label, plus the text's familiarity times its weight."""
    ordered = np.sort(probabilities.astype(float).clip(1e-30), axis=1)
    log_odds = np.log(ordered[:, -1] / ordered[:, :-1].sum(1))
    return np.asarray(log_odds + familiarity_weight * task.familiarity(probabilities))
