"""`--encoder`: the teacher's features and a pretrained encoder's, together, label unlabelled text.

An encoder is slow, so it reads only a sample. The linear model then learns from the sample's labels, which
carries what the encoder knew to the other texts and into the saved model.
"""

import time
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from lstmix.core.progress import Monitor
from lstmix.linear.fitting import Teacher
from lstmix.pretrained.encoder import MAX_TOKENS, Encoder
from lstmix.text.sequences import Floats, Ints, Sequences
from lstmix.training.corpus import Corpus, Labeled

# For the labelled rows, and again for the unlabelled ones.
_MAX_TOKENS = 1_500_000
_TEXTS_PER_CALL = 256
_EMPHASES = (0.5, 1.0, 2.0, 4.0)
_GROUP_TEXTS, _TEXTS_PER_NEIGHBOUR, _MAX_NEIGHBOURS = 20_000, 100, 30
_SHARPNESS, _N_ROUNDS, _LEAST_KAPPA = 2.0, 4, 0.6


@dataclass(frozen=True)
class Tutored:
    """`rows` index the unlabelled texts, and `labeled` is those texts with their likeliest labels."""

    rows: Ints
    logits: Floats
    labeled: Labeled


def tutor(
    encoder: Encoder, teacher: Teacher, corpus: Corpus, seed: int, seconds: float, monitor: Monitor
) -> Tutored:
    def read(texts: Sequences, raw: list[str], stage: str) -> tuple[Ints, Floats]:
        deadline = time.monotonic() + seconds / 2
        rows = np.random.default_rng(seed).permutation(len(texts))
        rows = rows[np.cumsum(np.minimum(texts.lengths[rows], MAX_TOKENS)) <= _MAX_TOKENS]
        parts = []
        for start in range(0, len(rows), _TEXTS_PER_CALL):
            monitor.progress(stage, start / len(rows))
            parts.append(encoder.vectors([raw[row] for row in rows[start : start + _TEXTS_PER_CALL]]))
            if time.monotonic() > deadline:
                break
        vectors = np.concatenate(parts)
        return rows[: len(vectors)], vectors

    rows, vectors = read(corpus.train.texts, corpus.train.raw, "Encoding labelled text")
    train, svm, task = corpus.train.take(rows), teacher.svm, corpus.task
    # Some encoders put every text near one point. It is the differences that tell.
    centre = vectors.mean(0)
    spread = max(float(np.linalg.norm(vectors - centre, axis=1).mean()), 1e-6)

    def joined(own: sparse.csr_matrix, encoded: Floats, emphasis: float) -> sparse.csr_matrix:
        return sparse.hstack([own, sparse.csr_matrix(emphasis * (encoded - centre) / spread)], "csr")

    own = teacher.features(train.texts)
    links = {e: svm.cross_validate(joined(own, vectors, e), train.targets) for e in _EMPHASES}
    emphasis, link = min(links.items(), key=lambda trial: trial[1].loss)
    weights, bias = svm.fit(joined(own, vectors, emphasis), train.targets)

    rows, vectors = read(corpus.unlabeled, corpus.raw_unlabeled, "Encoding unlabelled text")
    texts, raw = corpus.unlabeled.take(rows), [corpus.raw_unlabeled[row] for row in rows]
    logits = link.scale * (joined(teacher.features(texts), vectors, emphasis) @ weights + bias) + link.offset
    if task.is_exclusive and texts.tags is None:  # Sentences on one topic need not state one relation.
        logits = spread_labels(logits, vectors - vectors.mean(0))
    return Tutored(rows, logits, Labeled(texts, task.chosen(task.probabilities(logits)), raw))


def spread_labels(logits: Floats, vectors: Floats) -> Floats:
    """Mixes each text's class probabilities with those of its nearest neighbours, for a few rounds.

    That mends errors where the encoder groups texts by their class, as with topics, and adds errors where
    it does not, as with sentiment. So it is done only where neighbours mostly agree already.
    """
    spread = logits.copy()
    # Neighbours come from the same group of rows, which keeps the time linear.
    for rows in np.array_split(np.arange(len(logits)), -(-len(logits) // _GROUP_TEXTS)):
        # Few texts to a class leave few true neighbours.
        n_near = min(len(rows) // (_TEXTS_PER_NEIGHBOUR * logits.shape[1]), _MAX_NEIGHBOURS)
        if not n_near:
            continue
        near, classes = kneighbors_graph(normalize(vectors[rows]), n_near), logits[rows].argmax(1)
        agreement = (classes[near.indices] == classes.repeat(n_near)).mean()
        chance = ((np.bincount(classes) / len(rows)) ** 2).sum()
        if agreement - chance <= _LEAST_KAPPA * (1 - chance):
            continue
        own = mixed = softmax(_SHARPNESS * logits[rows].astype(np.float64), axis=1)
        for _ in range(_N_ROUNDS):
            mixed = (own + near @ mixed / n_near) / 2
        spread[rows] = np.log(mixed + 1e-12) / _SHARPNESS
    return spread
