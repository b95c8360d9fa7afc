"""The model's answers, as the bytes of a response. These functions block, so they run on a worker."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lstmix.api.classify import classify_table
from lstmix.api.explain import explain
from lstmix.data.examples import given_examples
from lstmix.data.predictions import Prediction
from lstmix.model.classifier import Classifier
from lstmix.server.schemas import ExplainRequest, PredictRequest


def predictions(model: Classifier, request: PredictRequest) -> bytes:
    """The lines that `lstmix predict` would print, as one array, and its warnings if it would give any."""
    lines: list[dict[str, Any]] = []

    def keep(_: object, batch: Sequence[Prediction]) -> None:
        lines.extend(prediction.to_dict() for prediction in batch)

    with given_examples(request.texts, "texts") as examples:
        done = classify_table(
            model, examples, keep, top_k=request.top_k, min_confidence=request.min_confidence
        )
    body = {"predictions": lines} | ({"warnings": done.warnings} if done.warnings else {})
    return json.dumps(body, ensure_ascii=False).encode()


def explanation(model: Classifier, request: ExplainRequest) -> bytes:
    found = explain(model, request.text, request.label)
    return json.dumps(replace(found, others=None).to_dict()).encode()
