"""A run's time budget, shared out stage by stage."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    """Counts from `started`, a reading of `time.monotonic`, or else from now."""

    def __init__(self, budget: float | None, started: float | None = None) -> None:
        self._budget = budget or math.inf
        self._started = started or time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def allow(self, share: float, reserved: float = 0.0) -> float:
        """The seconds for a stage that may have `share` of what is left and not `reserved`, or infinity."""
        return share * max(self._budget - self.elapsed - reserved, 1e-3)

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = time.monotonic()
        yield
        self._started += time.monotonic() - before
