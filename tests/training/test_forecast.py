from types import SimpleNamespace

import pytest

from lstmix.core.progress import Monitor
from lstmix.training.forecast import Forecast


class Notes(Monitor):
    def __init__(self):
        super().__init__()
        self.notes = []

    def note(self, message):
        self.notes.append(message)


@pytest.mark.parametrize(
    ("seconds_per_step", "notes"),
    [
        (0.06, []),
        (0.35, ["At this pace the run takes about 6 min, with 5 min to go."]),
        (0.01, ["At this pace the run takes about 20 s, with 8 s to go."]),
    ],
)
def test_an_estimate_that_proves_wrong_is_corrected_once(seconds_per_step, notes):
    monitor = Notes()
    clock = SimpleNamespace()
    forecast = Forecast(monitor, clock, n_steps=1_000, told_seconds=60)
    for step in range(50, 1_001, 50):
        clock.elapsed = 10 + seconds_per_step * step
        forecast.evaluated({"step": step}, "accuracy")
    assert monitor.notes == notes
