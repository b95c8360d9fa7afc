"""The linear model as arrays, whole or quantized."""

import numpy as np

from lstmix.core.arrays import Arrays, quantized
from lstmix.linear.model import LinearModel
from lstmix.linear.ngrams import PAIR_BASE, Ngrams
from lstmix.tasks.base import Task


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


def linear_from(arrays: Arrays, task: Task, *, small: bool) -> LinearModel:
    weights = arrays["weights"]
    pairs = arrays["pairs"]
    if small:
        weights = weights * arrays["scales"]
        pairs = pairs.astype(np.int64) @ [PAIR_BASE, 1]
    ngrams = Ngrams(
        task.has_entities, arrays["word_idf"].astype(np.float32), pairs, arrays["pair_idf"].astype(np.float32)
    )
    n_labels = len(task.labels)
    shapes = weights.shape, arrays["bias"].shape, ngrams.pair_idf.shape
    if shapes != ((ngrams.n_features, n_labels), (n_labels,), pairs.shape):
        raise ValueError("its arrays do not fit config.json")
    if (ngrams.word_idf < 1).any() or (ngrams.pair_idf < 1).any():
        raise ValueError("its IDF weights are below 1")
    if len(pairs) and not (0 <= pairs[0] <= pairs[-1] < PAIR_BASE**2 and (np.diff(pairs) > 0).all()):
        raise ValueError("its word pairs are out of order")
    return LinearModel(ngrams, np.asarray(weights, np.float32), arrays["bias"])
