"""Tunes the C allocator for training. Only the command may: a library does not own its process."""

import ctypes
import platform
import sys

_M_TRIM_THRESHOLD = -1
_M_TOP_PAD = -2
_M_MMAP_THRESHOLD = -3
_MEGABYTE = 2**20


def keep_freed_memory() -> None:
    """Otherwise glibc gives each pass's buffers back to the kernel, and the next faults them in again."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)
        mallopt(_M_TRIM_THRESHOLD, 256 * _MEGABYTE)
        mallopt(_M_TOP_PAD, 64 * _MEGABYTE)
