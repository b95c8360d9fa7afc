"""A teacher that adds an encoder's opinion to the linear model's, as far as cross-validation trusts each."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize

from lstmix.core.arrays import Floats
from lstmix.linear.fitting import LinearLearner
from lstmix.linear.model import LinearModel
from lstmix.linear.svm import n_folds
from lstmix.tasks.base import Task
from lstmix.tasks.shares import label_shares
from lstmix.teachers.base import SoftLabels
from lstmix.teachers.head import Head
from lstmix.teachers.reader import Reader
from lstmix.teachers.spreading import spread_labels
from lstmix.text.texts import Labeled, Texts

# What a handful of rows cannot overturn.
_USUAL_WEIGHTS = np.array([0.7, 0.3, 0.0])
_FIRMNESS = 4.0
_MIN_ROWS = 10


class Trust(NamedTuple):
    """The weights of the encoder's logits, of the linear model's, and of the labels' prior."""

    encoder: float
    linear: float
    prior: float

    @property
    def encoder_share(self) -> float:
        return self.encoder / max(self.encoder + self.linear, 1e-9)


def measure_trust(reader: Reader, learner: LinearLearner, rows: Labeled) -> Trust:
    task = learner.svm.task
    read, vectors = reader.known(rows)
    if len(read) < _MIN_ROWS:
        return Trust(*_USUAL_WEIGHTS.tolist())
    n_scored = n_folds(len(read))
    scored, margins = learner.svm.margins(learner.features(rows.sequences), rows.targets, n_scored)
    linear = np.zeros(rows.targets.shape)
    linear[scored] = learner.link.scale * margins + learner.link.offset
    encoder = np.zeros(rows.targets.shape)
    for _, held in learner.svm.folds(rows.targets, n_scored):
        is_held = np.isin(read, held)
        if is_held.any() and not is_held.all():
            head = Head.fit(task, vectors[~is_held], rows.targets[read[~is_held]])
            encoder[read[is_held]] = head.logits(vectors[is_held])

    both = np.intersect1d(read, scored)
    truth = rows.targets[both]
    prior = np.broadcast_to(task.prior_logits(label_shares(rows.targets)), truth.shape)
    opinions = np.stack([encoder[both], linear[both], prior], 2)

    def cost(weights: np.ndarray) -> float:
        return task.log_loss(opinions @ weights, truth) + _FIRMNESS * float(
            ((weights - _USUAL_WEIGHTS) ** 2).sum()
        )

    weights = minimize(cost, _USUAL_WEIGHTS, bounds=[(0, 5), (0, 5), (-2, 2)], tol=1e-5).x
    return Trust(*weights.tolist())


@dataclass(frozen=True)
class EncoderTeacher:
    """Labels the texts that `reader` has read."""

    task: Task
    reader: Reader
    trust: Trust
    head: Head
    linear: LinearModel
    prior: np.ndarray

    @classmethod
    def fit(cls, task: Task, reader: Reader, trust: Trust, linear: LinearModel, rows: Labeled) -> Self:
        read, vectors = reader.known(rows)
        head = Head.fit(task, vectors, rows.targets[read])
        return cls(task, reader, trust, head, linear, task.prior_logits(label_shares(rows.targets)))

    def label(self, texts: Texts) -> SoftLabels:
        rows, vectors = self.reader.known(texts)
        if not len(rows):
            return SoftLabels(rows, np.zeros((0, len(self.prior)), np.float32))
        logits: Floats = self.trust.encoder * self.head.logits(vectors)
        logits += self.trust.linear * self.linear.logits(texts.sequences.take(rows))
        logits += self.trust.prior * self.prior
        return SoftLabels(rows, logits)

    def label_together(self, texts: Texts) -> SoftLabels:
        """For real texts, whose neighbours say something about them."""
        rows, logits = self.label(texts)
        # Sentences on one topic need not state one relation.
        if len(rows) and self.task.is_exclusive and not self.task.has_entities:
            vectors = self.reader.known(texts)[1]
            logits = spread_labels(logits, vectors - vectors.mean(0))
        return SoftLabels(rows, logits)
