"""The compiled code. Where the install found no compiler, `IS_COMPILED` is false and NumPy does its work."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

IS_COMPILED = find_spec("lstmix.kernel._native") is not None

if IS_COMPILED or TYPE_CHECKING:
    from lstmix.kernel import _native as native
else:
    native = None

__all__ = ["IS_COMPILED", "native"]
