"""Which of a run's evaluations to keep."""

import math

from pydantic import BaseModel

from lstmix.config.schema import TrainingConfig
from lstmix.core.arrays import Bools
from lstmix.tasks.shares import commonest


class Selection(BaseModel):
    """Keeps the latest weights that are within `tolerance` standard errors of the best.

    On a small dev set the very best score is mostly luck, and later weights have trained for longer.
    """

    best: float = -1.0
    kept_step: int = 0
    n_since_best: int = 0

    def offer(self, step: int, score: float, n_rows: int, config: TrainingConfig) -> bool:
        self.n_since_best = 0 if score > self.best else self.n_since_best + 1
        self.best = max(self.best, score)
        smoothed = (self.best * n_rows + 1) / (n_rows + 2)
        if score < self.best - config.tolerance * math.sqrt(smoothed * (1 - smoothed) / n_rows):
            return False
        self.kept_step = step
        return True


def has_collapsed(chosen: Bools, targets: Bools) -> bool:
    """Whether nearly every choice is the same, which the training `targets` would not lead one to expect."""
    if not len(chosen):
        return False
    usual = commonest(chosen)
    expected = len(chosen) * (targets != usual).any(1).mean()
    return bool(expected >= 5 and (chosen != usual).any(1).sum() <= expected / 10)
