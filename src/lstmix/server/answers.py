"""The model's answers, as the bytes of a response. These functions block, so they run on a worker."""

import io
import json
from dataclasses import replace

from lstmix.analysis.explanation import explain
from lstmix.api.classify import decide
from lstmix.data.examples import given_examples
from lstmix.data.writing import Output, json_lines_writer
from lstmix.model.classifier import Classifier, Ensemble
from lstmix.server.schemas import ExplainRequest, PredictRequest


def predictions(model: Classifier, request: PredictRequest) -> bytes:
    """The lines that `lstmix predict` would print, as one array, and its warnings if it would give any."""
    model, lines = _with_own_count(model), io.BytesIO()
    with given_examples(request.texts, "texts") as examples:
        output = Output(examples.table, model.labels, request.top_k, not model.task.is_exclusive)
        with json_lines_writer(lines, output, with_input=False) as write:
            for rows, texts in examples.batches(model.task.name):
                write(rows, decide(model, texts, request.top_k or 1, request.min_confidence))
    warnings = examples.warnings + model.cut_warnings
    rest = f', "warnings": {json.dumps(warnings)}' if warnings else ""
    return b'{"predictions": [%b]%b}' % (b", ".join(lines.getvalue().splitlines()), rest.encode())


def explanation(model: Classifier, request: ExplainRequest) -> bytes:
    return json.dumps(explain(model, request.text, request.label).as_json()).encode()


def _with_own_count(model: Classifier) -> Classifier:
    """A copy that shares the weights, and counts the cut texts of one request alone."""
    if isinstance(model, Ensemble):
        return replace(model, members=[replace(member) for member in model.members])
    return replace(model)
