"""Writes a BERT as an ONNX graph in int8, from its weights, with ONNX Runtime's fused operators."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto

from lstmix.core.arrays import Floats, quantized
from lstmix.core.graphs import RUNTIME_DOMAIN, Graph

# Processors without VNNI add products in 16 bits, which full 8-bit weights would overflow.
_LARGEST_WEIGHT = 63
# The top layer is tuned for what a text is about. One a little below it has more of the text's form.
_LOWER_LAYER_DEPTH = 5 / 6


def is_plain_bert(config: Any) -> bool:
    """`config` is transformers' own."""
    has_usual_positions = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return bool(config.model_type == "bert" and config.hidden_act == "gelu" and has_usual_positions)


def bert_graph(weights: Mapping[str, Floats], config: Any, *, pools_first: bool, n_positions: int) -> bytes:
    """From `ids` [n_texts, n_pieces] to `vectors` [n_texts, 2, width]: a lower layer's, and the top one's.

    Each is the mean of the layer's states, or for the top one its first state if the encoder `pools_first`.
    """
    op = _BertGraph(weights, config)
    states = op.embedded(n_positions)
    n_layers = config.num_hidden_layers
    lower = states
    for index in range(n_layers):
        if index == min(round(_LOWER_LAYER_DEPTH * n_layers), n_layers - 1):
            lower = states
        states = op.layer(states, f"encoder.layer.{index}")
    top = op("Gather", states, np.array([0]), axis=1) if pools_first else op("ReduceMean", states, axes=[1])
    vectors = op("LpNormalization", op("Concat", op("ReduceMean", lower, axes=[1]), top, axis=1))
    inputs = {"ids": (TensorProto.INT64, ["texts", "pieces"])}
    return op.serialized(inputs, {"vectors": (vectors, ["texts", 2, config.hidden_size])})


class _BertGraph(Graph):
    """States are [n_texts, n_pieces, width]."""

    def __init__(self, weights: Mapping[str, Floats], config: Any) -> None:
        super().__init__()
        self._weights = weights
        self._config = config

    def embedded(self, n_positions: int) -> str:
        table, scales = quantized(self._weights["embeddings.word_embeddings.weight"], axis=1)
        whole = self("Cast", self("Gather", table, "ids"), to=TensorProto.FLOAT)
        words = self("Mul", whole, self("Gather", scales, "ids"))
        positions = self._weights["embeddings.position_embeddings.weight"][None, :n_positions]
        positions = positions + self._weights["embeddings.token_type_embeddings.weight"][0]
        used = self("Slice", positions, np.array([0]), self("Shape", "ids", start=1), np.array([1]))
        return self._add_and_norm(words, used, "embeddings.LayerNorm")

    def layer(self, states: str, name: str) -> str:
        projections = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        query = self("Split", self._dense(states, *projections), axis=2, n_outputs=3)
        n_heads = self._config.num_attention_heads
        attended = self(
            "MultiHeadAttention", query, f"{query}:1", f"{query}:2", num_heads=n_heads, domain=RUNTIME_DOMAIN
        )
        change = self._dense(attended, f"{name}.attention.output.dense")
        states = self._add_and_norm(change, states, f"{name}.attention.output.LayerNorm")
        inner = self("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=RUNTIME_DOMAIN)
        change = self._dense(inner, f"{name}.output.dense")
        return self._add_and_norm(change, states, f"{name}.output.LayerNorm")

    def _dense(self, states: str, *names: str) -> str:
        """The outputs of several linear layers, side by side."""
        matrix = np.concatenate([self._weights[f"{name}.weight"] for name in names]).T
        bias = np.concatenate([self._weights[f"{name}.bias"] for name in names])
        whole, scales = quantized(matrix, axis=0, largest=_LARGEST_WEIGHT)
        no_zero_point = ""
        return self(
            "DynamicQuantizeMatMul", states, whole, scales[0], no_zero_point, bias, domain=RUNTIME_DOMAIN
        )

    def _add_and_norm(self, first: str, second: str, name: str) -> str:
        gain = self._weights[f"{name}.weight"]
        bias = self._weights[f"{name}.bias"]
        epsilon = self._config.layer_norm_eps
        return self(
            "SkipLayerNormalization", first, second, gain, bias, epsilon=epsilon, domain=RUNTIME_DOMAIN
        )
