"""The main run of the network, and what the later stages need to know of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lstmix.core.arrays import Bools, Floats, Ints
from lstmix.core.messages import counted, duration, option
from lstmix.corpus.corpus import Corpus
from lstmix.model.record import Calibration
from lstmix.nn.network import Network
from lstmix.planning.sizing import Plan
from lstmix.tasks.shares import drawn_by_weight
from lstmix.training.forecast import Forecast
from lstmix.training.loop import Loop, State
from lstmix.training.run import Run
from lstmix.training.teaching import Lesson

# Of the time that is left.
_TIME_SHARE = 0.92
_TIME_SHARE_BEFORE_REFIT = 0.55
_LEAST_STEPS = 50


class HeldOut(NamedTuple):
    """Rows' targets and weights, and the logits that they got from models that had not learned from them."""

    targets: Bools
    sample_weight: Floats
    network: Floats
    linear: Floats | None
    baseline: Floats | None

    @classmethod
    def of(cls, network: Network, lesson: Lesson) -> Self:
        rows = lesson.corpus.dev
        linear, baseline = (
            model.logits(rows.sequences) if model else None for model in (lesson.blended, lesson.baseline)
        )
        return cls(rows.targets, rows.sample_weight, network.score(rows.sequences), linear, baseline)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns: list[Any] = [
            None if part[0] is None else np.concatenate(part) for part in zip(*parts, strict=True)
        ]
        return cls(*columns)

    @property
    def drawn(self) -> Ints:
        """The rows to count scores on."""
        return drawn_by_weight(self.sample_weight)

    def damped(self, damping: Floats) -> Self:
        linear = None if self.linear is None else damping * self.linear
        return self._replace(network=damping * self.network, linear=linear)

    def blended(self, calibration: Calibration) -> Floats:
        linear = 0 if self.linear is None else calibration.linear * self.linear
        return calibration.network * self.network + linear


@dataclass(frozen=True)
class Fit:
    """A trained `network`, and the `lesson` that it last learned. `state` and `ended_by` are the main run's.

    `held_out` has the dev rows of each of the `splits` in turn. `n_steps` counts a refit's too.
    `earlier_seconds` were spent before the run was resumed.
    """

    network: Network
    lesson: Lesson
    splits: list[Corpus]
    held_out: HeldOut
    state: State
    ended_by: str
    n_steps: int
    earlier_seconds: float


def fit_network(network: Network, lesson: Lesson, plan: Plan, run: Run) -> Fit:
    training = plan.settings.training
    share = _TIME_SHARE_BEFORE_REFIT if training.refit else _TIME_SHARE
    seconds = run.clock.allow(share, reserved=lesson.fit_seconds)
    trainer = run.trainer(network, lesson.corpus, lesson.soft_labels, plan.settings)
    monitor = run.monitor
    if run.estimated_seconds and not training.time_budget:
        monitor = Forecast(monitor, run.clock, plan.steps.total, run.estimated_seconds)
    loop = Loop(trainer, seconds, monitor, run.workspace)
    state = loop.state
    earlier_seconds = state.seconds
    ended_by = loop.run()
    if training.time_budget and ended_by == "time budget" and state.step < _LEAST_STEPS:
        enough = run.clock.elapsed + _LEAST_STEPS * state.seconds / state.step / share
        run.monitor.warn(
            f"The network had time for only {counted(state.step, 'step')}, and has learned little. "
            f"Raise {option('time_budget')} to {duration(2 * enough)} or more, or leave it out."
        )
    return Fit(
        network,
        lesson,
        [lesson.corpus],
        HeldOut.of(network, lesson),
        state,
        ended_by,
        state.step,
        earlier_seconds,
    )
