"""Splits labelled rows so that every part has its share of each label. `targets` are [n_rows, n_labels]."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from lstmix.core.arrays import Bools, Ints
from lstmix.tasks.shares import strata


class Fold(NamedTuple):
    kept: Ints
    held_out: Ints


def hold_out(targets: Bools, share: float, seed: int, groups: Sequence[Hashable]) -> Bools:
    """A mask of about `share` of each label's rows, never its last two. A group's rows stay together."""
    members: defaultdict[Hashable, list[int]] = defaultdict(list)
    for row, group in enumerate(groups):
        members[group].append(row)
    parts = list(members.values())
    random = np.random.default_rng(seed)
    kinds = strata(targets)
    left = np.bincount(kinds)
    # Rounding at random gives rare labels their share on average.
    wanted = np.floor(left * share + random.random(len(left)))
    is_held_out = np.zeros(len(targets), bool)
    for index in random.permutation(len(parts)):
        labels, counts = np.unique(kinds[parts[index]], return_counts=True)
        if (counts <= wanted[labels]).all() and (counts < left[labels] - 1).all():
            is_held_out[parts[index]] = True
            wanted[labels] -= counts
            left[labels] -= counts
            if not wanted.any():
                break
    return is_held_out


def folds(targets: Bools, n_folds: int, seed: int, groups: Sequence[Hashable] = ()) -> list[Fold]:
    """Deals the rows out in turn, label by label. A group's rows stay together.

    Unlike scikit-learn's splitters, it takes several labels to a row, and labels with fewer rows than folds.
    """
    order = np.lexsort((np.random.default_rng(seed).random(len(targets)), strata(targets)))
    turns: dict[Hashable, int] = {}
    dealt = [turns.setdefault(groups[row] if groups else row, len(turns)) for row in order.tolist()]
    numbers = np.array(dealt) % n_folds
    return [Fold(order[numbers != number], order[numbers == number]) for number in range(n_folds)]
