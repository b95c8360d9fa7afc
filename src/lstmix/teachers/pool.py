"""The teachers' labels for the texts that have no true one."""

from collections.abc import Sequence

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.corpus.corpus import Corpus
from lstmix.linear.model import LinearModel
from lstmix.tasks.base import Task
from lstmix.teachers.base import SoftLabels
from lstmix.text.texts import Labeled, Texts

# Softened labels also show which other classes an augmented text is near, and so teach more.
_AUGMENTED_SHARPNESS = 0.5
_LEAST_WEIGHT = 0.001


def merged(given: Sequence[SoftLabels], n_labels: int) -> SoftLabels:
    """In the order of the rows. Where several have a label for a row, the last one stands."""
    rows = np.unique(np.concatenate([np.empty(0, int), *(labels.rows for labels in given)]))
    logits = np.empty((len(rows), n_labels), np.float32)
    for labels in given:
        logits[np.searchsorted(rows, labels.rows)] = labels.logits
    return SoftLabels(rows, logits)


def as_sure_as(task: Task, texts: Texts, logits: Floats) -> Labeled:
    """The texts with their likeliest labels. A row counts 1 if that is certain, and nearly 0 at a tie."""
    probabilities = task.probabilities(logits)
    targets = task.chosen(probabilities)
    sureness = (1 - 2 * task.doubts(probabilities, targets)).clip(_LEAST_WEIGHT)
    return Labeled(texts.raw, texts.sequences, targets, sureness.astype(np.float32))


class PoolLabels:
    """Indexed by rows of `corpus.pool`, it gives their probabilities [n_rows, n_labels].

    The `linear` model labels the texts for which no teacher has `given` a label. It does so a batch at a
    time, as all at once they would take the texts times the labels in memory.
    """

    def __init__(self, corpus: Corpus, linear: LinearModel, given: SoftLabels, sharpness: float) -> None:
        self._task = corpus.task
        self._texts = corpus.pool.sequences
        self._linear = linear
        self._sharpness = np.full((len(self._texts), 1), _AUGMENTED_SHARPNESS, np.float32)
        self._sharpness[: len(corpus.unlabeled)] = sharpness
        self._places = np.full(len(self._texts), -1)
        self._places[given.rows] = np.arange(len(given.rows))
        self._given = given.logits

    def __getitem__(self, rows: Ints) -> Floats:
        return self._task.probabilities(self._sharpness[rows] * self.logits(rows))

    def logits(self, rows: Ints) -> Floats:
        places = self._places[rows]
        is_given = places >= 0
        logits = np.empty((len(rows), self._given.shape[1]), np.float32)
        logits[is_given] = self._given[places[is_given]]
        logits[~is_given] = self._linear.logits(self._texts.take(rows[~is_given]))
        return logits
