"""Which labels are taken for which."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lstmix.analysis.metrics import Outcome
from lstmix.core.arrays import Bools
from lstmix.data import Label

_MAX_SHOWN = 20
_N_PAIRS = 10


class Pair(NamedTuple):
    """`None` is no label at all."""

    true: Label | None
    given: Label | None
    n_rows: int


@dataclass(frozen=True)
class Confusion:
    """`counts` has true labels down and given labels across.

    After `labels` come one line for all `n_others` labels, if any, and one for "none", if `has_none`.
    `pairs` are the commonest confusions among all labels.
    """

    labels: list[Label]
    n_others: int
    has_none: bool
    counts: list[list[int]]
    pairs: list[Pair]


def confusion(outcome: Outcome) -> Confusion:
    """The diagonal counts hits. Any other cell counts rows where one label was missed and the other added.

    With one label to a row, that is the usual matrix.
    """
    labels = outcome.task.labels
    chosen = outcome.chosen
    targets = outcome.targets
    errors = (_with_none(targets & ~chosen).T @ _with_none(chosen & ~targets)).toarray()
    errors[-1, -1] = 0
    whole = errors + np.diag([*(chosen & targets).sum(0), 0])

    sizes = targets.sum(0) + chosen.sum(0)
    seen = np.flatnonzero(sizes)
    shown = np.sort(seen[np.argsort(-sizes[seen], kind="stable")[:_MAX_SHOWN]])
    others = np.setdiff1d(seen, shown)
    has_none = not outcome.task.is_exclusive
    groups = [[index] for index in shown] + [list(others)] * bool(len(others)) + [[-1]] * has_none
    counts = [[int(whole[np.ix_(down, across)].sum()) for across in groups] for down in groups]

    names = [*labels, None]
    commonest = (divmod(cell, len(names)) for cell in np.argsort(-errors, None, "stable")[:_N_PAIRS])
    pairs = [Pair(names[i], names[j], int(errors[i, j])) for i, j in commonest if errors[i, j]]
    return Confusion([labels[index] for index in shown], len(others), has_none, counts, pairs)


def _with_none(marks: Bools) -> csr_array:
    return csr_array(np.column_stack([marks, ~marks.any(1)])).astype(np.int64)
