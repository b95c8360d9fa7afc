"""One step of training: draws the batches, takes the objective's gradient, and moves the weights."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from lstmix.errors import LstmixError
from lstmix.nn.batch import Batch
from lstmix.nn.network import Network
from lstmix.nn.noise import Noise
from lstmix.objective.distributions import Sigmoids, Softmax
from lstmix.objective.mixed import MixedObjective, Side, terms_of
from lstmix.text.sequences import Floats, Ints
from lstmix.training.corpus import Corpus
from lstmix.training.optimizer import Optimizer
from lstmix.training.plan import Plan
from lstmix.training.schedule import moment
from lstmix.training.shares import label_shares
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
        seed, batch_tokens = self.plan.config.training.seed, self.plan.batch_tokens
        self.optimizer.n_steps, batch_texts = step, self.plan.config.training.batch_texts
        labeled = stream(self.corpus.train.texts, batch_tokens, [seed, LABELED_STREAM], batch_texts)
        self._labeled: Iterator[Ints] = islice(labeled, self._n_labeled_batches(step), None)
        self._unlabeled = islice(
            stream(self.corpus.unlabeled, batch_tokens, [seed, UNLABELED_STREAM], batch_texts), step, None
        )

    def step(self, progress: float, n_plateaus: int = 0) -> tuple[dict[str, float], int]:
        """Each loss, and the number of tokens that were trained on."""
        config, step = self.plan.config, self.n_steps
        now = moment(config, step, progress, n_plateaus)
        teaching = now.teaching if self.guesses is not None else 0.0
        sides = {}
        if len(self.corpus.unlabeled):
            rows = next(self._unlabeled)
            if teaching or (self._has_unlabeled_term and (now.ramp or not config.objective.warmup)):
                sides["unlabeled"] = self._unlabeled_side(rows)
        if self._n_labeled_batches(step + 1) > self._n_labeled_batches(step):
            sides["labeled"] = self._labeled_side(next(self._labeled))

        noise = Noise([config.training.seed, _NOISE_STREAM, step], self._device)
        losses = self._objective.backward(self.network, sides, noise, now.ramp, teaching)
        if not losses:
            self.optimizer.n_steps += 1
        elif not math.isfinite(self.optimizer.step(now.learning_rate)):
            raise LstmixError(
                f"The loss stopped being finite at step {step + 1:,}. "
                "Any earlier model and checkpoint are whole. "
                "Lower optimizer.learning_rate or objective.epsilon, or pass --set training.precision=fp32."
            )
        n_tokens = sum(int(side.batch.lengths.sum()) for side in sides.values())
        return {name: float(loss) for name, loss in losses.items()}, n_tokens

    def _n_labeled_batches(self, n_steps: int) -> int:
        return math.ceil(n_steps * self.plan.labeled_rate)

    def _labeled_side(self, rows: Ints) -> Side:
        train = self.corpus.train
        return Side(Batch.of(train.texts, rows, self._device), self._tensor(train.targets[rows]))

    def _unlabeled_side(self, rows: Ints) -> Side:
        batch = Batch.of(self.corpus.unlabeled, rows, self._device)
        return Side(batch, None if self.guesses is None else self._tensor(self.guesses[rows]))

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).float().to(self._device)
