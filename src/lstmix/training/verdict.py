"""Whether a model beats its baselines on the held-out rows."""

from typing import NamedTuple

import numpy as np

from lstmix.core.arrays import Bools
from lstmix.model.record import Comparison
from lstmix.tasks.base import Task
from lstmix.tasks.statistics import SIGNIFICANCE_LEVEL, mcnemar_p_value, score_intervals

_MIN_ROWS_TO_TELL = 100


class Verdict(NamedTuple):
    """It `is_bad_news` if the model learned nothing, or clearly less than the linear baseline."""

    comparison: Comparison
    is_bad_news: bool


def judge(task: Task, model: Bools, linear: Bools | None, majority: Bools, targets: Bools) -> Verdict:
    """`model` and `linear` are choices for every held-out row. `majority` [n_labels] is a constant one."""

    def score(chosen: Bools) -> float:
        return task.scores(chosen, targets)[task.metric]

    constant = np.broadcast_to(majority, targets.shape)
    name, other = ("the commonest label", constant) if linear is None else ("the linear baseline", linear)
    saved = (other != targets).sum(1) - (model != targets).sum(1)
    wins = int((saved > 0).sum())
    losses = int((saved < 0).sum())
    is_useless = score(model) <= score(constant)
    is_ahead = score(model) > score(other)
    is_clear = mcnemar_p_value(wins, losses) < SIGNIFICANCE_LEVEL and is_ahead == (wins > losses)
    if is_useless:
        sentence = "The model is no better than always giving the commonest label."
    elif is_clear:
        sentence = f"The model is {'better' if is_ahead else 'worse'} than {name}."
    elif len(targets) < _MIN_ROWS_TO_TELL:
        sentence = f"These rows are too few to tell the model from {name}."
    elif is_ahead:
        sentence = f"The model is ahead of {name}, but these rows are too few to rule out chance."
    else:
        sentence = f"The model is no better than {name} on these rows."
    comparison = Comparison(
        rows=len(targets),
        metric=task.metric,
        model=score(model),
        majority=score(constant),
        linear=None if linear is None else score(linear),
        verdict=sentence,
        interval=score_intervals(task, model, targets, (task.metric,))[task.metric],
    )
    return Verdict(comparison, is_bad_news=is_useless or (is_clear and not is_ahead))
