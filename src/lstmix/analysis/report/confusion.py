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
    `pairs` are the commonest confusions among all labels, and `taken_for` has each true label's commonest.
    """

    labels: list[Label]
    n_others: int
    has_none: bool
    counts: list[list[int]]
    pairs: list[Pair]
    taken_for: dict[Label, Pair]


def confusion(outcome: Outcome) -> Confusion:
    """The diagonal counts hits. Any other cell counts rows where one label was missed and the other added.

    With one label to a row, that is the usual matrix.
    """
    labels = outcome.task.labels
    chosen = outcome.chosen
    targets = outcome.targets
    errors = (_with_none(targets & ~chosen).T @ _with_none(chosen & ~targets)).toarray()
    errors[-1, -1] = 0
    n_rightly_bare = (~(chosen | targets).any(1)).sum()
    whole = errors + np.diag([*(chosen & targets).sum(0), n_rightly_bare])

    sizes = targets.sum(0) + chosen.sum(0)
    seen = np.flatnonzero(sizes)
    cells = _commonest_first(errors)
    shown = seen.tolist() if len(seen) <= _MAX_SHOWN else _most_confused(cells, sizes)
    others = np.setdiff1d(seen, shown)
    has_none = not (outcome.task.is_exclusive and chosen.any(1).all() and targets.any(1).all())
    groups = [[index] for index in shown] + [list(others)] * bool(len(others)) + [[-1]] * has_none
    counts = [[int(whole[np.ix_(down, across)].sum()) for across in groups] for down in groups]

    names = [*labels, None]
    pairs = [Pair(names[true], names[given], int(errors[true, given])) for true, given in cells]
    # Reversed, so that each label ends up with its commonest.
    taken_for = {pair.true: pair for pair in reversed(pairs) if pair.true is not None}
    shown_labels = [labels[index] for index in shown]
    return Confusion(shown_labels, len(others), has_none, counts, pairs[:_N_PAIRS], taken_for)


def _commonest_first(errors: np.ndarray) -> list[list[int]]:
    """The line and column of each cell that is not 0."""
    cells = np.argwhere(errors)
    return list(cells[np.argsort(-errors[errors > 0], kind="stable")].tolist())


def _most_confused(cells: list[list[int]], sizes: np.ndarray) -> list[int]:
    """The labels of the commonest confusions, side by side. The commonest labels fill any room left."""
    none = len(sizes)
    confused = [index for cell in cells for index in cell if index != none]
    commonest = np.argsort(-sizes, kind="stable").tolist()
    return list(dict.fromkeys(confused + commonest))[:_MAX_SHOWN]


def _with_none(marks: Bools) -> csr_array:
    return csr_array(np.column_stack([marks, ~marks.any(1)])).astype(np.int64)
