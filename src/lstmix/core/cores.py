"""How many cores this process may use."""

import os

_MAX_THREADS = 4


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def n_threads() -> int:
    """`OMP_NUM_THREADS`, which Spark and job schedulers set, or else the usable cores, up to four."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    return min(usable_cores(), _MAX_THREADS)
