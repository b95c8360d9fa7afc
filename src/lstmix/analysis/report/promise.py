"""Whether a calibrated model kept its promise on the rows of a report."""

from typing import Literal, NamedTuple

import numpy as np

from lstmix.analysis.metrics import Outcome
from lstmix.core.arrays import Bools
from lstmix.data import Label
from lstmix.model.record import Rule
from lstmix.tasks.statistics import wilson_interval


class Seen(NamedTuple):
    """The precision of `n_given` answers: those with one `label`, or all of them.

    It is "unsure" if it is below the promise, by no more than chance could explain.
    """

    label: Label | None
    n_given: int
    precision: float
    interval: tuple[float, float]
    verdict: Literal["kept", "unsure", "missed"]


def precisions_seen(rule: Rule, outcome: Outcome) -> list[Seen]:
    """One for each group of answers that the promise is for, the lowest first. An empty group has none."""

    def seen(label: Label | None, right: Bools) -> Seen:
        precision = float(right.mean())
        interval = wilson_interval(int(right.sum()), len(right))
        if precision >= rule.precision:
            return Seen(label, len(right), precision, interval, "kept")
        return Seen(
            label, len(right), precision, interval, "unsure" if interval[1] >= rule.precision else "missed"
        )

    groups: dict[Label | None, Bools] = {None: np.asarray(outcome.chosen.any(1))}
    if rule.label_thresholds:
        groups = dict(zip(outcome.task.labels, outcome.chosen.T, strict=True))
    right = outcome.right
    each = (seen(label, right[rows]) for label, rows in groups.items() if rows.any())
    return sorted(each, key=lambda group: group.precision)
