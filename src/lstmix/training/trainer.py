"""One step of training: draws the batches, takes the objective's gradient, and moves the weights."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

import numpy as np
import torch

from lstmix.core.errors import LstmixError
from lstmix.nn.batch import Batch
from lstmix.nn.network import Network
from lstmix.nn.noise import Noise
from lstmix.objective.distributions import Sigmoids, Softmax
from lstmix.objective.mixed import MixedObjective, Side, terms_of
from lstmix.tasks.shares import label_shares
from lstmix.text.sequences import Floats, Ints, Sequences
from lstmix.training.corpus import Corpus
from lstmix.training.optimizer import Optimizer
from lstmix.training.plan import Plan
from lstmix.training.schedule import Moment, moment
from lstmix.training.stream import stream

LABELED_STREAM, UNLABELED_STREAM, _NOISE_STREAM = range(3)


class Trainer:
    """Batches and noise follow from the seed and the step alone, so a checkpoint needs neither.

    `guesses` [n_unlabeled, n_labels] are the teacher's labels for the unlabelled texts.
    """

    def __init__(self, network: Network, corpus: Corpus, guesses: Floats | None, plan: Plan) -> None:
        self.network, self.corpus, self.guesses, self.plan = network, corpus, guesses, plan
        self.optimizer = Optimizer(network, plan.config.optimizer)
        self._device = network.table.device
        shares, kind = (
            self._tensor(label_shares(corpus.train.targets)),
            Softmax if corpus.task.is_exclusive else Sigmoids,
        )
        distribution = kind.balanced(shares) if plan.config.training.class_weight else kind()
        self._objective = MixedObjective(plan.config.objective, distribution, shares)
        self._has_unlabeled_term = any(
            term.on != "labeled" for term in terms_of(plan.config.objective).values()
        )
        self.seek(0)

    @property
    def n_steps(self) -> int:
        return self.optimizer.n_steps

    def seek(self, step: int) -> None:
        self.optimizer.n_steps, plan = step, self.plan
        self._labeled = self._turns(self.corpus.train.texts, LABELED_STREAM, plan.labeled_rate)
        self._unlabeled = self._turns(self.corpus.unlabeled, UNLABELED_STREAM, plan.unlabeled_rate)

    def step(self, progress: float, n_plateaus: int = 0) -> tuple[dict[str, float], int]:
        """Each loss, and the number of tokens that were trained on."""
        config, step = self.plan.config, self.n_steps
        now = moment(config, step, progress, n_plateaus)
        now = now if self.guesses is not None else replace(now, teaching=0.0)
        batches = {}
        is_wanted = now.teaching or (self._has_unlabeled_term and (now.ramp or not config.objective.warmup))
        if len(self.corpus.unlabeled) and (rows := next(self._unlabeled)) is not None and is_wanted:
            batches["unlabeled"] = rows
        if (rows := next(self._labeled)) is not None:
            batches["labeled"] = rows

        sides = {kind: self._side(rows, kind == "labeled") for kind, rows in batches.items()}
        losses = self._backward(sides, [config.training.seed, _NOISE_STREAM, step], now)
        if not losses:
            self.optimizer.n_steps += 1
        elif not math.isfinite(self.optimizer.step(now.learning_rate)):
            raise LstmixError(
                f"The loss stopped being finite at step {step + 1:,}. "
                "Any earlier model and checkpoint are whole. "
                "Lower optimizer.learning_rate or objective.epsilon, or pass --set training.precision=fp32."
            )
        texts = {"labeled": self.corpus.train.texts, "unlabeled": self.corpus.unlabeled}
        n_tokens = sum(int(texts[kind].lengths[rows].sum()) for kind, rows in batches.items())
        return {name: float(loss) for name, loss in losses.items()}, n_tokens

    def _turns(self, texts: Sequences, name: int, rate: float) -> Iterator[Ints | None]:
        """From the present step on, each step's rows. Only `rate` of the steps have any."""
        training, first = self.plan.config.training, self.n_steps
        batches = stream(texts, self.plan.batch_tokens, [training.seed, name], training.batch_texts)
        batches = islice(batches, math.ceil(first * rate), None)
        return (
            next(batches) if math.ceil((step + 1) * rate) > math.ceil(step * rate) else None
            for step in count(first)
        )

    def _backward(self, sides: dict[str, Side], seed: list[int], now: Moment) -> dict[str, torch.Tensor]:
        noise = Noise(seed, self._device)
        return self._objective.backward(self.network, sides, noise, now.ramp, now.teaching)

    def _side(self, rows: Ints, labeled: bool) -> Side:
        if labeled:
            train = self.corpus.train
            return Side(Batch.of(train.texts, rows, self._device), self._tensor(train.targets[rows]))
        batch = Batch.of(self.corpus.unlabeled, rows, self._device)
        return Side(batch, None if self.guesses is None else self._tensor(self.guesses[rows]))

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).float().to(self._device)
