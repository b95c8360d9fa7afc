"""Stores a matrix in a byte for each number, where that loses nothing.

A row is whole numbers from -127 to 127, times a power of two. Training rounds the large matrices of a model
with word pieces to that form, so that the model in memory and the one on disk give the same scores.
"""

import numpy as np

from lstmix.core.arrays import Arrays, Floats

EXPONENTS = ".exponents"


def rounded(matrix: Floats) -> Floats:
    return _joined(*_split(matrix))


def packed(arrays: Arrays) -> Arrays:
    result = dict(arrays)
    for name, array in arrays.items():
        if array.ndim == 2 and array.size and array.dtype == np.float32:
            whole, exponents = _split(array)
            if np.array_equal(_joined(whole, exponents), array):
                result[name] = whole
                result[name + EXPONENTS] = exponents
    return result


def unpacked(arrays: Arrays) -> Arrays:
    return {
        name: _joined(array, arrays[name + EXPONENTS]) if name + EXPONENTS in arrays else array
        for name, array in arrays.items()
        if not name.endswith(EXPONENTS)
    }


def rows_of(arrays: Arrays, name: str, rows: np.ndarray) -> Floats:
    """Of a matrix that may be packed."""
    chosen = arrays[name][rows]
    return _joined(chosen, arrays[name + EXPONENTS][rows]) if name + EXPONENTS in arrays else chosen


def _split(matrix: Floats) -> tuple[np.ndarray, np.ndarray]:
    largest = np.maximum(abs(matrix).max(1, keepdims=True), 1e-20).astype(np.float64)
    exponents = np.ceil(np.log2(largest / 127)).astype(np.int8)
    return np.ascontiguousarray(np.ldexp(matrix, -exponents).round(), np.int8), exponents


def _joined(whole: np.ndarray, exponents: np.ndarray) -> Floats:
    matrix = whole.astype(np.float32)
    matrix *= np.exp2(exponents, dtype=np.float32)
    return matrix
