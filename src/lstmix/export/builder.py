"""Puts an ONNX graph together, a node at a time."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from onnx import TensorProto, checker, helper, numpy_helper

_OPSET = 17
_IR_VERSION = 8
RUNTIME_DOMAIN = "com.microsoft"


class Graph:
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

    @cached_property
    def steps(self) -> str:
        """[n_steps, 1]: each token's place in its text."""
        return self("Unsqueeze", self.counting(axis=0), np.array([1]))

    @cached_property
    def is_token(self) -> str:
        """[n_steps, n_texts]: false at padding."""
        return self("Less", self.steps, self("Cast", "lengths", to=TensorProto.INT64))

    def counting(self, axis: int) -> str:
        """0, 1, 2 and so on, along an axis of `ids`."""
        size = self("Gather", self("Shape", "ids"), np.int64(axis))
        return self("Range", np.int64(0), size, np.int64(1))

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)

    def finished(self, outputs: Mapping[str, tuple[str, Any]]) -> bytes:
        """`outputs` gives each one's node and shape."""
        declare = helper.make_tensor_value_info
        nodes = self._nodes
        inputs = [
            declare("ids", TensorProto.INT64, ["steps", "texts"]),
            declare("lengths", TensorProto.INT32, ["texts"]),
        ]
        if any("tags" in node.input for node in nodes):
            inputs.append(declare("tags", TensorProto.INT64, ["steps", "texts", "columns"]))
        public = {node: name for name, (node, _) in outputs.items()}
        for names in (names for node in nodes for names in (node.input, node.output)):
            names[:] = [public.get(name, name) for name in names]
        results = [declare(name, TensorProto.FLOAT, shape) for name, (_, shape) in outputs.items()]
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain for node in nodes):
            opsets.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
        graph = helper.make_graph(nodes, "lstmix", inputs, results, self._constants)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="lstmix")
        checker.check_model(model)
        return bytes(model.SerializeToString())
