"""What a run does when labels are too few to spare any: cross-validates, then learns from them all.

The main run has held out one part of the rows. Short runs hold out other parts, until there are enough rows
to rest the blend, the calibration and the verdict on. Then the main network trains on with every label.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lstmix.config.loading import updated
from lstmix.core.arrays import Bools
from lstmix.core.progress import Monitor, Stage
from lstmix.data.checks import duplicate_key
from lstmix.nn.network import Network
from lstmix.tasks.shares import strata
from lstmix.training.assessment import HeldOut
from lstmix.training.clock import Clock
from lstmix.training.corpus import Corpus
from lstmix.training.loop import Loop
from lstmix.training.plan import Plan, make_plan
from lstmix.training.teaching import Teachers, Teaching
from lstmix.training.trainer import Trainer

_ENOUGH_ROWS = 200
_N_MORE_FOLDS = 4
# Lengths, as shares of the main run's steps. The folds divide theirs.
_FOLDS_LENGTH = 0.3
_FINISH_LENGTH = 0.3
_MIN_STEPS = 150
_FINISH_RATE = 0.5
_SAMPLE_TOKENS = 20_000


@dataclass(frozen=True)
class Refit:
    """`corpus` and `plan` are the main run's."""

    corpus: Corpus
    plan: Plan
    teachers: Teachers
    new_network: Callable[[Corpus], Network]
    clock: Clock
    monitor: Monitor

    def run(
        self, network: Network, first: HeldOut, *, has_collapsed: bool
    ) -> tuple[HeldOut, Corpus, Teaching]:
        """Trains `network` on. Returns all the held-out rows, and what it last learned from."""
        parts = [(first, self._spread(network))]
        folds = _more_folds(self.corpus, self.plan.config.training.seed)
        for number, is_held_out in enumerate(folds):
            self.monitor.progress(Stage.CROSS_VALIDATING, number / len(folds))
            corpus = self.corpus.holding_out(is_held_out)
            student = self.new_network(corpus)
            time_share = 1 / (len(folds) - number + 2)
            teaching = self._train(student, corpus, _FOLDS_LENGTH / len(folds), time_share, {}, Monitor())
            parts.append((HeldOut.of(student, teaching, corpus.dev), self._spread(student)))

        self.monitor.progress(Stage.REFITTING, 0.0)
        whole = self.corpus.holding_out(np.zeros(len(self.corpus.all_labeled), bool))
        # The losses stay as the main run left them.
        settings = {
            "objective.warmup": 0.0,
            "objective.ramp": 0.0,
            "optimizer.learning_rate": _FINISH_RATE * self.plan.config.optimizer.learning_rate,
        }
        if has_collapsed:  # The network has weights from before that, and no rows would notice a second time.
            settings |= {"objective.em.weight": 0.0, "objective.vat.weight": 0.0}
        teaching = self._train(network, whole, _FINISH_LENGTH, 0.8, settings, _Finishing(self.monitor))
        # A network grows surer as it trains, so all logits are brought to the scale of the final one's.
        spread = self._spread(network)
        scaled = [part._replace(network=part.network * (spread / own)) for part, own in parts]
        return HeldOut.join(scaled), whole, teaching

    def _train(
        self,
        network: Network,
        corpus: Corpus,
        length: float,
        time_share: float,
        settings: dict[str, float],
        monitor: Monitor,
    ) -> Teaching:
        teaching = self.teachers.teach(corpus)
        steps = max(round(length * self.plan.steps), min(_MIN_STEPS, self.plan.steps))
        # Scored only at the end, so that a fold's rows choose nothing.
        sizes = {"training.steps": steps, "training.eval_every": steps}
        plan = make_plan(updated(self.plan.config, settings | sizes), corpus)
        seconds = self.clock.allow(time_share)
        trainer = Trainer(network, corpus, teaching.soft_labels, plan)
        Loop(trainer, seconds if math.isfinite(seconds) else None, monitor, None).run()
        return teaching

    def _spread(self, network: Network) -> float:
        texts = self.corpus.all_labeled.sequences
        return max(float(network.score(texts.take(texts.sample(_SAMPLE_TOKENS, 0))).std()), 1e-6)


class _Finishing(Monitor):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def progress(self, stage: Stage, share: float | None) -> None:
        self._monitor.progress(Stage.REFITTING, share)


def _more_folds(corpus: Corpus, seed: int) -> list[Bools]:
    """Masks over `all_labeled` of stratified parts of the training rows. Copies of a text stay together."""
    train = corpus.train
    order = np.lexsort((np.random.default_rng(seed).random(len(train)), strata(train.targets)))
    keys = list(map(duplicate_key, train.raw))
    numbers = {
        key: place % _N_MORE_FOLDS for place, key in enumerate(dict.fromkeys(keys[row] for row in order))
    }
    fold_of = np.array([numbers[key] for key in keys] + [-1] * len(corpus.dev))
    kinds = strata(corpus.all_labeled.targets)
    folds = []
    n_rows = len(corpus.dev)
    for number in range(_N_MORE_FOLDS):
        # A model cannot be blamed for a label that it has never seen.
        is_held_out = (fold_of == number) & np.isin(kinds, kinds[fold_of != number])
        if n_rows < _ENOUGH_ROWS and 0 < is_held_out.sum() < len(train):
            folds.append(is_held_out)
            n_rows += int(is_held_out.sum())
    return folds
