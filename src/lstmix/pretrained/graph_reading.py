"""The nodes and constants of a graph that `core/graphs.py` wrote. The light install has no `onnx`."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

# The numbers of the fields in onnx.proto: of a model, a graph, a tensor, a node and an attribute.
_GRAPH = 7
_NODES, _CONSTANTS = 1, 5
_SHAPE, _TYPE, _TENSOR_NAME, _CONTENT = 1, 2, 8, 9
_INPUTS, _OUTPUTS, _KIND, _ATTRIBUTES = 1, 2, 4, 5
_NAME, _FLOAT, _INTEGER = 1, 2, 3
_TYPES = {1: "<f4", 3: "i1", 7: "<i8"}
# How Protocol Buffers stores a field.
_VARINT, _BYTES, _FOUR_BYTES = 0, 2, 5


class Node(NamedTuple):
    """`constants` are those of its `inputs` that are such. `attributes` has only single numbers."""

    kind: str
    inputs: list[str]
    output: str
    constants: list[np.ndarray]
    attributes: dict[str, Any]


def nodes_of(model: bytes) -> list[Node]:
    """In order. The constants are views of `model`."""
    graph = _fields(_fields(memoryview(model))[_GRAPH][0])
    constants = {}
    for tensor in map(_fields, graph[_CONSTANTS]):
        numbers = np.frombuffer(tensor[_CONTENT][0], _TYPES[tensor[_TYPE][0]])
        constants[_text(tensor[_TENSOR_NAME][0])] = numbers.reshape(tensor[_SHAPE])
    nodes = []
    for node in map(_fields, graph[_NODES]):
        inputs = list(map(_text, node[_INPUTS]))
        attributes = {
            _text(attribute[_NAME][0]): value
            for attribute in map(_fields, node[_ATTRIBUTES])
            for value in attribute[_FLOAT] + attribute[_INTEGER]
        }
        own = [constants[name] for name in inputs if name in constants]
        nodes.append(Node(_text(node[_KIND][0]), inputs, _text(node[_OUTPUTS][0]), own, attributes))
    return nodes


def _fields(message: memoryview) -> dict[int, list[Any]]:
    """Each field's values, by its number."""
    fields: dict[int, list[Any]] = defaultdict(list)
    while message:
        key, message = _varint(message)
        number, kind = divmod(key, 8)
        value: Any
        if kind == _VARINT:
            value, message = _varint(message)
        elif kind == _BYTES:
            length, message = _varint(message)
            value, message = message[:length], message[length:]
        elif kind == _FOUR_BYTES:
            value, message = np.frombuffer(message[:4], "<f4").item(), message[4:]
        else:
            raise ValueError("it is not a graph that lstmix wrote")
        fields[number].append(value)
    return fields


def _varint(message: memoryview) -> tuple[int, memoryview]:
    """The number that comes first, and the rest."""
    value = 0
    for index, byte in enumerate(message):
        value |= byte % 128 << 7 * index
        if byte < 128:
            return value, message[index + 1 :]
    raise ValueError("it is cut short")


def _text(content: memoryview) -> str:
    return str(content, "utf-8")
