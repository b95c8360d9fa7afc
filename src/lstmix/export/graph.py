"""A small model as one ONNX graph, from token ids to probabilities. See `docs/deployment.md`."""

import numpy as np
from onnx import TensorProto

from lstmix.core.arrays import Floats
from lstmix.export.builder import TextsGraph
from lstmix.export.linear_graph import add_linear
from lstmix.export.network_graph import add_network
from lstmix.model.classifier import Model
from lstmix.model.novelty import LEAST_DAMPING
from lstmix.model.record import Shortcut
from lstmix.text.entities import MARKERS
from lstmix.text.sequences import N_DISTANCES


def build_graph(model: Model, *, int8: bool) -> bytes:
    op = TextsGraph()
    scales = model.record.calibration
    outputs = add_network(op, model.record.settings.network, model.network.arrays(), int8=int8)
    network, shape = outputs["logits"]
    logits = op("Mul", network, np.float32(scales.network))
    if model.linear and scales.linear:
        distances = _distances(op, model) if model.task.has_entities else []
        linear = add_linear(op, model.linear, distances, int8=int8)
        logits = op("Add", logits, op("Mul", linear, np.float32(scales.linear)))
        if scales.shortcut:
            logits = _with_shortcut(op, scales.shortcut, linear, logits)
    if (limits := model.record.novelty) and model.novelty_weights is not None:
        novelty = _novelty(op, model.novelty_weights)
        damping = _damping(op, novelty, limits.usual)
        logits = op("Mul", logits, damping)
        outputs |= {"novelty": (novelty, ["texts", 1]), "damping": (damping, ["texts", 1])}
    outputs["small_logits"] = (logits, shape)
    probabilities = op("Softmax" if model.task.is_exclusive else "Sigmoid", logits)
    return op.finished(outputs | {"probabilities": (probabilities, shape)})


def _with_shortcut(op: TextsGraph, shortcut: Shortcut, linear: str, blend: str) -> str:
    """As `model/shortcut.py` defines it. The graph gives the same scores, but saves no time by it."""
    top = op("Split", op("TopK", linear, np.array([2]), n_outputs=2), axis=1, n_outputs=2)
    lead = op("Sub", top, f"{top}:1")
    share = op("Clip", op("Sub", np.float32(shortcut.lead), lead), np.float32(0), np.float32(1))
    alone = op("Mul", linear, np.float32(shortcut.scale))
    return op("Add", alone, op("Mul", share, op("Sub", blend, alone)))


def _novelty(op: TextsGraph, weights: Floats) -> str:
    """[n_texts, 1]. This and the damping are defined in `model/novelty.py`."""
    is_token = op("Unsqueeze", op("Cast", op.is_token, to=TensorProto.FLOAT), np.array([2]))
    sums = op("ReduceSum", op("Mul", op("Gather", weights, "ids"), is_token), np.array([0]), keepdims=0)
    unseen = op("Split", sums, axis=1, n_outputs=2)
    return op("Div", unseen, f"{unseen}:1")


def _damping(op: TextsGraph, novelty: str, usual: float | None) -> str:
    one = np.float32(1)
    if usual is None:
        return op("Expand", one, op("Shape", novelty))
    left = op("Div", op("Sub", one, novelty), np.float32(1 - usual))
    return op("Clip", op("Mul", left, left), np.float32(LEAST_DAMPING), one)


def _distances(op: TextsGraph, model: Model) -> list[str]:
    """Each token's distance from each entity, [n_steps, n_texts]. Markers spare the caller an input."""
    if not model.record.settings.text.entity_markers:
        return [op("Gather", "tags", np.int64(column), axis=2) for column in range(N_DISTANCES)]

    def place(marker: str) -> str:
        is_marker = op("Equal", "ids", np.int64(model.tokenizer.ids[marker]))
        return op("ArgMax", op("Where", is_marker, np.float32(1), np.float32(0)), axis=0)

    return [op("Sub", op.steps, op("Min", op("Max", op.steps, place(a)), place(b))) for a, b in MARKERS]
