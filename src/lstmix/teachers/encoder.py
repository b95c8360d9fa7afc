"""A teacher that joins a pretrained encoder's vectors to the linear model's features."""

import time

import numpy as np
from scipy import sparse

from lstmix.core.arrays import Floats, Ints
from lstmix.core.progress import Monitor, Stage
from lstmix.linear.fitting import LinearLearner
from lstmix.pretrained.encoder import MAX_TOKENS, Encoder
from lstmix.teachers.base import SoftLabels
from lstmix.teachers.spreading import spread_labels
from lstmix.text.texts import Labeled, Texts

# An encoder is slow, so it reads a sample of this size of the labelled rows, and again of the others.
_MAX_SAMPLE_TOKENS = 1_500_000
_TEXTS_PER_CALL = 256
_EMPHASES = (0.5, 1.0, 2.0, 4.0)


class EncoderTeacher:
    """Learns from `rows` as it is made. That and `label` each read for up to half of `seconds`."""

    def __init__(
        self, encoder: Encoder, learner: LinearLearner, rows: Labeled, seconds: float, monitor: Monitor
    ) -> None:
        self._encoder = encoder
        self._learner = learner
        self._seconds = seconds / 2
        self._monitor = monitor
        read, vectors = self._read(rows, Stage.ENCODING_LABELED)
        rows = rows.take(read)
        # Some encoders put every text near one point. It is the differences that tell.
        self._centre = vectors.mean(0)
        self._spread = max(float(np.linalg.norm(vectors - self._centre, axis=1).mean()), 1e-6)

        ngrams = learner.features(rows.sequences)
        links = {
            emphasis: learner.svm.cross_validate(self._joined(ngrams, vectors, emphasis), rows.targets)
            for emphasis in _EMPHASES
        }
        self._emphasis = min(links, key=lambda emphasis: links[emphasis].loss)
        self._link = links[self._emphasis]
        self._weights, self._bias = learner.svm.fit(
            self._joined(ngrams, vectors, self._emphasis), rows.targets
        )

    def label(self, texts: Texts) -> SoftLabels:
        rows, vectors = self._read(texts, Stage.ENCODING_UNLABELED)
        features = self._joined(self._learner.features(texts.sequences.take(rows)), vectors, self._emphasis)
        logits = self._link.scale * (features @ self._weights + self._bias) + self._link.offset
        task = self._learner.svm.task
        if task.is_exclusive and not task.has_entities:  # Sentences on one topic need not state one relation.
            logits = spread_labels(logits, vectors - vectors.mean(0))
        return SoftLabels(rows, logits)

    def _joined(self, ngrams: sparse.csr_matrix, vectors: Floats, emphasis: float) -> sparse.csr_matrix:
        scaled = emphasis * (vectors - self._centre) / self._spread
        return sparse.hstack([ngrams, sparse.csr_matrix(scaled)], "csr")

    def _read(self, texts: Texts, stage: Stage) -> tuple[Ints, Floats]:
        """The rows of a random sample, and their vectors."""
        deadline = time.monotonic() + self._seconds
        rows = np.random.default_rng(self._learner.svm.seed).permutation(len(texts))
        rows = rows[np.cumsum(np.minimum(texts.sequences.lengths[rows], MAX_TOKENS)) <= _MAX_SAMPLE_TOKENS]
        parts = []
        for start in range(0, len(rows), _TEXTS_PER_CALL):
            self._monitor.progress(stage, start / len(rows))
            parts.append(
                self._encoder.vectors([texts.raw[row] for row in rows[start : start + _TEXTS_PER_CALL]])
            )
            if time.monotonic() > deadline:
                break
        vectors = np.concatenate(parts)
        return rows[: len(vectors)], vectors
