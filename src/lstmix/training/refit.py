"""What a run does when labels are too few to spare any: cross-validates, then learns from them all.

The main run has held out one part of the rows. Short runs hold out other parts, until there are enough rows
to rest the blend, the calibration and the verdict on. Then the main network trains on with every label.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lstmix.config.schema import SizedConfig
from lstmix.core.progress import Monitor, Stage
from lstmix.corpus.corpus import Corpus
from lstmix.nn.network import Network
from lstmix.planning.sizing import Plan
from lstmix.training.fitting import Fit, HeldOut
from lstmix.training.loop import Loop
from lstmix.training.run import Run
from lstmix.training.teaching import Lesson, Teaching
from lstmix.training.trainer import Trainer

_FINISH_TIME_SHARE = 0.8
_SAMPLE_TOKENS = 20_000


def refit(
    fit: Fit, teaching: Teaching, new_network: Callable[[Corpus], Network], plan: Plan, run: Run
) -> Fit:
    """Trains `fit.network` on, in place."""
    corpus = fit.lesson.corpus
    texts = corpus.all_labeled.sequences
    sample = texts.take(texts.sample(_SAMPLE_TOKENS, 0))
    n_steps = fit.n_steps

    def spread(network: Network) -> float:
        return max(float(network.score(sample).std()), 1e-6)

    parts = [(fit.held_out, spread(fit.network))]
    splits = [corpus]
    folds = corpus.folds[: plan.steps.n_folds]
    for number, is_held_out in enumerate(folds):
        run.monitor.progress(Stage.CROSS_VALIDATING, number / len(folds))
        lesson = teaching.lesson(corpus.holding_out(is_held_out))
        student = new_network(lesson.corpus)
        # The last training gets as much time as two folds.
        seconds = run.clock.allow(1 / (len(folds) - number + 2))
        n_steps += _train(student, lesson, plan.fold_settings(), seconds, Monitor())
        splits.append(lesson.corpus)
        parts.append((HeldOut.of(student, lesson), spread(student)))

    lesson = fit.lesson
    if plan.steps.finish:
        run.monitor.progress(Stage.REFITTING, 0.0)
        lesson = teaching.lesson(corpus.holding_out(np.zeros(len(texts), bool)))
        settings = plan.finish_settings(has_collapsed=fit.state.has_collapsed)
        seconds = run.clock.allow(_FINISH_TIME_SHARE)
        n_steps += _train(fit.network, lesson, settings, seconds, _Refitting(run.monitor))

    # A network grows surer as it trains, so all logits are brought to the scale of the final one's.
    final_spread = spread(fit.network)
    scaled = [part._replace(network=part.network * (final_spread / own)) for part, own in parts]
    return replace(fit, lesson=lesson, splits=splits, held_out=HeldOut.join(scaled), n_steps=n_steps)


def _train(network: Network, lesson: Lesson, settings: SizedConfig, seconds: float, monitor: Monitor) -> int:
    """Returns the number of steps taken."""
    loop = Loop(Trainer(network, lesson.corpus, lesson.soft_labels, settings), seconds, monitor, None)
    loop.run()
    return loop.state.step


class _Refitting(Monitor):
    """Shows a loop's progress as the refit's."""

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def progress(self, stage: Stage, share: float | None) -> None:
        self._monitor.progress(Stage.REFITTING, share)
