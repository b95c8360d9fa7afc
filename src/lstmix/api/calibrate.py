"""Gives a model a rule: answer only where a promised precision holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lstmix.analysis.metrics import Outcome
from lstmix.analysis.selective import (
    is_out_of_reach,
    label_thresholds,
    lowest_threshold,
    rows_needed,
    shared_threshold,
)
from lstmix.api.sample import Sample, read_sample, sample_of
from lstmix.core.arrays import Bools, Floats, Ints
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, option, quoted
from lstmix.core.results import Result, html_table, html_text
from lstmix.data import Dataset, Label, ReadOptions
from lstmix.model.certainty import certainty
from lstmix.model.classifier import Classifier
from lstmix.model.destination import check_destination
from lstmix.model.folder import check_beside, save_model
from lstmix.model.record import NEVER, Record, Rule

_CONFIDENCE = 0.95
_RISK = 1 - _CONFIDENCE
# People judge a promise by a batch of answers. A label has fewer of those, and any one label may be unlucky,
# so half of the risk is kept back for that.
_RISK_FOR_LABELS = _RISK / 2
# Familiarity is better than the top probability at texts of no class, and worse at confusions.
_FAMILIARITY_WEIGHT = 0.5
# Training spares the work that would not change a label. But it may still decide whether a text goes to a
# person, whose time costs far more. So under a promise, only the surest texts go without a second opinion.
_LEAST_MARGIN = 0.99
_USUAL_PRECISIONS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True)
class Calibrated(Result):
    """Of the `rows`, the share `answered` got a label, and `precision` of those were right.

    With probability `confidence`, the precision on such texts in general is `promised_precision` or more.
    A promise for each label has the labels that are `withheld`, as they cannot keep it.
    """

    rows: int
    answered: float
    precision: float
    promised_precision: float
    confidence: float
    withheld: list[Label] | None
    model: Classifier = field(repr=False, compare=False)

    def __str__(self) -> str:
        scope = "" if self.withheld is None else ", for each label that it gives"
        return (
            f"The model will answer about {self.answered:.1%} of texts like these {self.rows:,}, on which "
            f"{self.precision:.1%} of its answers were right. With {self.confidence:.0%} confidence, at "
            f"least {100 * self.promised_precision:g}% will be{scope}."
        )


@dataclass(frozen=True)
class PrecisionOptions(Result):
    """Each of the `options` is a `precision` that the `rows` can prove, and the share of them `answered`.

    For a promise to each label, an option also has the labels that would be `withheld`.
    """

    rows: int
    confidence: float
    options: list[dict[str, Any]]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.options)

    def __str__(self) -> str:
        what = "one of these precisions" if self.options else "no precision"
        return f"With {self.confidence:.0%} confidence, {counted(self.rows, 'row')} can prove {what}."

    @property
    def table(self) -> list[list[str]]:
        """The headings, and a line for each option."""
        lines = [[f"{each['precision']:g}", f"{each['answered']:.1%}"] for each in self]
        if not any(each.get("withheld") for each in self):
            return [["Precision", "Texts answered"], *lines]
        lines = [[*line, listed(each["withheld"])] for line, each in zip(lines, self, strict=True)]
        return [["Precision", "Texts answered", "Labels never given"], *lines]

    def _html(self) -> str:
        headings, *lines = self.table
        return f"<p>{html_text(self)}</p>" + html_table(headings, lines)


class _Answers(NamedTuple):
    """For each row of a sample: the model's certainty, its likeliest label, and whether that is right."""

    certainties: np.ndarray
    guesses: Ints
    right: Bools
    labels: list[Label]
    familiarity_weight: float


def calibrate(
    model: Classifier,
    data: Dataset,
    precision: float,
    reject_label: Label | None,
    path: Path | None = None,
    *,
    per_label: bool = False,
) -> Calibrated:
    """`data` is a random sample of the traffic. `model` is not changed."""
    _check_precision(precision)
    _check_model(model, reject_label)
    sample = sample_of(model, data, reject_label, path)
    model = model.with_more_care(_LEAST_MARGIN)
    probabilities, is_cut, _ = model.score(sample.data.texts)
    answers = _answers(model, probabilities, sample, per_label)
    rule = _rule(answers, sample, precision, per_label)
    if not rule.answered:
        raise LstmixError(f"{sample.left_out} {_shortfall(answers, precision, per_label)}".strip())
    ruled = replace(model, record=_record_with(rule, model, sample))
    return Calibrated(
        rows=rule.rows,
        answered=rule.answered,
        precision=float(answers.right[ruled.answered(probabilities)].mean()),
        promised_precision=precision,
        confidence=_CONFIDENCE,
        withheld=rule.withheld(model.labels) if per_label else None,
        model=ruled,
        warnings=sample.warnings + model.cut_warnings(int(is_cut.sum())) + _withheld_warnings(answers, rule),
    )


def calibrate_to_folder(
    model: Classifier,
    path: Path,
    options: ReadOptions,
    precision: float,
    reject_label: Label | None,
    out: Path,
    *,
    per_label: bool,
    overwrite: bool,
) -> Calibrated:
    _check_precision(precision)
    _check_model(model, reject_label)
    check_beside(model, out)
    check_destination(out, overwrite=overwrite)
    data = read_sample(model, path, options)
    result = calibrate(model, data, precision, reject_label, path, per_label=per_label)
    save_model(result.model, out, overwrite=overwrite)
    return result


