"""Gives a model a rule: answer only where a promised precision holds."""

from dataclasses import dataclass, field, replace
from itertools import compress
from numbers import Real
from pathlib import Path

import numpy as np

from lstmix.analysis.metrics import Outcome
from lstmix.analysis.selective import Cut, is_out_of_reach, lowest_threshold, rows_needed
from lstmix.api.evaluate import check_test_data
from lstmix.core.arrays import Bools, Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, option, quoted
from lstmix.core.results import Result
from lstmix.data import Dataset, Label, ReadOptions, labels_in
from lstmix.data.checks import duplicate_key
from lstmix.data.class_numbers import with_numbers
from lstmix.data.examples import open_examples
from lstmix.data.labels import label_key
from lstmix.data.reading import dataset_of
from lstmix.model.certainty import certainty
from lstmix.model.classifier import Classifier
from lstmix.model.destination import check_destination
from lstmix.model.folder import check_beside, save_model
from lstmix.model.overlap import are_complete, are_seen, merged, share_seen
from lstmix.model.record import Record, Rule

_CONFIDENCE = 0.95
_USUAL_COPIES = 0.1
# Short texts recur by chance.
_USUAL_OVERLAP = 0.01
_RISK = 1 - _CONFIDENCE
# Familiarity is better than the top probability at texts of no class, and worse at confusions.
_FAMILIARITY_WEIGHT = 0.5
# No text is this certain. JSON has no infinity.
_ANSWERS_NOTHING = Cut(threshold=1e9, n_answered=0)


@dataclass(frozen=True)
class Calibrated(Result):
    """Of the `rows`, the share `answered` got a label, and `precision` of those were right.

    With probability `confidence`, the precision on such texts in general is `promised_precision` or more.
    """

    rows: int
    answered: float
    precision: float
    promised_precision: float
    confidence: float
    model: Classifier = field(repr=False, compare=False)

    def __str__(self) -> str:
        return (
            f"The model will answer about {self.answered:.1%} of texts like these {self.rows:,}, on which "
            f"{self.precision:.1%} of its answers were right. With {self.confidence:.0%} confidence, at "
            f"least {100 * self.promised_precision:g}% will be."
        )


def calibrate(
    model: Classifier, data: Dataset, precision: float, reject_label: Label | None, path: Path | None = None
) -> Calibrated:
    """`data` is a random sample of the traffic. `model` is not changed."""
    _check(model, precision, reject_label)
    n_given = len(data.texts)
    data = _unseen(with_numbers(data, model.labels), model)
    warnings = _sample_warnings(data)
    reject_label = _as_in(data, reject_label)
    labels = [label for label in data.labels if label != reject_label]
    in_scope = replace(data, labels=labels or data.labels, unlabeled=[])
    warnings += check_test_data(in_scope, model, path)
    probabilities, is_cut, _ = model.score(data.texts)
    certainties, right = _certainties_and_right(model, probabilities, data)
    if not (cut := lowest_threshold(certainties, right, precision, _RISK)):
        n_seen = n_given - len(data.texts)
        cause = f"{_left_out(n_seen)} " if n_seen else ""
        raise LstmixError(cause + _shortfall(certainties, right, precision))
    rule = Rule(
        precision=precision,
        confidence=_CONFIDENCE,
        familiarity_weight=_FAMILIARITY_WEIGHT,
        threshold=cut.threshold,
        reject_label=reject_label,
        rows=len(right),
        answered=cut.n_answered / len(right),
    )
    ruled = replace(model, record=_record_with(rule, model, data))
    return Calibrated(
        rows=rule.rows,
        answered=rule.answered,
        precision=float(right[ruled.answered(probabilities)].mean()),
        promised_precision=precision,
        confidence=_CONFIDENCE,
        model=ruled,
        warnings=warnings + model.cut_warnings(int(is_cut.sum())),
    )


def _certainties_and_right(
    model: Classifier, probabilities: Floats, data: Dataset
) -> tuple[np.ndarray, Bools]:
    right = Outcome.of(model.task, probabilities, data.labels).right
    return certainty(model.task, probabilities, _FAMILIARITY_WEIGHT), right


def _record_with(rule: Rule, model: Classifier, data: Dataset) -> Record:
    """A program may run an export's small model alone, so that gets a rule of its own for the promise."""
    if not (pairing := model.record.second_opinion):
        return replace(model.record, rule=rule)
    small = model.small()
    certainties, right = _certainties_and_right(small, small.probabilities(data.texts), data)
    cut = lowest_threshold(certainties, right, rule.precision, _RISK) or _ANSWERS_NOTHING
    own_rule = replace(rule, threshold=cut.threshold, answered=cut.n_answered / rule.rows)
    return replace(model.record, rule=own_rule, second_opinion=replace(pairing, rule=rule))


