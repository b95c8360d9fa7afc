"""Writes the linear model into an ONNX graph. `linear/ngrams.py` defines its features.

Values are [n_steps, n_texts] unless a shape is given.
"""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from lstmix.core.arrays import Floats
from lstmix.export.builder import TextsGraph
from lstmix.linear.model import LinearModel
from lstmix.linear.ngrams import N_LEAD_TOKENS, PAIR_BASE
from lstmix.linear.storage import linear_arrays
from lstmix.text.sequences import UNKNOWN_ID

_ZERO = np.int64(0)
_ONE = np.int64(1)
_FIRST_AXIS = np.array([0])
_LAST_AXIS = np.array([-1])


class _Weights(NamedTuple):
    """With `scales`, the `node` is in int8."""

    node: str
    scales: Floats | None


def add_linear(op: TextsGraph, linear: LinearModel, distances: list[str], *, int8: bool) -> str:
    """Logits [n_texts, n_labels]. A relation's tokens have `distances` from its two entities."""
    ngrams = linear.ngrams
    n_words = len(ngrams.word_idf)
    is_known = op("And", op.is_token, op("Greater", "ids", np.int64(UNKNOWN_ID)))
    is_listed = op("And", is_known, op("Less", "ids", np.int64(n_words)))
    # An int8 graph holds the very arrays that the folder would, which then need not be stored twice.
    arrays = linear_arrays(linear, small=int8)
    weights = _Weights(op("Identity", arrays["weights"]), arrays.get("scales"))
    word_idf = op("Cast", arrays["word_idf"], to=TensorProto.FLOAT)
    terms = []
    for index, zone in enumerate(ngrams.zones):
        counts = is_listed if zone == "words" else op("And", is_listed, _in_zone(op, zone, distances))
        terms.append(
            _block(op, "ids", counts, word_idf, range(index * n_words, (index + 1) * n_words), weights)
        )
    if len(ngrams.pairs):
        columns, counts = _pairs(op, arrays["pairs"], is_known, distances)
        pair_idf = op("Cast", arrays["pair_idf"], to=TensorProto.FLOAT)
        features = range(len(ngrams.zones) * n_words, ngrams.n_features)
        terms.append(_block(op, columns, counts, pair_idf, features, weights))
    return op("Sum", *terms, linear.bias)


def _in_zone(op: TextsGraph, zone: str, distances: list[str]) -> str:
    if zone == "lead":
        return op("Less", op.steps, np.int64(N_LEAD_TOKENS))
    if zone in ("e1", "e2"):
        return op("Equal", distances[zone == "e2"], _ZERO)
    after, before = distances if zone == "between" else distances[::-1]
    return op("And", op("Greater", after, _ZERO), op("Less", before, _ZERO))


def _pairs(op: TextsGraph, pairs: np.ndarray, is_known: str, distances: list[str]) -> tuple[str, str]:
    """The column of the pair that ends at each token, and whether there is one.

    `pairs` has their keys, or a row of two ids for each.
    """
    previous = op("Slice", op("Pad", "ids", np.array([1, 0, 0, 0])), _FIRST_AXIS, _LAST_AXIS)
    keys = op("Add", op("Mul", previous, np.int64(PAIR_BASE)), "ids")
    table = op("Cast", pairs, to=TensorProto.INT64)
    if pairs.ndim == 2:
        first, second = (op("Gather", table, column, axis=1) for column in (_ZERO, _ONE))
        table = op("Add", op("Mul", first, np.int64(PAIR_BASE)), second)
    # A binary search, written out: ONNX's core has no operator for it.
    columns = op("Mul", "ids", _ZERO)
    n_left = len(pairs)
    while n_left > 1:
        middle = op("Add", columns, np.int64(n_left // 2))
        columns = op("Where", op("Less", keys, op("Gather", table, middle)), columns, middle)
        n_left -= n_left // 2
    counts = op("And", is_known, op("Equal", op("Gather", table, columns), keys))
    if distances:
        has_begun = op("Or", *(op("Greater", each, -_ONE) for each in distances))
        is_near = op("Or", *(op("Less", each, np.int64(2)) for each in distances))
        counts = op("And", counts, op("And", has_begun, is_near))
    return columns, counts


def _block(op: TextsGraph, columns: str, counts: str, idf: str, features: range, weights: _Weights) -> str:
    """[n_texts, n_labels], from the `columns` of the tokens at which `counts` is true.

    `features` are the block's rows of `weights`.
    """
    keys = op("Add", op("Mul", op.counting(axis=1), np.int64(len(features))), columns)
    unique = op("Unique", op("Where", counts, keys, -_ONE), n_outputs=4)
    n_repeats = op("Reshape", op("Gather", f"{unique}:3", f"{unique}:2"), op("Shape", "ids"))
    n_repeats = op("Cast", n_repeats, to=TensorProto.FLOAT)

    columns = op("Where", counts, columns, _ZERO)
    values = op("Mul", op("Add", op("Log", n_repeats), np.float32(1)), op("Gather", idf, columns))
    values = op("Where", counts, values, np.float32(0))
    shares = op("Div", values, n_repeats)  # A feature's occurrences share its value.
    length = op("Sqrt", op("ReduceSum", op("Mul", shares, values), _FIRST_AXIS))
    shares = op("Div", shares, op("Max", length, np.float32(1)))
    own = _rows(op, weights, op("Add", columns, np.int64(features.start)))
    rows = op("Mul", op("Unsqueeze", shares, _LAST_AXIS), own)
    return op("ReduceSum", rows, _FIRST_AXIS, keepdims=0)


def _rows(op: TextsGraph, weights: _Weights, features: str) -> str:
    """[n_steps, n_texts, n_labels]."""
    rows = op("Gather", weights.node, features)
    return (
        rows if weights.scales is None else op("Mul", op("Cast", rows, to=TensorProto.FLOAT), weights.scales)
    )
