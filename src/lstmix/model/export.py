"""Turns a model into its ONNX export, and checks the one against the other."""

from dataclasses import replace
from typing import NamedTuple

from lstmix.errors import LstmixError
from lstmix.model.classifier import Classifier, Ensemble, Model
from lstmix.model.folder import model_files, model_from
from lstmix.model.onnx_graph import build_graph
from lstmix.model.onnx_network import OnnxNetwork

MAX_FP32_DIFFERENCE = 1e-3


class Agreement(NamedTuple):
    """The share of texts that get the same labels, and the largest difference in any score."""

    labels: float
    difference: float


def export(model: Classifier, *, int8: bool) -> Classifier:
    """The export as it will be loaded, rounding and all."""
    if model.record.export:
        raise LstmixError("This model is an export already. Export the folder that training wrote.")
    return model_from(dict(model_files(_converted(model, int8))).get, "cpu", "that was exported")


def _converted(model: Classifier, int8: bool) -> Classifier:
    record = model.record.model_copy(update={"export": "int8" if int8 else "fp32"})
    if isinstance(model, Ensemble):
        return replace(model, record=record, members=[_single(member, int8) for member in model.members])
    return _single(model, int8) if isinstance(model, Model) else model


def _single(model: Model, int8: bool) -> Model:
    if model.record.contextual:
        raise LstmixError(
            f"This model reads the contextual features of {model.record.settings.vectors.contextual}, "
            "which need PyTorch, so it cannot be exported. A model that was trained with --encoder can."
        )
    record = model.record.model_copy(update={"export": "int8" if int8 else "fp32"})
    graph = build_graph(record.settings.network, model.network.arrays(), int8=int8)
    return replace(model, record=record, network=OnnxNetwork(graph), initial_vectors=None)


def agreement(source: Classifier, exported: Classifier, texts: list[str]) -> Agreement:
    ours, theirs = source.probabilities(texts), exported.probabilities(texts)
    same = (source.chosen(ours) == exported.chosen(theirs)).all(1)
    return Agreement(float(same.mean()), float(abs(ours - theirs).max()))
