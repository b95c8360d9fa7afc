"""The model's answers, as the bytes of a response. These functions block, so `Workers` runs them."""

import json
from dataclasses import replace

from lstmix.api.classify import classify_table
from lstmix.api.explain import explain
from lstmix.data.examples import given_examples
from lstmix.data.predictions import Prediction
from lstmix.model.classifier import Classifier
from lstmix.server.schemas import ExplainRequest, PredictRequest


def predictions(model: Classifier, version: str, request: PredictRequest) -> tuple[bytes, list[Prediction]]:
    """The lines that `lstmix predict` would print, as one array, and its warnings if it would give any."""
    found: list[Prediction] = []
    with given_examples(request.texts, "texts") as examples:
        done = classify_table(
            model,
            examples,
            lambda _, batch: found.extend(batch),
            top_k=request.top_k,
            min_confidence=request.min_confidence,
        )
    body = {"predictions": [prediction.to_dict() for prediction in found], "model_version": version}
    if done.warnings:
        body["warnings"] = done.warnings
    return json.dumps(body, ensure_ascii=False).encode(), found


def explanation(model: Classifier, version: str, request: ExplainRequest) -> bytes:
    found = explain(model, request.text, request.label)
    body = replace(found, others=None).to_dict() | {"model_version": version}
    if found.warnings:
        body["warnings"] = found.warnings
    return json.dumps(body).encode()
