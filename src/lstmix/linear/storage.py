"""The linear path as arrays, whole or quantized."""

from collections.abc import Mapping

import numpy as np

from lstmix.linear.ngrams import DOCUMENT_ZONES, PAIR_BASE, RELATION_ZONES, LinearModel, Ngrams
from lstmix.model.destination import RECORD
from lstmix.model.record import Record
from lstmix.text.sequences import Floats


def quantized(values: Floats, axis: int, largest: int = 127) -> tuple[np.ndarray, Floats]:
    """int8 values, and the scales that undo them: one for each line along `axis`."""
    scales = np.maximum(abs(values).max(axis, keepdims=True), 1e-12) / largest
    return (values / scales).round().astype(np.int8), scales.astype(np.float32)


def linear_arrays(linear: LinearModel, *, small: bool) -> dict[str, np.ndarray]:
    ngrams = linear.ngrams
    arrays: dict[str, np.ndarray] = {"weights": linear.weights, "bias": linear.bias}
    arrays |= {"word_idf": ngrams.word_idf, "pairs": ngrams.pairs, "pair_idf": ngrams.pair_idf}
    if small:
        arrays["weights"], arrays["scales"] = quantized(linear.weights, 0)
        arrays["pairs"] = np.stack(divmod(ngrams.pairs, PAIR_BASE), 1).astype(
            np.min_scalar_type(len(ngrams.word_idf))
        )
        arrays |= {name: arrays[name].astype(np.float16) for name in ("word_idf", "pair_idf")}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def linear_from(arrays: Mapping[str, np.ndarray], record: Record) -> LinearModel:
    weights, pairs, n_labels = arrays["weights"], arrays["pairs"], len(record.labels)
    if record.export == "int8":
        weights, pairs = weights * arrays["scales"], pairs.astype(np.int64) @ [PAIR_BASE, 1]
    zones = RELATION_ZONES if record.task == "relation" else DOCUMENT_ZONES
    ngrams = Ngrams(
        zones, arrays["word_idf"].astype(np.float32), pairs, arrays["pair_idf"].astype(np.float32)
    )
    shapes = weights.shape, arrays["bias"].shape, ngrams.pair_idf.shape
    if shapes != ((ngrams.n_features, n_labels), (n_labels,), pairs.shape):
        raise ValueError(f"its arrays do not fit {RECORD}")
    return LinearModel(ngrams, weights, arrays["bias"])
