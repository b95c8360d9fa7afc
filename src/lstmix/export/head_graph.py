"""A second opinion's last step as an ONNX graph, from the other two graphs' outputs to probabilities."""

import numpy as np
from onnx import TensorProto

from lstmix.core.graphs import Graph
from lstmix.model.head import Head
from lstmix.model.record import Pairing
from lstmix.tasks.base import Task


def build_head_graph(head: Head, pairing: Pairing, task: Task) -> bytes:
    """It is apart from the encoder's graph, which the members of an ensemble can then share."""
    op = Graph()
    n_layers, width = head.centre.shape
    features = op("Flatten", op("LpNormalization", op("Sub", "vectors", head.centre)))
    own = op("Gemm", features, head.weights, head.bias, alpha=n_layers**-0.5)
    second = op("Mul", op("Mul", own, "damping"), np.float32(pairing.encoder))
    logits = op("Add", op("Mul", "small_logits", np.float32(pairing.small)), second)
    by_label = ["texts", len(task.labels)]
    shapes = {"vectors": ["texts", n_layers, width], "small_logits": by_label, "damping": ["texts", 1]}
    return op.serialized(
        {name: (TensorProto.FLOAT, shape) for name, shape in shapes.items()},
        {"probabilities": (op("Softmax" if task.is_exclusive else "Sigmoid", logits), by_label)},
    )
