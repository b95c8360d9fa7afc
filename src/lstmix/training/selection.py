"""Which of a run's evaluations to keep, and what its held-out rows say about it."""

import math

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest

from lstmix.config import TrainingConfig
from lstmix.model.record import Comparison
from lstmix.text.sequences import Ints

_MIN_ROWS_TO_TELL = 100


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


def has_collapsed(predicted: Ints, label_counts: Ints) -> bool:
    """Whether nearly every prediction is one label, which the labels' shares would not lead one to expect."""
    if not len(predicted):
        return False
    counts = np.bincount(predicted)
    n_others, share = len(predicted) - counts.max(), label_counts[counts.argmax()] / label_counts.sum()
    expected = len(predicted) * (1 - share)
    return bool(expected >= 5 and n_others <= expected / 10)


def compare(model: Ints, linear: Ints | None, majority: int, targets: Ints) -> Comparison:
    """Each of `model` and `linear` is a prediction for every held-out row."""
    ours, constant = model == targets, targets == majority
    rival = None if linear is None else linear == targets
    name, other = ("the commonest label", constant) if rival is None else ("the linear baseline", rival)
    wins, losses = int((ours & ~other).sum()), int((other & ~ours).sum())
    is_clear = wins != losses and binomtest(wins, wins + losses).pvalue < 0.05  # McNemar's exact test.
    if ours.sum() <= constant.sum():
        verdict = "The model is no better than always giving the commonest label."
    elif is_clear:
        verdict = f"The model is {'better' if wins > losses else 'worse'} than {name}."
    elif len(targets) < _MIN_ROWS_TO_TELL:
        verdict = f"These rows are too few to tell the model from {name}."
    elif wins > losses:
        verdict = f"The model is ahead of {name}, but these rows are too few to rule out chance."
    else:
        verdict = f"The model is no better than {name} on these rows."
    return Comparison(
        rows=len(targets),
        model=float(ours.mean()),
        majority=float(constant.mean()),
        linear=None if rival is None else float(rival.mean()),
        verdict=verdict,
    )
