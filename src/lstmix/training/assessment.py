"""What the held-out rows say of a trained network: its blend, its thresholds, and how good it is."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Bools, Floats
from lstmix.core.messages import option
from lstmix.core.progress import Monitor
from lstmix.model.record import Calibration, Comparison
from lstmix.nn.network import Network
from lstmix.tasks.base import Task
from lstmix.tasks.shares import commonest
from lstmix.text.texts import Labeled
from lstmix.training.calibration import BlendPrior, calibrate
from lstmix.training.corpus import Corpus
from lstmix.training.loop import Loop
from lstmix.training.selection import compare, has_collapsed
from lstmix.training.teaching import Teaching

_SAMPLE_TOKENS = 20_000


class HeldOut(NamedTuple):
    """Rows' targets, and the logits that they got from models that had not learned from them."""

    targets: Bools
    network: Floats
    linear: Floats | None
    baseline: Floats | None

    @classmethod
    def of(cls, network: Network, teaching: Teaching, rows: Labeled) -> Self:
        linear, baseline = (
            model.logits(rows.sequences) if model else None for model in (teaching.blended, teaching.baseline)
        )
        return cls(rows.targets, network.score(rows.sequences), linear, baseline)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns: list[Any] = [
            None if part[0] is None else np.concatenate(part) for part in zip(*parts, strict=True)
        ]
        return cls(*columns)

    def blended(self, calibration: Calibration) -> Floats:
        linear = 0 if self.linear is None else calibration.linear * self.linear
        return calibration.network * self.network + linear


def assess(held_out: HeldOut, corpus: Corpus, config: Config) -> tuple[Task, Calibration, Comparison | None]:
    task = corpus.task
    targets, own, linear, baseline = held_out

    def tuned(logits: Floats) -> tuple[Task, Bools]:
        probabilities = task.probabilities(logits)
        result = task.tuned(probabilities, targets) if config.labels.tune_thresholds else task
        return result, result.chosen(probabilities)

    calibration = calibrate(task, own, linear, targets, _blend_prior(corpus, config))
    if not len(targets):
        return task, calibration, None
    final, chosen = tuned(held_out.blended(calibration))
    rival = None if baseline is None else tuned(baseline)[1]
    return final, calibration, compare(task, chosen, rival, commonest(corpus.train.targets), targets)


def _blend_prior(corpus: Corpus, config: Config) -> BlendPrior:
    if config.training.refit and corpus.made_up:
        # Those take long to learn from, so the refitted network is well ahead of the ones that were scored.
        return BlendPrior(discount=0.5)
    if config.text.pieces and not (config.vectors.has_encoder or len(corpus.unlabeled)):
        # With a few labelled rows and nothing else, a network mostly learns them by heart.
        return BlendPrior(share=0.1, discount=2.0)
    return BlendPrior()


def warn_of_collapse(loop: Loop, monitor: Monitor) -> None:
    corpus = loop.trainer.corpus
    state = loop.state
    texts = corpus.train.sequences
    logits = loop.trainer.network.score(texts.take(texts.sample(_SAMPLE_TOKENS, 0)))
    advice = f"Train for longer, raise objective.warmup, or try {option('objective', 'at')}."
    if has_collapsed(corpus.task.chosen(corpus.task.probabilities(logits)), corpus.train.targets):
        monitor.warn(f"The network gives nearly every text the same label. {advice}")
    elif state.history[-1].get("collapsed"):
        step = state.selection.kept_step
        monitor.warn(f"Training collapsed to one label, so the weights of step {step:,} were kept. {advice}")
