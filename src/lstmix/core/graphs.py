"""Puts an ONNX graph together, a node at a time."""

from collections.abc import Mapping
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

    def uses(self, name: str) -> bool:
        return any(name in node.input for node in self._nodes)

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)

    def serialized(
        self, inputs: Mapping[str, tuple[int, Any]], outputs: Mapping[str, tuple[str, Any]]
    ) -> bytes:
        """`inputs` gives each one's type and shape, and `outputs` each one's node and shape."""
        declare = helper.make_tensor_value_info
        nodes = self._nodes
        declared = [declare(name, kind, shape) for name, (kind, shape) in inputs.items()]
        public = {node: name for name, (node, _) in outputs.items()}
        for names in (names for node in nodes for names in (node.input, node.output)):
            names[:] = [public.get(name, name) for name in names]
        results = [declare(name, TensorProto.FLOAT, shape) for name, (_, shape) in outputs.items()]
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain for node in nodes):
            opsets.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
        graph = helper.make_graph(nodes, "lstmix", declared, results, self._constants)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="lstmix")
        checker.check_model(model)
        return bytes(model.SerializeToString())
