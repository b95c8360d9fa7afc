"""Which of a run's evaluations to keep, and what its held-out rows say about it."""

import math

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest

from lstmix.config.schema import TrainingConfig
from lstmix.core.arrays import Bools
from lstmix.model.record import Comparison
from lstmix.tasks.base import Task
from lstmix.tasks.shares import commonest

_MIN_ROWS_TO_TELL = 100
_N_RESAMPLES = 200
_WORSE = "The model is worse than"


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


def compare(task: Task, model: Bools, linear: Bools | None, majority: Bools, targets: Bools) -> Comparison:
    """`model` and `linear` are choices for every held-out row. `majority` [n_labels] is a constant one."""

    def score(chosen: Bools) -> float:
        return task.scores(chosen, targets)[task.metric]

    constant = np.broadcast_to(majority, targets.shape)
    name, other = ("the commonest label", constant) if linear is None else ("the linear baseline", linear)
    saved = (other != targets).sum(1) - (model != targets).sum(1)
    wins = int((saved > 0).sum())
    losses = int((saved < 0).sum())
    is_ahead = score(model) > score(other)
    is_clear = wins != losses and binomtest(wins, wins + losses).pvalue < 0.05  # McNemar's exact test.
    if score(model) <= score(constant):
        verdict = "The model is no better than always giving the commonest label."
    elif is_clear and is_ahead == (wins > losses):
        verdict = f"The model is better than {name}." if is_ahead else f"{_WORSE} {name}."
    elif len(targets) < _MIN_ROWS_TO_TELL:
        verdict = f"These rows are too few to tell the model from {name}."
    elif is_ahead:
        verdict = f"The model is ahead of {name}, but these rows are too few to rule out chance."
    else:
        verdict = f"The model is no better than {name} on these rows."
    return Comparison(
        rows=len(targets),
        metric=task.metric,
        model=score(model),
        majority=score(constant),
        linear=None if linear is None else score(linear),
        verdict=verdict,
        interval=_interval(task, model, targets),
    )


def _interval(task: Task, chosen: Bools, targets: Bools) -> tuple[float, float]:
    """At 95%: Wilson's for accuracy, and by the bootstrap for an F1."""
    if task.metric == "accuracy":
        wilson = binomtest(int((chosen == targets).all(1).sum()), len(targets)).proportion_ci(method="wilson")
        return float(wilson.low), float(wilson.high)
    samples = np.random.default_rng(0).integers(len(targets), size=(_N_RESAMPLES, len(targets)))
    scores = [task.scores(chosen[rows], targets[rows])[task.metric] for rows in samples]
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(low), float(high)


def is_bad_news(comparison: Comparison) -> bool:
    """Whether the model learned nothing, or clearly less than the linear baseline."""
    return comparison.model <= comparison.majority or comparison.verdict.startswith(_WORSE)
