"""Each label's scores, the worst first."""

from collections.abc import Mapping
from typing import NamedTuple

from lstmix.analysis.metrics import Outcome
from lstmix.analysis.report.confusion import Pair
from lstmix.data import Label


class LabelScores(NamedTuple):
    """A score is `None` where no row bears on it. `taken_for` is the label's commonest confusion."""

    label: Label
    f1: float | None
    precision: float | None
    recall: float | None
    n_rows: int
    n_given: int
    taken_for: Pair | None


def worst_first(
    outcome: Outcome, per_label: Mapping[str, Mapping[str, float]], taken_for: Mapping[Label, Pair]
) -> list[LabelScores]:
    """Of labels with the same F1, the one with more rows goes first."""

    def scores(label: Label, n_given: int) -> LabelScores:
        own = per_label[str(label)]
        n_rows = int(own["support"])
        return LabelScores(
            label,
            own["f1"] if n_rows or n_given else None,
            own["precision"] if n_given else None,
            own["recall"] if n_rows else None,
            n_rows,
            n_given,
            taken_for.get(label),
        )

    each = map(scores, outcome.task.labels, outcome.chosen.sum(0).tolist())
    return sorted(each, key=lambda row: (row.f1 is None, row.f1 or 0, -row.n_rows))
