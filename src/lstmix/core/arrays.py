"""The types of the arrays that pass between layers, their memory, and their rounding to int8."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Arrays = dict[str, np.ndarray]

_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...]) -> Floats:
    """It begins on a cache line. A vector that lies across two takes twice as long to load."""
    n_bytes = 4 * int(np.prod(shape))
    memory = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + n_bytes].view(np.float32).reshape(shape)


def quantized(values: Floats, axis: int, largest: int = 127) -> tuple[np.ndarray, Floats]:
    """int8 values, and the scales that undo them: one for each line along `axis`."""
    scales = np.maximum(abs(values).max(axis, keepdims=True), 1e-12) / largest
    scaled = values / scales
    # In place, as a multilingual encoder's table is 400 MB.
    return scaled.round(out=scaled).astype(np.int8), scales.astype(np.float32)
