"""Python needs some of the arrays that an export's graphs hold. An int8 export stores those only once.

Such an array is saved with no rows. `NAME@FILE` then has its offset in that file, and its number of rows.
"""

from collections.abc import Callable, Mapping

import numpy as np

from lstmix.core.arrays import Arrays

_IN = "@"


def shared(arrays: Arrays, files: Mapping[str, bytes]) -> Arrays:
    """Without the numbers that are found, byte for byte, in one of `files`."""
    result = dict(arrays)
    for name, array in arrays.items():
        for file, content in files.items():
            if array.size and (offset := content.find(array.tobytes())) >= 0:
                result[name] = array[:0]
                result[name + _IN + file] = np.array([offset, len(array)])
                break
    return result


def unshared(arrays: Arrays, read: Callable[[str], bytes]) -> Arrays:
    result = {name: array for name, array in arrays.items() if _IN not in name}
    for key in arrays.keys() - result.keys():
        name, _, file = key.partition(_IN)
        offset, n_rows = arrays[key].tolist()
        empty = arrays[name]
        # The copy is aligned, as the kernel requires.
        result[name] = np.ndarray((n_rows, *empty.shape[1:]), empty.dtype, read(file), offset).copy()
    return result
