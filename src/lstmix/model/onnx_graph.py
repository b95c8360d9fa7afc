"""Writes a network as an ONNX graph, around the LSTM operator with its sequence lengths.

Inputs: `ids` [n_steps, n_texts], `lengths` [n_texts] and, if the network reads them, `tags` [n_steps,
n_texts, n_columns]. Outputs: `logits` [n_texts, n_labels], then `states` and `output_weights` for `explain`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, checker, helper, numpy_helper

from lstmix.config import NetworkConfig
from lstmix.model.linear_arrays import quantized
from lstmix.text.sequences import MAX_DISTANCE, N_DISTANCES

_OPSET, _IR_VERSION, _RUNTIME_DOMAIN = 17, 8, "com.microsoft"
# PyTorch's gates run input, forget, cell, output. ONNX's run input, output, forget, cell.
_GATES = [0, 3, 1, 2]


def build_graph(config: NetworkConfig, arrays: Mapping[str, np.ndarray], *, int8: bool) -> bytes:
    op, n_tags = _Graph(), sum(name.startswith("extras.tags") for name in arrays)
    inputs = _embedded(op, arrays["table"], int8)
    if n_tags:
        columns = [op("Gather", "tags", np.int64(N_DISTANCES + i), axis=2) for i in range(n_tags)]
        tags = [op("Gather", arrays[f"extras.tags.{i}"], column) for i, column in enumerate(columns)]
        inputs = op("Concat", inputs, *tags, axis=2)
    for layer in range(config.n_layers):
        directions, last = _lstm(op, inputs, config, arrays, layer, int8)
        if layer < config.n_layers - 1 or config.pooling == "attention":
            inputs = op("Reshape", op("Transpose", directions, perm=[0, 2, 1, 3]), np.array([0, 0, -1]))

    steps = op("Range", np.int64(0), op("Gather", op("Shape", "ids"), np.int64(0)), np.int64(1))
    is_token = op("Less", op("Unsqueeze", steps, np.array([1])), op("Cast", "lengths", to=TensorProto.INT64))
    penalty = op("Unsqueeze", op("Where", is_token, np.float32(0), np.float32(-1e9)), np.array([2]))
    if config.pooling == "attention":
        states = op("Mul", inputs, _attention(op, inputs, _side_by_side(op, last), penalty, arrays))
        pooled = op("ReduceSum", states, np.array([0]), keepdims=0)
    else:
        states = directions
        masked = op("Add", states, op("Unsqueeze", penalty, np.array([1])))
        pooled = _side_by_side(op, op("ReduceMax", masked, axes=[0], keepdims=0))
    pooled, weights = op("Relu", pooled) if config.relu else pooled, op("Identity", arrays["output_weight"])
    outputs = {
        "logits": (
            op("Gemm", pooled, weights, arrays["output_bias"], transB=1),
            ["texts", len(arrays["output_bias"])],
        ),
        "states": (states, [None] * (3 if config.pooling == "attention" else 4)),
        "output_weights": (weights, list(arrays["output_weight"].shape)),
    }
    return op.finished(outputs, has_tags=bool(n_tags) or config.pooling == "attention")


class _Graph:
    """Calling it adds a node, and returns the name of its first output. Arrays become constants."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, kind: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> str:
        name = f"{kind}_{len(self._nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [name, *(f"{name}:{index}" for index in range(1, n_outputs))]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)

    def finished(self, outputs: Mapping[str, tuple[str, Any]], *, has_tags: bool) -> bytes:
        declare = helper.make_tensor_value_info
        inputs = [
            declare("ids", TensorProto.INT64, ["steps", "texts"]),
            declare("lengths", TensorProto.INT32, ["texts"]),
            *[declare("tags", TensorProto.INT64, ["steps", "texts", "columns"])] * has_tags,
        ]
        nodes = self._nodes + [
            helper.make_node("Identity", [node], [name]) for name, (node, _) in outputs.items()
        ]
        results = [declare(name, TensorProto.FLOAT, shape) for name, (_, shape) in outputs.items()]
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain for node in nodes):
            opsets.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))
        graph = helper.make_graph(nodes, "lstmix", inputs, results, self._constants)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="lstmix")
        checker.check_model(model)
        return bytes(model.SerializeToString())


def _embedded(op: _Graph, table: np.ndarray, int8: bool) -> str:
    if not int8:
        return op("Gather", table, "ids")
    values, scales = quantized(table, 1)
    return op(
        "Mul", op("Cast", op("Gather", values, "ids"), to=TensorProto.FLOAT), op("Gather", scales, "ids")
    )


def _lstm(
    op: _Graph, inputs: str, config: NetworkConfig, arrays: Mapping[str, np.ndarray], layer: int, int8: bool
) -> tuple[str, str]:
    """States [n_steps, n_directions, n_texts, hidden_width], and each direction's last one."""

    def stacked(name: str) -> np.ndarray:
        parts = [
            arrays[f"lstm.{way}.{layer}.{name}"]
            for way in ("forwards", "backwards")[: 1 + config.bidirectional]
        ]
        return np.stack([part.reshape(4, -1)[_GATES].reshape(part.shape) for part in parts])

    matrices = stacked("weight_ih"), stacked("weight_hh")
    bias = np.concatenate([stacked("bias_ih"), stacked("bias_hh")], 1)
    options: dict[str, Any] = {"hidden_size": config.hidden_width, "n_outputs": 2}
    options["direction"] = "bidirectional" if config.bidirectional else "forward"
    if not int8:
        states = op("LSTM", inputs, *matrices, bias, "lengths", **options)
        return states, f"{states}:1"
    values, scaling = [], []
    for matrix in matrices:
        # Seven bits: without VNNI, x86 adds pairs of eight-bit products in 16 bits, and they overflow.
        whole, scales = quantized(matrix.transpose(0, 2, 1), 1, largest=63)
        values.append(whole)
        scaling += [scales[:, 0], np.zeros(scales[:, 0].shape, np.int8)]
    states = op(
        "DynamicQuantizeLSTM",
        inputs,
        *values,
        bias,
        "lengths",
        "",
        "",
        "",
        *scaling,
        domain=_RUNTIME_DOMAIN,
        **options,
    )
    return states, f"{states}:1"


def _side_by_side(op: _Graph, directions: str) -> str:
    """[n_directions, n_texts, hidden_width] -> [n_texts, width]."""
    return op("Flatten", op("Transpose", directions, perm=[1, 0, 2]), axis=1)


def _attention(op: _Graph, states: str, last: str, penalty: str, arrays: Mapping[str, np.ndarray]) -> str:
    """[n_steps, n_texts, 1]."""
    distances = op("Add", op("Gather", "tags", np.arange(N_DISTANCES), axis=2), np.int64(MAX_DISTANCE))
    positions = op("Reshape", op("Gather", arrays["attention.positions"], distances), np.array([0, 0, -1]))
    sources = {"h": states, "q": last, "p": positions}
    terms = [op("MatMul", source, arrays[f"attention.weight_{name}"].T) for name, source in sources.items()]
    scores = op(
        "MatMul", op("Tanh", op("Sum", *terms, arrays["attention.bias"])), arrays["attention.v"][:, None]
    )
    return op("Softmax", op("Add", scores, penalty), axis=0)
