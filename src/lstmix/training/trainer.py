"""One step of training: draws the batches, takes the objective's gradient, and moves the weights."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

import numpy as np
import torch

from lstmix.config.schema import SizedConfig
from lstmix.core.arrays import Ints
from lstmix.core.errors import LstmixError
from lstmix.core.messages import setting
from lstmix.corpus.batches import stream
from lstmix.corpus.corpus import Corpus
from lstmix.nn.batch import Batch
from lstmix.nn.network import Network
from lstmix.nn.noise import Noise
from lstmix.objective.distributions import Sigmoids, Softmax
from lstmix.objective.mixed import Minibatch, MixedObjective
from lstmix.teachers.pool import PoolLabels
from lstmix.text.sequences import Sequences
from lstmix.training.optimizer import Optimizer
from lstmix.training.schedule import Schedule, schedule_at

LABELED_STREAM, UNLABELED_STREAM, _NOISE_STREAM = range(3)


class Trainer:
    """Batches and noise follow from the seed and the step alone, so a checkpoint needs neither.

    `soft_labels` are the teacher's labels for `corpus.pool`.
    """

    def __init__(
        self, network: Network, corpus: Corpus, soft_labels: PoolLabels | None, config: SizedConfig
    ) -> None:
        self.network = network
        self.corpus = corpus
        self.soft_labels = soft_labels
        self.config = config
        self.optimizer = Optimizer(network, config.optimizer)
        self._device = network.table.device
        shares = self._tensor(corpus.label_shares)
        kind = Softmax if corpus.task.is_exclusive else Sigmoids
        distribution = kind.balanced(shares) if config.training.class_weight else kind()
        self._objective = MixedObjective(config.objective, distribution, shares)
        self._has_unlabeled_term = any(term.on != "labeled" for term in config.objective.losses.values())
        self.seek(0)

    @property
    def n_steps(self) -> int:
        return self.optimizer.n_steps

    def seek(self, step: int) -> None:
        self.optimizer.n_steps = step
        training = self.config.training
        self._labeled = self._turns(self.corpus.train.sequences, LABELED_STREAM, training.labeled_rate)
        self._unlabeled = self._turns(self.corpus.pool.sequences, UNLABELED_STREAM, training.unlabeled_rate)

    def step(self, progress: float, n_plateaus: int = 0) -> tuple[dict[str, float], int]:
        """Each loss, and the number of tokens that were trained on."""
        config = self.config
        step = self.n_steps
        schedule = schedule_at(config, step, progress, n_plateaus)
        schedule = schedule if self.soft_labels is not None else replace(schedule, teacher_weight=0.0)
        batches = {}
        is_wanted = schedule.teacher_weight or (
            self._has_unlabeled_term and (schedule.ramp or not config.objective.warmup)
        )
        if len(self.corpus.pool) and (rows := next(self._unlabeled)) is not None and is_wanted:
            batches["unlabeled"] = rows
        if (rows := next(self._labeled)) is not None:
            batches["labeled"] = rows

        minibatches = {kind: self._minibatch(rows, kind == "labeled") for kind, rows in batches.items()}
        losses = self._backward(minibatches, [config.training.seed, _NOISE_STREAM, step], schedule)
        if not losses:
            self.optimizer.n_steps += 1
        elif not math.isfinite(self.optimizer.step(schedule.learning_rate)):
            raise LstmixError(
                f"The loss stopped being finite at step {step + 1:,}. "
                "Any earlier model and checkpoint are whole. "
                "Lower optimizer.learning_rate or objective.epsilon, "
                f"or pass {setting('training.precision', 'fp32')}."
            )
        texts = {"labeled": self.corpus.train.sequences, "unlabeled": self.corpus.pool.sequences}
        n_tokens = sum(int(texts[kind].lengths[rows].sum()) for kind, rows in batches.items())
        return {name: float(loss) for name, loss in losses.items()}, n_tokens

    def _turns(self, texts: Sequences, name: int, rate: float) -> Iterator[Ints | None]:
        """From the present step on, each step's rows. Only `rate` of the steps have any."""
        training = self.config.training
        first = self.n_steps
        batches = stream(texts.lengths, training.batch_tokens, [training.seed, name], training.batch_texts)
        batches = islice(batches, math.ceil(first * rate), None)
        return (
            next(batches) if math.ceil((step + 1) * rate) > math.ceil(step * rate) else None
            for step in count(first)
        )

    def _backward(
        self, minibatches: dict[str, Minibatch], seed: list[int], schedule: Schedule
    ) -> dict[str, torch.Tensor]:
        noise = Noise(seed, self._device)
        return self._objective.backward(
            self.network, minibatches, noise, schedule.ramp, schedule.teacher_weight
        )

    def _minibatch(self, rows: Ints, labeled: bool) -> Minibatch:
        if labeled:
            train = self.corpus.train
            return Minibatch(
                Batch.of(train.sequences, rows, self._device),
                self._tensor(train.targets[rows]),
                sample_weight=self._tensor(train.sample_weight[rows]),
            )
        batch = Batch.of(self.corpus.pool.sequences, rows, self._device)
        return Minibatch(batch, None if self.soft_labels is None else self._tensor(self.soft_labels[rows]))

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).float().to(self._device)
