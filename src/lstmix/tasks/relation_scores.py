"""The official scores of relation extraction: SemEval-2010 Task 8's (scorer 1.2) and TACRED's."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import fsum
from typing import Literal, NamedTuple

from lstmix.core.errors import LstmixError
from lstmix.data.labels import Label

_DIRECTED = re.compile(r"(.+)\((?:e1, ?e2|e2, ?e1)\)")
# The least ambiguous come first.
_NEGATIVES = ("norelation", "norel", "unrelated", "notrelated", "other", "na", "none", "nota", "nil", "null")


class OfficialScores(NamedTuple):
    """Each from 0 to 1. A macro `f1` is the mean of the relations' F1, not the F1 of the two means."""

    precision: float
    recall: float
    f1: float
    average: Literal["macro", "micro"]


def official_scores(
    truth: Sequence[Label],
    predicted: Sequence[Label | None],
    negative: Label | None,
    labels: Iterable[Label] = (),
) -> OfficialScores:
    """OfficialScores every label but `negative`. A prediction of None is a skipped row, which costs recall.

    Labels such as `Cause-Effect(e2,e1)` get SemEval's mean over the relations in `truth`, where a reversed
    direction costs both precision and recall. Any others get TACRED's micro average. Passing all the `labels`
    that a model has keeps that choice from depending on its predictions.
    """
    if len(truth) != len(predicted):
        raise LstmixError(f"There are {len(truth)} true labels but {len(predicted)} predictions.")
    actual = [label for label in truth if label != negative]
    claimed = [label for label in predicted if label is not None and label != negative]
    correct = [label for label, guess in zip(truth, predicted, strict=True) if label == guess != negative]

    matches = {label: _DIRECTED.fullmatch(str(label)) for label in {*actual, *claimed, *labels} - {negative}}
    relations = {label: match[1] for label, match in matches.items() if match}
    if not actual or len(relations) < len(matches):
        return OfficialScores(*_ratios(len(correct), len(claimed), len(actual)), "micro")

    n_correct, n_claimed, n_actual = (
        Counter(relations[label] for label in some) for some in (correct, claimed, actual)
    )
    each = [_ratios(n_correct[name], n_claimed[name], count) for name, count in n_actual.items()]
    precision, recall, f1 = (fsum(ratios) / len(each) for ratios in zip(*each, strict=True))
    return OfficialScores(precision, recall, f1, "macro")


def usual_negative(labels: Iterable[Label]) -> Label | None:
    """The label that means "no relation", if it has a usual name, in any case and punctuation."""
    by_name = {re.sub(r"[\W_]", "", str(label).casefold()): label for label in labels}
    return next((by_name[name] for name in _NEGATIVES if name in by_name), None)


def _ratios(n_correct: int, n_claimed: int, n_actual: int) -> tuple[float, float, float]:
    if not n_correct:
        return 0.0, 0.0, 0.0
    return n_correct / n_claimed, n_correct / n_actual, 2 * n_correct / (n_claimed + n_actual)
