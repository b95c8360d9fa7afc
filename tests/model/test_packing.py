import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from lstmix.core.packing import packed, rounded, unpacked

MATRICES = arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e6, 1e6, width=32))


@given(MATRICES)
def test_packing_never_changes_a_number(matrix):
    np.testing.assert_array_equal(unpacked(packed({"a": matrix}))["a"], matrix)


@given(MATRICES)
def test_a_rounded_matrix_is_near_and_takes_a_byte_for_each_number(matrix):
    near = rounded(matrix)
    assert (abs(near - matrix) <= abs(matrix).max(1, keepdims=True) / 127 + 1e-20).all()
    assert packed({"a": near})["a"].dtype == np.int8
