"""Runs the graph of `bert_graph.py` in the compiled kernel, several times as fast as ONNX Runtime does.

It rounds each token by its own range, where the graph rounds a whole call by one. So texts can share a call.
"""

import numpy as np

from lstmix.core.arrays import Floats, aligned_empty
from lstmix.kernel import IS_COMPILED, native
from lstmix.pretrained.graph_reading import Node, nodes_of
from lstmix.text.sequences import Sequences

_DENSE = "DynamicQuantizeMatMul"
_NORM = "SkipLayerNormalization"
# The kernel's demands: AVX2 or AVX-512, and widths that fill its vectors.
_NARROWEST_PANEL = 64
_WIDTH_UNIT = 64
_HEAD_UNIT = 16


def compiled_bert(graph: bytes) -> "CompiledBert | None":
    """`None` if the kernel cannot run it here."""
    if not IS_COMPILED or (panel_width := native.panel_widths()[0]) < _NARROWEST_PANEL:
        return None
    nodes = nodes_of(graph)
    width, inner_width, n_heads = _sizes(nodes)
    fits = not (width % _WIDTH_UNIT or inner_width % _WIDTH_UNIT or width % (n_heads * _HEAD_UNIT))
    return CompiledBert(nodes, panel_width) if fits else None


class CompiledBert:
    """`panel_width` chooses the instruction set. Several threads may call at once."""

    def __init__(self, nodes: list[Node], panel_width: int) -> None:
        table, scales, *first = _of_kind(nodes, "Gather")
        norms = _of_kind(nodes, _NORM)
        self._table, self._scales = table.constants[0], scales.constants[0]
        self._positions = _of_kind(nodes, "Slice")[0].constants[0][0]
        self._gain, self._bias = norms[0].constants
        self._pools_first = bool(first)
        self._epsilon = norms[0].attributes["epsilon"]
        self._settings = panel_width, *_sizes(nodes)[1:], self._epsilon

        n_layers = len(norms) // 2
        lower_states = _of_kind(nodes, "ReduceMean")[-1].inputs[0]
        n_lower = [norm.output for norm in norms].index(lower_states) // 2
        panels, columns = _laid_out(_of_kind(nodes, _DENSE, _NORM)[1:], panel_width // 2)
        panels, columns = panels.reshape(n_layers, -1), columns.reshape(n_layers, -1)
        self._lower = panels[:n_lower], columns[:n_lower]
        self._upper = panels[n_lower:], columns[n_lower:]

    def vectors(self, texts: Sequences) -> Floats:
        """[n_texts, 2, width]."""
        states = self._embedded(texts)
        native.bert(states, texts.lengths, *self._lower, *self._settings)
        lower = np.add.reduceat(states, texts.starts)
        native.bert(states, texts.lengths, *self._upper, *self._settings)
        top = states[texts.starts] if self._pools_first else np.add.reduceat(states, texts.starts)
        vectors = np.stack([lower, top], 1)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=2, keepdims=True))

    def _embedded(self, texts: Sequences) -> Floats:
        states = aligned_empty((len(texts.ids), len(self._gain)))
        np.multiply(self._table[texts.ids], self._scales[texts.ids], states)
        states += self._positions[np.arange(len(states)) - texts.starts[texts.rows]]
        states -= states.mean(1, keepdims=True)
        states *= self._gain / np.sqrt((states**2).mean(1, keepdims=True) + self._epsilon)
        states += self._bias
        return states


def _of_kind(nodes: list[Node], *kinds: str) -> list[Node]:
    return [node for node in nodes if node.kind in kinds]


def _sizes(nodes: list[Node]) -> tuple[int, int, int]:
    """The width, the inner width and the number of heads."""
    inner_width, width = _of_kind(nodes, _DENSE)[-1].constants[0].shape
    return width, inner_width, _of_kind(nodes, "MultiHeadAttention")[0].attributes["num_heads"]


def _laid_out(nodes: list[Node], n_columns: int) -> tuple[np.ndarray, Floats]:
    """See `Weights` in `kernel.h`. A panel has `n_columns`."""
    panels = aligned_empty((sum(node.constants[0].size for node in _of_kind(nodes, _DENSE)) // 4,))
    rest = panels.view(np.int8)
    columns = []
    for node in nodes:
        if node.kind == _NORM:
            columns += node.constants
            continue
        whole, scales, bias = node.constants
        columns += [scales, whole.sum(0, np.int32), bias]
        own = rest[: whole.size].reshape(-1, len(whole) // 4, n_columns, 4)
        rest = rest[whole.size :]
        for byte in range(4):  # NumPy is slow to copy along an axis as short as that.
            own[..., byte] = whole[byte::4].reshape(len(whole) // 4, -1, n_columns).swapaxes(0, 1)
    return panels.view(np.int32), np.concatenate(columns, dtype=np.float32)
