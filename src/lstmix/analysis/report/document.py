"""Gathers the report's parts and fills the template, which escapes every text and label."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from lstmix.analysis.baselines import Baselines
from lstmix.analysis.metrics import Outcome
from lstmix.analysis.report.confusion import confusion
from lstmix.analysis.report.labels import worst_first
from lstmix.analysis.report.masking import MASK
from lstmix.analysis.report.mistakes import surest_mistakes
from lstmix.analysis.report.plots import plots
from lstmix.analysis.report.promise import precisions_seen
from lstmix.core.arrays import Bools, Floats
from lstmix.core.messages import counted, printable
from lstmix.data import Dataset
from lstmix.data.row_ids import RowIds
from lstmix.model.classifier import Classifier
from lstmix.tasks.base import metric_name
from lstmix.tasks.statistics import n_resamples, score_intervals, wilson_interval


def render_report(
    model: Classifier,
    dataset: Dataset,
    probabilities: Floats,
    outcome: Outcome,
    scores: Mapping[str, Any],
    baselines: Baselines,
    ids: RowIds | None,
    *,
    model_name: str,
    data_name: str,
    warnings: Sequence[str],
) -> bytes:
    """`outcome` and `scores` are the evaluation's own. The learning curves need a model loaded whole."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "printable": printable,
        "percent": "{:.1%}".format,
        "probability": _probability,
        "number": "{:,}".format,
    }
    answered = np.asarray(outcome.chosen.any(1) | (not model.rule))
    is_wrong = answered & ~outcome.right
    intervals = score_intervals(outcome.task, outcome.chosen, outcome.targets, model.task.shown_scores)
    confused = confusion(outcome)
    script = (files(__package__) / "report.js").read_text(encoding="utf-8")
    html = environment.get_template("report.html").render(
        model_name=model_name,
        data_name=data_name,
        warnings=warnings,
        record=model.record,
        rule=model.rule,
        seen=precisions_seen(model.rule, outcome) if model.rule else [],
        baselines=baselines,
        metric=metric_name(model.task.metric),
        ids=ids,
        is_exclusive=model.task.is_exclusive,
        unit=dataset.unit,
        scores=scores,
        shown={key: metric_name(key) for key in model.task.shown_scores},
        intervals=intervals | _rule_intervals(answered, outcome.right),
        n_resamples=n_resamples(outcome.targets),
        n_wrong=int(is_wrong.sum()),
        labels=worst_first(outcome, scores["per_label"], confused.taken_for),
        confusion=confused,
        has_linear=any(member.record.calibration.linear for member in model.models),
        plots=plots(
            outcome, answered, [member.history for member in model.models], model.record.summary.comparison
        ),
        script=script,
        # The page's policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        mistakes=surest_mistakes(model, dataset, probabilities, outcome, is_wrong),
        mask=MASK,
    )
    # JSON input can carry half of a surrogate pair.
    return html.encode(errors="backslashreplace")


def _rule_intervals(answered: Bools, is_right: Bools) -> dict[str, tuple[float, float]]:
    samples = {"answered": answered, "precision": is_right[answered]}
    return {key: wilson_interval(int(rows.sum()), len(rows)) for key, rows in samples.items() if len(rows)}


def _probability(value: float) -> str:
    """No model is certain, so rounding must not say that it is."""
    text = f"{value:.1%}"
    return {"100.0%": ">99.9%", "0.0%": "<0.1%"}.get(text, text)
