"""The teachers' labels for the texts that have no true one."""

from collections.abc import Sequence

import numpy as np

from lstmix.core.arrays import Floats, Ints
from lstmix.linear.model import LinearModel
from lstmix.teachers.base import SoftLabels
from lstmix.training.corpus import Corpus

# Softened labels also show which other classes a made-up text is near, and so teach more.
_MADE_UP_SHARPNESS = 0.5


class PracticeLabels:
    """Indexed by rows of `corpus.practice`, it gives their probabilities [n_rows, n_labels].

    Where a teacher has `given` a label, the last one stands. The `linear` model labels the other texts a
    batch at a time, as all at once they would take the texts times the labels in memory.
    """

    def __init__(
        self, corpus: Corpus, linear: LinearModel, given: Sequence[SoftLabels], sharpness: float
    ) -> None:
        self._task = corpus.task
        self._texts = corpus.practice.sequences
        self._linear = linear
        self._sharpness = np.full((len(self._texts), 1), _MADE_UP_SHARPNESS, np.float32)
        self._sharpness[: len(corpus.unlabeled)] = sharpness
        rows = np.unique(np.concatenate([np.empty(0, int), *(labels.rows for labels in given)]))
        self._places = np.full(len(self._texts), -1)
        self._places[rows] = np.arange(len(rows))
        self._given = np.empty((len(rows), len(linear.bias)), np.float32)
        for labels in given:
            self._given[self._places[labels.rows]] = labels.logits

    def __getitem__(self, rows: Ints) -> Floats:
        places = self._places[rows]
        is_given = places >= 0
        logits = np.empty((len(rows), self._given.shape[1]), np.float32)
        logits[is_given] = self._given[places[is_given]]
        logits[~is_given] = self._linear.logits(self._texts.take(rows[~is_given]))
        return self._task.probabilities(self._sharpness[rows] * logits)