def calibrate_to_folder(
    model: Classifier,
    path: Path,
    options: ReadOptions,
    precision: float,
    reject_label: Label | None,
    out: Path,
    *,
    overwrite: bool,
) -> Calibrated:
    _check(model, precision, reject_label)
    check_beside(model, out)
    check_destination(out, overwrite=overwrite)
    with open_examples(path, options, needs_labels=True) as examples:
        if examples.is_selection:
            raise LstmixError(
                f"{path} is a worksheet, whose rows were picked by `suggest` or `audit`. A promise holds "
                "only if its rows are a random sample of the traffic. Draw and label one."
            )
        data = dataset_of(examples, model.task.rows)
    result = calibrate(model, data, precision, reject_label, path)
    save_model(result.model, out, overwrite=overwrite)
    return result


def _check(model: Classifier, precision: float, reject_label: Label | None) -> None:
    """Finds the mistakes that need no data to find."""
    if not (isinstance(precision, Real) and 0 < precision < 1):
        raise LstmixError(
            f"The precision is a share above 0 and below 1, such as 0.95, and not {quoted(precision)}. "
            "No number of rows can prove a precision of 1."
        )
    if not model.task.is_exclusive:
        raise LstmixError(
            "A multi-label model cannot be calibrated: an empty list of labels is one of its answers, so it "
            f"cannot also stand for no answer. {option('min_confidence')} drops its doubtful labels."
        )
    if reject_label is not None and model.has_label(reject_label):
        raise LstmixError(
            f"{quoted(reject_label)} is one of the model's labels, so it cannot mean no class. "
            f"Leave out {option('reject_label')}, or give those rows another label."
        )


def _unseen(data: Dataset, model: Classifier) -> Dataset:
    """A model does better on the rows that it learned from, or was chosen on, than it will again."""
    advice = "which can prove nothing about new texts. Label a random sample that it has not seen."
    seen = merged(part for each in model.models for part in (each.seen, each.dev_seen))
    is_seen = are_seen(seen, data.texts)
    if not is_seen.any():
        return data
    if is_seen.all():
        raise LstmixError(f"The model was trained or tuned on all of these rows, {advice}")
    # A large model can tell how many of the rows it saw, but not which.
    if not are_complete(seen) and (share := share_seen(seen, data.texts)) > _USUAL_OVERLAP:
        raise LstmixError(f"The model was trained or tuned on about {share:.0%} of these rows, {advice}")
    return replace(
        data,
        texts=list(compress(data.texts, ~is_seen)),
        labels=list(compress(data.labels, ~is_seen)),
        places=list(compress(data.places, ~is_seen)),
        warnings=[*data.warnings, _left_out(int(is_seen.sum()))],
    )


def _left_out(n_seen: int) -> str:
    return f"Left out {counted(n_seen, 'row')} that the model was trained or tuned on."


def _sample_warnings(data: Dataset) -> list[str]:
    warnings = []
    if data.unlabeled:
        warnings.append(
            f"Left out {counted(len(data.unlabeled), 'row')} with no label, so the promise does not cover "
            f"such texts. If they fit no class, label them so, and pass {option('reject_label')}."
        )
    n_copies = len(data.texts) - len(set(map(duplicate_key, data.texts)))
    if n_copies > _USUAL_COPIES * len(data.texts):
        warnings.append(
            f"{counted(n_copies, 'row')} repeat another's text. The promise takes it that new texts do too."
        )
    return warnings


def _as_in(data: Dataset, reject_label: Label | None) -> Label | None:
    """As the rows spell it."""
    if reject_label is None:
        return None
    by_key = {label_key(label): label for label in labels_in(data.labels)}
    if label_key(reject_label) not in by_key:
        raise LstmixError(
            f"No row has the label {quoted(reject_label)}. Check {option('reject_label')}: "
            f"the rows have {listed(by_key.values())}."
        )
    return by_key[label_key(reject_label)]


def _shortfall(certainties: np.ndarray, right: Bools, precision: float) -> str:
    promise = f"a precision of {100 * precision:g}%"
    if is_out_of_reach(certainties, right, precision, _RISK):
        return (
            f"Even the model's surer answers fall clearly short of {promise} on these rows. "
            "Promise less, or train a better model."
        )
    unproved = f"{counted(len(right), 'row')} cannot prove {promise}."
    if needed := rows_needed(certainties, right, precision, _RISK):
        return (
            f"{unproved} If new rows are like these, that takes about {needed - len(right):,} more. "
            "Label them, or promise less."
        )
    return f"{unproved} Nor do they rule it out. Label more rows to find out, or promise less."
