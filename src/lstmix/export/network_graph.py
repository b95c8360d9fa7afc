"""Writes a network into an ONNX graph, around the LSTM operator with its sequence lengths."""

from typing import Any

import numpy as np
from onnx import TensorProto

from lstmix.config.schema import NetworkConfig
from lstmix.core.arrays import Arrays, quantized
from lstmix.core.graphs import RUNTIME_DOMAIN
from lstmix.export.builder import TextsGraph
from lstmix.text.sequences import MAX_DISTANCE, N_DISTANCES

# PyTorch's gates run input, forget, cell, output. ONNX's run input, output, forget, cell.
_GATES = [0, 3, 1, 2]
_INT8_RANGE = np.array([-128, 127], np.float32)
_WIDE_OPEN = 30


def add_network(
    op: TextsGraph, config: NetworkConfig, arrays: Arrays, *, int8: bool
) -> dict[str, tuple[str, Any]]:
    """The node and shape of its `logits`, and of the `states` and `output_weights` that `explain` reads."""
    n_units = config.hidden_width
    inputs, step = _embedded(op, arrays, int8)
    own_units = np.array([0]), np.array([n_units]), np.array([-1])
    for layer in range(config.n_layers):
        weights = _lstm_weights(config, arrays, layer)
        states = _int8_lstm(op, inputs, weights, step) if int8 else _lstm(op, inputs, weights)
        if layer < config.n_layers - 1 or config.pooling == "attention":
            by_token = op("Transpose", op("Slice", states, *own_units), perm=[0, 2, 1, 3])
            inputs = op("Reshape", by_token, np.array([0, 0, -1]))
            step = 1 / 127

    penalty = op("Unsqueeze", op("Where", op.is_token, np.float32(0), np.float32(-1e9)), np.array([2]))
    matrix, bias = arrays["output_weight"], arrays["output_bias"]
    if config.pooling == "attention":
        last = _side_by_side(op, op("Slice", f"{states}:1", *own_units))
        states = op("Mul", inputs, _attention(op, inputs, last, penalty, arrays))
        pooled = op("ReduceSum", states, np.array([0]), keepdims=0)
    else:
        masked = op("Add", states, op("Unsqueeze", penalty, np.array([1])))
        pooled = _side_by_side(op, op("ReduceMax", masked, axes=[0], keepdims=0))
        # Giving int8's two extra units no weight is cheaper than cutting them out of every state.
        matrix = np.pad(matrix.reshape(len(bias), -1, n_units), [(0, 0), (0, 0), (0, 2 * int8)])
    pooled = op("Relu", pooled) if config.relu else pooled
    output_weights = op("Identity", matrix.reshape(len(bias), -1))
    return {
        "logits": (op("Gemm", pooled, output_weights, bias, transB=1), ["texts", len(bias)]),
        "states": (states, [None] * (3 if config.pooling == "attention" else 4)),
        "output_weights": (output_weights, [len(bias), None]),
    }


def _embedded(op: TextsGraph, arrays: Arrays, int8: bool) -> tuple[str, float]:
    """[n_steps, n_texts, width], and the step of an int8 grid that spans every vector."""
    tag_tables = [arrays[f"extras.tags.{i}"] for i in range(sum("extras.tags" in name for name in arrays))]
    step = max(1e-12, *(float(abs(table).max()) for table in (arrays["table"], *tag_tables))) / 127
    if int8:
        whole = op("Gather", (arrays["table"] / step).round().astype(np.int8), "ids")
        words = op("Mul", op("Cast", whole, to=TensorProto.FLOAT), np.float32(step))
    else:
        words = op("Gather", arrays["table"], "ids")
    tags = [
        op("Gather", table, op("Gather", "tags", np.int64(column), axis=2))
        for column, table in enumerate(tag_tables, N_DISTANCES)
    ]
    return op("Concat", words, *tags, axis=2) if tags else words, step


