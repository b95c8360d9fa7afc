"""Puts Python's warning filters back after jobs that may run in several threads.

The filters belong to the whole process. If two threads overlap in `warnings.catch_warnings`, which
scikit-learn calls on every array, the one that ends last restores the other's temporary filters for good.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock = threading.Lock()
_saved = ExitStack()
_n_jobs = 0


@contextmanager
def filters_restored() -> Iterator[None]:
    """As `warnings.catch_warnings`, but the first job to begin saves, and the last to end restores."""
    global _n_jobs
    with _lock:
        if not _n_jobs:
            _saved.enter_context(warnings.catch_warnings())
        _n_jobs += 1
    try:
        yield
    finally:
        with _lock:
            _n_jobs -= 1
            if not _n_jobs:
                _saved.close()
