"""The linear teacher: an SVM over n-grams, with the features that cross-validation prefers.

It labels the unlabelled text for the network's first lessons, stands as the baseline in the summary, and
runs beside the network in the saved model. Mean word vectors and character n-grams are both linear in a
text's word features, so their weights are folded into the words' and cost nothing at prediction.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from lstmix.text.ngrams import LinearModel, Ngrams
from lstmix.text.sequences import UNKNOWN_ID, Floats, Sequences
from lstmix.training.corpus import Corpus, Labeled
from lstmix.training.svm import cross_validate, fit_svm, n_folds

# How much each block of features counts: first a guess, then the other values to try, in this order.
_GUESS = {"words": 1.0, "lead": 0.5, "pairs": 0.7, "vectors": 0.7, "characters": 0.0}
_TRIALS = (("vectors", 1.4), ("vectors", 0.2), ("characters", 0.8), ("lead", 0.0), ("pairs", 1.2))

_MAX_WEIGHTS, _MAX_PAIRS = 6_000_000, 200_000
_IDF_TOKENS = 3_000_000
_MAX_TOKENS_FOR_CHARACTERS = 1_000_000
# Trials stop once the fits have read this many non-zero features, each once for every label.
_MAX_SEARCH_WORK = 1.5e9

Blocks = dict[str, sparse.csr_matrix]


@dataclass(frozen=True)
class Teacher:
    """`projections` take word features to other blocks. `scale` makes the SVM's margins into logits."""

    ngrams: Ngrams
    projections: Blocks
    emphasis: Mapping[str, float]
    scale: float
    n_labels: int

    def features(self, texts: Sequences) -> sparse.csr_matrix:
        return _joined(_blocks(self.ngrams, self.projections, texts), self.emphasis)

    def fit(self, rows: Labeled) -> LinearModel:
        blocks = _blocks(self.ngrams, self.projections, rows.texts)
        weights, bias = fit_svm(_joined(blocks, self.emphasis), rows.targets, self.n_labels)
        parts, start = {}, 0
        for name, block in blocks.items():
            width = block.shape[1] if self.emphasis[name] else 0
            part = self.emphasis[name] * weights[start : start + width]
            parts[name], start = part if width else np.zeros((block.shape[1], self.n_labels)), start + width
        words = parts["words"] + sum(matrix @ parts[name] for name, matrix in self.projections.items())
        folded = np.concatenate([words, parts["lead"], parts["pairs"]])
        return LinearModel(self.ngrams, (self.scale * folded).astype(np.float32), self.scale * bias)


def choose_teacher(corpus: Corpus, vectors: Floats | None, seed: int, seconds: float) -> Teacher:
    """Sees the training rows only. No new trial starts after `seconds`."""
    deadline = time.monotonic() + seconds
    rows, n_labels, texts = corpus.train, len(corpus.labels), corpus.all_texts
    words = corpus.tokenizer.words[: _MAX_WEIGHTS // (3 * n_labels)]
    max_pairs = min(_MAX_PAIRS, _MAX_WEIGHTS // n_labels - 2 * len(words))
    sample = texts.take(texts.sample(_IDF_TOKENS, seed))
    ngrams = Ngrams.fit(rows.texts, sample, len(words), max_pairs)

    projections: Blocks = {}
    if vectors is not None:
        projections["vectors"] = sparse.csr_matrix(vectors[: len(words)])
    if len(rows.texts.ids) <= _MAX_TOKENS_FOR_CHARACTERS:
        spelled = [""] * (UNKNOWN_ID + 1) + words[UNKNOWN_ID + 1 :]
        projections["characters"] = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(
            spelled
        )
    blocks = _blocks(ngrams, projections, rows.texts)
    for name in projections:  # So that every block's rows are of unit length, on average.
        length = max(float(np.sqrt((blocks[name].data ** 2).sum() / len(rows))), 1e-6)
        projections[name], blocks[name] = projections[name] / length, blocks[name] / length

    emphasis, work = dict(_GUESS), 0
    loss, scale = cross_validate(_joined(blocks, emphasis), rows.targets, n_labels, seed)
    for name, value in _TRIALS:
        if name not in blocks or work > _MAX_SEARCH_WORK or time.monotonic() > deadline:
            continue
        features = _joined(blocks, {**emphasis, name: value})
        work += features.nnz * n_labels * n_folds(len(rows))
        trial_loss, trial_scale = cross_validate(features, rows.targets, n_labels, seed)
        if trial_loss < loss:
            emphasis[name], loss, scale = value, trial_loss, trial_scale
    used = {name: matrix for name, matrix in projections.items() if emphasis[name]}
    return Teacher(ngrams, used, emphasis, scale, n_labels)


def _blocks(ngrams: Ngrams, projections: Blocks, texts: Sequences) -> Blocks:
    blocks = dict(zip(("words", "lead", "pairs"), ngrams.blocks(texts), strict=True))
    return blocks | {name: blocks["words"] @ matrix for name, matrix in projections.items()}


def _joined(blocks: Blocks, emphasis: Mapping[str, float]) -> sparse.csr_matrix:
    return sparse.hstack([emphasis[name] * block for name, block in blocks.items() if emphasis[name]], "csr")
