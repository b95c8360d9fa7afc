"""Corrects the plan's estimate of time, on a machine that is slower or faster than the plan supposed."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from lstmix.core.clock import Clock
from lstmix.core.messages import duration
from lstmix.core.progress import Monitor, Stage

# The user is told again only when the last estimate is out by this factor, and by long enough to matter.
_FACTOR = 1.5
_LEAST_SECONDS = 20
# The first steps are slow on any machine, so the pace is that of this many of the latest evaluations.
_N_EVALUATIONS = 4


class Forecast(Monitor):
    """Passes a loop's progress on to `monitor`. The whole run was to take `told_seconds` for `n_steps`."""

    def __init__(self, monitor: Monitor, clock: Clock, n_steps: int, told_seconds: float) -> None:
        super().__init__()
        self._monitor = monitor
        self._clock = clock
        self._n_steps = n_steps
        self._told_seconds = told_seconds
        self._latest: deque[tuple[int, float]] = deque(maxlen=_N_EVALUATIONS)

    def note(self, message: str) -> None:
        self._monitor.note(message)

    def progress(self, stage: Stage, share: float | None) -> None:
        self._monitor.progress(stage, share)

    def evaluated(self, line: Mapping[str, Any], metric: str) -> None:
        self._monitor.evaluated(line, metric)
        step, now = line["step"], self._clock.elapsed
        self._latest.append((step, now))
        if len(self._latest) < _N_EVALUATIONS:
            return
        first_step, first_time = self._latest[0]
        left = (self._n_steps - step) * (now - first_time) / (step - first_step)
        shorter, longer = sorted([now + left, self._told_seconds])
        if longer > max(_FACTOR * shorter, shorter + _LEAST_SECONDS):
            self._told_seconds = now + left
            self.note(
                f"At this pace the run takes about {duration(now + left)}, with {duration(left)} to go."
            )
