"""Scores a model on labelled texts."""

import os
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from lstmix.analysis.baselines import Baselines, baselines
from lstmix.analysis.metrics import Outcome, score
from lstmix.api.classify import probabilities_of
from lstmix.core.arrays import Floats
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import counted, either, listed
from lstmix.core.outputs import check_output, output_file
from lstmix.core.results import Result, html_table, html_text
from lstmix.data import Dataset, labels_in, match_labels
from lstmix.data.class_numbers import with_numbers
from lstmix.data.row_ids import RowIds
from lstmix.model.classifier import Classifier
from lstmix.model.overlap import merged, share_seen
from lstmix.model.record import TRANSDUCTIVE
from lstmix.tasks.base import metric_name

# Short texts recur by chance.
_NOTABLE_OVERLAP = 0.05


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Result):
    """Scores run from 0 to 1. One that the model's task lacks is `None`.

    `per_label` has each label's `precision`, `recall`, `f1` and `support`. `coverage` has, for several values
    of `min_confidence`, the share of rows answered (`coverage`) and the `accuracy` on those.
    `baselines` has the headline score of the model's `linear` part alone, and of its `majority` label.

    A calibrated model has `answered`, the share of rows that it gave a label, their `precision`, and its
    `promised_precision`. In the other scores, no label is the right answer only for a row of no class.
    """

    rows: int
    accuracy: float
    micro_f1: float
    macro_f1: float
    exact_match: float | None = None
    official_f1: float | None = None
    official_precision: float | None = None
    official_recall: float | None = None
    answered: float | None = None
    precision: float | None = None
    promised_precision: float | None = None
    calibration_error: float
    per_label: dict[str, dict[str, float]]
    coverage: list[dict[str, float]]
    baselines: dict[str, float | None]

    # A task may have a score that is no attribute.
    _scores: dict[str, Any] = field(repr=False, compare=False)
    _model: Classifier = field(repr=False, compare=False)
    _data: Dataset = field(repr=False, compare=False)
    _probabilities: Floats = field(repr=False, compare=False)
    _data_name: str = field(repr=False, compare=False)
    _baselines: Baselines = field(repr=False, compare=False)
    _ids: RowIds | None = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self._scores

    def save_report(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes a web page with plots, confusions and the surest mistakes. It needs the `report` extra."""
        check_report(Path(path), overwrite=overwrite)
        from lstmix.analysis.report import render_report

        folder = self._model.folder
        page = render_report(
            self._model,
            self._data,
            self._probabilities,
            outcome_of(self._model, self._probabilities, self._data),
            self.to_dict(),
            self._baselines,
            self._ids,
            model_name=folder.resolve().name if folder else "model",
            data_name=self._data_name,
            warnings=self.warnings,
        )
        with output_file(Path(path), _report_option(), overwrite=overwrite) as file:
            file.write(page)

    def __str__(self) -> str:
        headline = self._model.task.headline.format(**self.to_dict())
        scores = f"{headline} on {counted(self.rows, 'row')}. Calibration error {self.calibration_error:.3f}."
        if not (rule := self._model.rule):
            return scores
        if self.precision is None:
            return f"Answered no row. {scores}"
        scope = " for each label" if rule.label_thresholds else ""
        promise = f"at a precision of {self.precision:.1%} (promised: {rule.precision:.1%}{scope})"
        return f"Answered {self.answered:.1%} of the rows, {promise}. {scores}"

    @property
    def comparison(self) -> str:
        """A sentence that sets the model beside its baselines, or nothing if it holds none."""
        if len(named := self._baselines.named) == 1:
            return ""
        where = "with every row answered" if self._model.rule else "on the same rows"
        scores = ", ".join(f"{name.lower()} {value:.2%}" for name, value in named.items())
        return f"{metric_name(self._model.task.metric)} {where}: {scores}."

    def __repr__(self) -> str:
        return f"<Evaluation: {self}>"

    def _html(self) -> str:
        rows = [
            [label, *(f"{row[key]:.1%}" for key in ("precision", "recall", "f1")), f"{row['support']:,}"]
            for label, row in self.per_label.items()
        ]
        sentences = html_text(f"{self} {self.comparison}".strip())
        return f"<p>{sentences}</p>" + html_table(["Label", "Precision", "Recall", "F1", "Rows"], rows)


def evaluate(
    model: Classifier, data: Dataset, path: Path | None = None, ids: RowIds | None = None
) -> Evaluation:
    """`path` is where `data` was read from, if from a file. The report shows its mistakes' `ids`."""
    data = by_position(data, model)
    warnings = check_test_data(data, model, path)
    probabilities, is_cut, _ = model.score(data.texts)
    outcome = outcome_of(model, probabilities, data)
    scores = score(outcome)
    simpler = baselines(model, data, probabilities)
    return Evaluation(
        **{each.name: scores[each.name] for each in fields(Evaluation) if each.name in scores},
        **_rule_scores(model, outcome),
        baselines={"linear": simpler.linear, "majority": simpler.majority},
        warnings=warnings + model.cut_warnings(int(is_cut.sum())),
        _scores=scores,
        _model=model,
        _data=data,
        _probabilities=probabilities,
        _data_name=path.resolve().name if path else "test data",
        _baselines=simpler,
        _ids=ids,
    )


def headline_score(model: Classifier, data: Dataset) -> tuple[float, list[str]]:
    """The score, and any warnings. Labels that the model lacks are all missed, as a fold's may be."""
    if not data.texts:
        raise LstmixError("No row has a label, so there is nothing to score.")
    probabilities, warnings = probabilities_of(model, data.texts)
    outcome = outcome_of(model, probabilities, by_position(data, model))
    return outcome.task.scores(outcome.chosen, outcome.targets)[model.task.metric], warnings


def outcome_of(model: Classifier, probabilities: Floats, data: Dataset) -> Outcome:
    """Of the answers that the model really gives, under its rule if it has one."""
    outcome = Outcome.of(model.task, probabilities, data.labels)
    rule = model.rule
    return outcome.under_rule(model.answered(probabilities), rule.reject_label) if rule else outcome


def _rule_scores(model: Classifier, outcome: Outcome) -> dict[str, Any]:
    if not (rule := model.rule):
        return {}
    answered = outcome.chosen.any(1)
    return {
        "answered": float(answered.mean()),
        "precision": float(outcome.right[answered].mean()) if answered.any() else None,
        "promised_precision": rule.precision,
    }


def _report_option() -> str:
    return either(command="--report", python="the report")


def check_report(path: Path, *, overwrite: bool) -> None:
    """Finds, before any work, what would keep a report from being written."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise LstmixError(
            f"The report is a web page, but {path} is not named as one. End its name with .html."
        )
    check_output(path, _report_option(), overwrite=overwrite)
    with extra_needed("report"):
        import_module("lstmix.analysis.report")


def by_position(data: Dataset, model: Classifier) -> Dataset:
    """The columns of a 0/1 matrix with no names stand for the model's labels, in order.

    So do a file's named classes, for a model that knows them by their numbers.
    """
    data = with_numbers(data, model.labels)
    if not (data.from_indicators and data.declared == list(range(len(model.labels)))):
        return data
    labels = [tuple(model.labels[int(column)] for column in labels_in([row])) for row in data.labels]
    return replace(data, labels=list(labels))


def check_test_data(data: Dataset, model: Classifier, path: Path | None) -> list[str]:
    """Refuses data that cannot be scored, and returns the warnings about any other."""
    source = path or "the data"
    if not data.texts:
        instead = either(command="`lstmix predict`", python="`classify`")
        raise LstmixError(f"No row of {source} has a label. Check the label column, or use {instead}.")
    labels = model.labels
    rule = model.rule
    known = {*labels, *([rule.reject_label] if rule and rule.reject_label is not None else [])}
    given = list(labels_in(match_labels(data.labels, list(known))))
    unknown = [label for label in given if label not in known]
    lacking = listed(dict.fromkeys(unknown))
    if unknown and len(unknown) == len(given):
        raise LstmixError(
            f"The labels of {source} ({lacking}) are not the model's ({listed(labels)}). "
            "Check the label column."
        )
    warnings = list(data.warnings)
    if any(each.record.summary.transductive for each in model.models):
        warnings.append(TRANSDUCTIVE)
    seen = merged(each.seen for each in model.models)
    if (share := share_seen(seen, data.texts)) >= _NOTABLE_OVERLAP:
        warnings.append(
            f"The model was trained on about {share:.0%} of these texts, which flatters its scores. "
            "Use rows that it has not seen."
        )
    if unknown:
        warnings.append(
            f"Counted {counted(len(set(unknown)), 'label')} as missed: the model lacks {lacking}."
        )
    if data.unlabeled:
        warnings.append(f"Left out {counted(len(data.unlabeled), 'row')} with no label.")
    return warnings