def _lstm_weights(config: NetworkConfig, arrays: Arrays, layer: int) -> list[np.ndarray]:
    """The input weights, the recurrent weights and the two biases, each [n_directions, 4, n_units, ...]."""
    ways = ("forwards", "backwards")[: 1 + config.bidirectional]
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    stacks = (np.stack([arrays[f"lstm.{way}.{layer}.{name}"] for way in ways]) for name in names)
    return [stack.reshape(len(ways), 4, config.hidden_width, -1)[:, _GATES] for stack in stacks]


def _lstm(op: TextsGraph, inputs: str, weights: list[np.ndarray]) -> str:
    """States [n_steps, n_directions, n_texts, n_units]. The node's second output is each direction's last."""
    matrices, bias, options = _operands(weights)
    return op("LSTM", inputs, *matrices, bias, "lengths", **options)


def _int8_lstm(op: TextsGraph, inputs: str, weights: list[np.ndarray], step: float) -> str:
    """As `_lstm`, with two more units, for inputs that are at most 127 times `step` in size.

    The operator rounds inputs and states on a grid that spans the batch's extremes, which would make a
    text's scores depend on the other texts. So two more inputs and two more units, which nothing reads, stay
    at the extremes: the inputs are constants, and the units' gates are held wide open.
    """
    n_units = weights[0].shape[2]
    weights = [
        np.pad(array, [(0, 0), (0, 0), (0, 2), (0, n_more)])
        for array, n_more in zip(weights, (2, 2, 0, 0), strict=True)
    ]
    weights[-1][:, :, n_units:, 0] = _WIDE_OPEN * np.array([[1, 1], [1, 1], [1, 1], [1, -1]])
    shape = op("Concat", op("Shape", "ids"), np.array([2]), axis=0)
    inputs = op("Concat", inputs, op("Expand", step * _INT8_RANGE, shape), axis=2)

    matrices, bias, options = _operands(weights)
    # Seven bits: without VNNI, x86 adds pairs of eight-bit products in 16 bits, and they overflow.
    values, scales = zip(*(quantized(m.transpose(0, 2, 1), 1, largest=63) for m in matrices), strict=True)
    scaling = [part for scale in scales for part in (scale[:, 0], np.zeros(scale[:, 0].shape, np.int8))]
    operands = [inputs, *values, bias, "lengths", "", "", "", *scaling]
    return op("DynamicQuantizeLSTM", *operands, domain=RUNTIME_DOMAIN, **options)


def _operands(weights: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray, dict[str, Any]]:
    n_directions, _, n_units, _ = weights[0].shape
    flat = [array.reshape(n_directions, 4 * n_units, -1) for array in weights]
    direction = "bidirectional" if n_directions == 2 else "forward"
    options = {"hidden_size": n_units, "direction": direction, "n_outputs": 2}
    return flat[:2], np.concatenate(flat[2:], 1)[..., 0], options


def _side_by_side(op: TextsGraph, directions: str) -> str:
    """[n_directions, n_texts, hidden_width] -> [n_texts, width]."""
    return op("Flatten", op("Transpose", directions, perm=[1, 0, 2]), axis=1)


def _attention(op: TextsGraph, states: str, last: str, penalty: str, arrays: Arrays) -> str:
    """[n_steps, n_texts, 1]."""
    distances = op("Add", op("Gather", "tags", np.arange(N_DISTANCES), axis=2), np.int64(MAX_DISTANCE))
    positions = op("Reshape", op("Gather", arrays["attention.positions"], distances), np.array([0, 0, -1]))
    sources = {"h": states, "q": last, "p": positions}
    terms = [op("MatMul", source, arrays[f"attention.weight_{name}"].T) for name, source in sources.items()]
    scores = op(
        "MatMul", op("Tanh", op("Sum", *terms, arrays["attention.bias"])), arrays["attention.v"][:, None]
    )
    return op("Softmax", op("Add", scores, penalty), axis=0)
