"""Selective classification: the lowest threshold above which a promised precision provably holds.

Each threshold gets an exact binomial test, as in Geifman and El-Yaniv (2017). They are tested from the
strictest down until one fails, which costs nothing for their number (Angelopoulos et al., 2021). An early
error would end that at once, so the descent has several starts, which share the risk. A descent that passes
a later start takes on its share too (Wiens, 2003).

For a promise to each label, the rows that would be given a label have a descent of their own. The labels
share the risk in the same way, so that the guarantee is for all of them at once.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from lstmix.core.arrays import Bools, Ints

_MAX_STARTS = 4
_MAX_ROWS = 10_000_000


class Cut(NamedTuple):
    """The `n_answered` surest rows have a certainty of `threshold` or more.

    Every threshold from there up to `strictest` passed its test too.
    """

    threshold: float
    n_answered: int
    strictest: float


def lowest_threshold(certainty: np.ndarray, right: Bools, precision: float, risk: float) -> Cut | None:
    """`risk` is the chance, over samples of rows, of a threshold above which the true precision is lower."""
    return _descend(certainty, right, precision, risk)[0]


def label_thresholds(
    certainty: np.ndarray, right: Bools, guesses: Ints, precision: float, risk: float
) -> dict[int, Cut]:
    """A cut for each of the labels in `guesses` that passes. `risk` is the chance that any of them misses.

    The commonest label goes first. Each takes an even share of the risk that is left, among the labels that
    have rows enough to pass (Tarone, 1990), and hands back what reaches the end of its descent.
    """
    counts = np.bincount(guesses)
    labels = np.argsort(-counts, kind="stable")
    flawless_p_values = precision ** counts[labels]
    cuts = {}
    for rank, label in enumerate(labels.tolist()):
        even_shares = risk / np.arange(1, len(labels) - rank + 1)
        if not (n_able := np.count_nonzero(flawless_p_values[rank:] <= even_shares)):
            break
        rows = guesses == label
        share = risk / n_able
        cut, unspent = _descend(certainty[rows], right[rows], precision, share)
        risk = risk - share + unspent
        if cut:
            cuts[label] = cut
    return cuts


def shared_threshold(cuts: Collection[Cut]) -> float | None:
    """The lowest that passed in every descent. Stricter is not enough: the surest rows may err the most."""
    threshold = max(cut.threshold for cut in cuts)
    return threshold if all(threshold <= cut.strictest for cut in cuts) else None


def _descend(certainty: np.ndarray, right: Bools, precision: float, risk: float) -> tuple[Cut | None, float]:
    """The lowest cut that passes, and the part of `risk` that passed every test on its way."""
    order = np.argsort(-certainty, kind="stable")
    ranked = certainty[order]
    # A threshold cannot part rows that are equally sure.
    sizes = np.flatnonzero(np.append(ranked[1:] < ranked[:-1], True)) + 1
    n_wrong = np.cumsum(~right[order])[sizes - 1]
    p_values = binom.cdf(n_wrong, sizes, 1 - precision)
    starts = _starts(len(right), precision, risk)
    shares = np.bincount(np.searchsorted(sizes, starts), minlength=len(sizes)) * risk / len(starts)

    best: Cut | None = None
    allowed = 0.0
    for size, p_value, share in zip(sizes.tolist(), p_values.tolist(), shares.tolist(), strict=True):
        threshold = float(ranked[size - 1])
        strictest = best.strictest if best and allowed else threshold
        allowed += share
        if allowed and p_value <= allowed:
            best = Cut(threshold, size, strictest)
        else:
            allowed = 0.0
    return best, allowed


def rows_needed(certainty: np.ndarray, right: Bools, precision: float, risk: float) -> int | None:
    """About how many rows would do, if further ones are like these. `None` if these err too often to say."""
    order = np.argsort(-certainty, kind="stable")
    n_rows = len(right)
    while n_rows < _MAX_ROWS:
        n_rows = math.ceil(1.1 * n_rows)
        starts = np.array(_starts(n_rows, precision, risk))
        seen = np.ceil(starts * len(right) / n_rows).astype(int)
        error_rates = np.cumsum(~right[order])[seen - 1] / seen
        if binom.cdf(np.ceil(starts * error_rates), starts, 1 - precision).min() <= risk / len(starts):
            return n_rows
    return None


def is_out_of_reach(certainty: np.ndarray, right: Bools, precision: float, risk: float) -> bool:
    """Whether every start has more errors than chance explains, so that more rows would fail too."""
    order = np.argsort(-certainty, kind="stable")
    sizes = np.ceil(len(right) / 2 ** np.arange(_MAX_STARTS)).astype(int)
    n_wrong = np.cumsum(~right[order])[sizes - 1]
    return bool(binom.sf(n_wrong - 1, sizes, 1 - precision).max() <= risk)


def _starts(n_rows: int, precision: float, risk: float) -> list[int]:
    """All of the rows, the surest half, quarter and so on, while as few could pass with no error."""
    starts = [n_rows]
    while len(starts) < _MAX_STARTS and precision ** (starts[-1] // 2) <= risk / (len(starts) + 1):
        starts.append(starts[-1] // 2)
    return starts
