"""Gathers the report's parts and fills the template, which escapes every text and label."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from lstmix.analysis.metrics import Outcome, score
from lstmix.analysis.report.confusion import confusion
from lstmix.analysis.report.labels import worst_first
from lstmix.analysis.report.mistakes import surest_mistakes
from lstmix.analysis.report.plots import plots
from lstmix.core.arrays import Floats
from lstmix.core.messages import counted, printable
from lstmix.data import Dataset
from lstmix.model.classifier import Classifier
from lstmix.tasks.base import metric_name
from lstmix.tasks.statistics import n_resamples, score_intervals


def render_report(
    model: Classifier,
    dataset: Dataset,
    probabilities: Floats,
    *,
    model_name: str,
    data_name: str,
    warnings: Sequence[str],
) -> bytes:
    """`probabilities` are the model's for `dataset.texts`. The learning curves need a model loaded whole."""
    outcome = Outcome.of(model.task, probabilities, dataset.labels)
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
        "number": "{:,}".format,
    }
    scores = score(outcome)
    confused = confusion(outcome)
    script = (files(__package__) / "sorting.js").read_text(encoding="utf-8")
    html = environment.get_template("report.html").render(
        model_name=model_name,
        data_name=data_name,
        warnings=warnings,
        record=model.record,
        is_exclusive=model.task.is_exclusive,
        unit=dataset.unit,
        scores=scores,
        shown={key: metric_name(key) for key in model.task.shown_scores},
        intervals=score_intervals(outcome.task, outcome.chosen, outcome.targets, model.task.shown_scores),
        n_resamples=n_resamples(outcome.targets),
        n_wrong=int((~outcome.right).sum()),
        labels=worst_first(outcome, scores["per_label"], confused.taken_for),
        confusion=confused,
        is_blend=any(member.record.calibration.linear for member in model.models),
        plots=plots(outcome, [member.history for member in model.models], model.record.summary.comparison),
        script=script,
        # The page's policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        mistakes=surest_mistakes(model, dataset, probabilities, outcome),
    )
    # JSON input can carry half of a surrogate pair.
    return html.encode(errors="backslashreplace")