def precision_options(
    model: Classifier,
    data: Dataset,
    reject_label: Label | None,
    path: Path | None = None,
    *,
    per_label: bool = False,
) -> PrecisionOptions:
    """What `calibrate` would give at each usual precision, less those that it would refuse."""
    _check_model(model, reject_label)
    sample = sample_of(model, data, reject_label, path)
    model = model.with_more_care(_LEAST_MARGIN)
    probabilities, is_cut, _ = model.score(sample.data.texts)
    answers = _answers(model, probabilities, sample, per_label)
    options = [
        {"precision": precision, "answered": rule.answered}
        | ({"withheld": rule.withheld(model.labels)} if per_label else {})
        for precision in _USUAL_PRECISIONS
        if (rule := _rule(answers, sample, precision, per_label)).answered
    ]
    warnings = sample.warnings + model.cut_warnings(int(is_cut.sum()))
    if not options:
        warnings.append(_shortfall(answers, min(_USUAL_PRECISIONS), per_label))
    return PrecisionOptions(len(answers.right), _CONFIDENCE, options, warnings=warnings)


def _answers(model: Classifier, probabilities: Floats, sample: Sample, per_label: bool) -> _Answers:
    # With no rows of no class, all that holds a label back is its confusions.
    weight = 0.0 if per_label and sample.reject_label is None else _FAMILIARITY_WEIGHT
    return _Answers(
        certainty(model.task, probabilities, weight),
        probabilities.argmax(1),
        Outcome.of(model.task, probabilities, sample.data.labels).right,
        model.labels,
        weight,
    )


def _rule(answers: _Answers, sample: Sample, precision: float, per_label: bool) -> Rule:
    """One that answers nothing, if the rows prove no other."""
    certainties, guesses, right, labels, familiarity_weight = answers
    answers_nothing = Rule(
        precision=precision,
        confidence=_CONFIDENCE,
        familiarity_weight=familiarity_weight,
        threshold=NEVER,
        reject_label=sample.reject_label,
        rows=len(right),
        answered=0.0,
    )
    if not per_label:
        if not (cut := lowest_threshold(certainties, right, precision, _RISK)):
            return answers_nothing
        return replace(answers_nothing, threshold=cut.threshold, answered=cut.n_answered / len(right))
    cuts = label_thresholds(certainties, right, guesses, precision, _RISK_FOR_LABELS)
    # One threshold cannot hold a label back, so it needs every label to have passed.
    shared = shared_threshold(cuts.values()) if len(cuts) == len(labels) else None
    return replace(
        answers_nothing,
        threshold=NEVER if shared is None else shared,
        label_thresholds=[cuts[index].threshold if index in cuts else NEVER for index in range(len(labels))],
        answered=sum(cut.n_answered for cut in cuts.values()) / len(right),
    )


def _record_with(rule: Rule, model: Classifier, sample: Sample) -> Record:
    """A program may run an export's small model alone, so that gets a rule of its own for the promise."""
    if not (pairing := model.record.second_opinion):
        return replace(model.record, rule=rule)
    small = model.small()
    per_label = bool(rule.label_thresholds)
    answers = _answers(small, small.probabilities(sample.data.texts), sample, per_label)
    own_rule = _rule(answers, sample, rule.precision, per_label)
    return replace(model.record, rule=own_rule, second_opinion=replace(pairing, rule=rule))


def _check_precision(precision: float) -> None:
    if not (isinstance(precision, Real) and 0 < precision < 1):
        raise LstmixError(
            f"The precision is a share above 0 and below 1, such as 0.95, and not {quoted(precision)}. "
            "No number of rows can prove a precision of 1."
        )


def _check_model(model: Classifier, reject_label: Label | None) -> None:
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


def _withheld_warnings(answers: _Answers, rule: Rule) -> list[str]:
    """The labels that the model gets wrong need another cure than those with too few rows."""
    weak = []
    unproved = []
    for label in rule.withheld(answers.labels):
        rows = answers.guesses == answers.labels.index(label)
        if rows.any() and is_out_of_reach(
            answers.certainties[rows], answers.right[rows], rule.precision, _RISK
        ):
            weak.append(label)
        else:
            unproved.append(label)
    causes = (
        (weak, "even its surer answers fall clearly short. Promise less, or train a better model."),
        (unproved, "the rows are too few to prove the promise there. Label more, or promise less."),
    )
    return [f"The model will never give {listed(labels)}: {cause}" for labels, cause in causes if labels]


def _shortfall(answers: _Answers, precision: float, per_label: bool) -> str:
    certainties, guesses, right, *_ = answers
    promise = f"a precision of {100 * precision:g}%{' for even one label' if per_label else ''}"
    groups = [guesses == index for index in np.unique(guesses)] if per_label else [np.ones(len(right), bool)]
    if all(is_out_of_reach(certainties[rows], right[rows], precision, _RISK) for rows in groups):
        return (
            f"Even the model's surer answers fall clearly short of {promise} on these rows. "
            "Promise less, or train a better model."
        )
    unproved = f"{counted(len(right), 'row')} cannot prove {promise}."
    # A sample that grows brings each label its share of the new rows.
    risk = _RISK_FOR_LABELS / len(groups) if per_label else _RISK
    totals = [
        round(needed / rows.mean())
        for rows in groups
        if (needed := rows_needed(certainties[rows], right[rows], precision, risk))
    ]
    if totals:
        return (
            f"{unproved} If new rows are like these, that takes about {min(totals) - len(right):,} more. "
            "Label them, or promise less."
        )
    return f"{unproved} Nor do they rule it out. Label more rows to find out, or promise less."
