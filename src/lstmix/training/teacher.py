"""The linear teacher: an SVM over n-grams, with the features that cross-validation prefers.

It labels the unlabelled text for the network's first lessons, stands as the baseline in the summary, and
runs beside the network in the saved model. Mean word vectors and character n-grams are both linear in a
text's word features, so their weights are folded into the words' and cost nothing at prediction.
"""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from lstmix.text.ngrams import LinearModel, Ngrams
from lstmix.text.sequences import UNKNOWN_ID, Floats, Ints
from lstmix.training.calibration import fit_scale, log_loss
from lstmix.training.corpus import Corpus, Labeled

# How much each block of features counts: first a guess, then the other values to try, in this order.
_GUESS = {"words": 1.0, "lead": 0.5, "pairs": 0.7, "vectors": 0.7, "characters": 0.0}
_TRIALS = (("vectors", 1.4), ("vectors", 0.2), ("characters", 0.8), ("lead", 0.0), ("pairs", 1.2))

_MAX_WEIGHTS, _MAX_PAIRS = 6_000_000, 200_000
_IDF_TOKENS = 3_000_000
_MAX_TOKENS_FOR_CHARACTERS = 1_000_000
# Trials stop once the fits have read this many non-zero features, each once for every label.
_MAX_SEARCH_WORK = 1.5e9
_N_FOLDS, _ENOUGH_VALIDATION_ROWS = 5, 2_000

Blocks = dict[str, sparse.csr_matrix]


@dataclass(frozen=True)
class Teacher:
    """`projections` take word features to other blocks. `scale` makes the SVM's margins into logits."""

    ngrams: Ngrams
    projections: Blocks
    emphasis: Mapping[str, float]
    scale: float
    n_labels: int

    def fit(self, rows: Labeled) -> LinearModel:
        blocks = _blocks(self.ngrams, self.projections, rows)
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
    blocks = _blocks(ngrams, projections, rows)
    for name in projections:  # So that every block's rows are of unit length, on average.
        length = max(float(np.sqrt((blocks[name].data ** 2).sum() / len(rows))), 1e-6)
        projections[name], blocks[name] = projections[name] / length, blocks[name] / length

    emphasis, work = dict(_GUESS), 0
    loss, scale = cross_validate(_joined(blocks, emphasis), rows.targets, n_labels, seed)
    for name, value in _TRIALS:
        if name not in blocks or work > _MAX_SEARCH_WORK or time.monotonic() > deadline:
            continue
        features = _joined(blocks, {**emphasis, name: value})
        work += features.nnz * n_labels * _n_folds(len(rows))
        trial_loss, trial_scale = cross_validate(features, rows.targets, n_labels, seed)
        if trial_loss < loss:
            emphasis[name], loss, scale = value, trial_loss, trial_scale
    used = {name: matrix for name, matrix in projections.items() if emphasis[name]}
    return Teacher(ngrams, used, emphasis, scale, n_labels)


def fit_svm(features: sparse.csr_matrix, targets: Ints, n_labels: int) -> tuple[Floats, Floats]:
    """Weights [n_features, n_labels] and a bias. A label with no rows gets the margin of a clear no."""
    weights, bias = np.zeros((features.shape[1], n_labels), np.float32), np.full(n_labels, -1, np.float32)
    present = np.unique(targets)
    if len(present) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            svm = LinearSVC(C=0.5, class_weight="balanced", dual=True, tol=0.05, max_iter=200, random_state=0)
            svm.fit(features, targets)
        signs = np.array([-1, 1]) if len(present) == 2 else 1
        weights[:, present], bias[present] = svm.coef_.T * signs, svm.intercept_ * signs
    return weights, bias


def cross_validate(
    features: sparse.csr_matrix, targets: Ints, n_labels: int, seed: int
) -> tuple[float, float]:
    """The log loss of out-of-fold margins, at the scale that suits them best, and that scale."""
    order = np.lexsort((np.random.default_rng(seed).random(len(targets)), targets))
    margins, truth = [], []
    for fold in range(_n_folds(len(targets))):
        held, kept = order[fold::_N_FOLDS], np.delete(order, np.s_[fold::_N_FOLDS])
        weights, bias = fit_svm(features[kept], targets[kept], n_labels)
        margins.append(features[held] @ weights + bias)
        truth.append(targets[held])
    scores, answers = np.concatenate(margins), np.concatenate(truth)
    scale = fit_scale(scores, answers, usual=3.0)
    return log_loss(scale * scores, answers), scale


def _n_folds(n_rows: int) -> int:
    """How many of the folds are worth scoring."""
    return min(_N_FOLDS, -(-_ENOUGH_VALIDATION_ROWS * _N_FOLDS // n_rows))


def _blocks(ngrams: Ngrams, projections: Blocks, rows: Labeled) -> Blocks:
    blocks = dict(zip(("words", "lead", "pairs"), ngrams.blocks(rows.texts), strict=True))
    return blocks | {name: blocks["words"] @ matrix for name, matrix in projections.items()}


def _joined(blocks: Blocks, emphasis: Mapping[str, float]) -> sparse.csr_matrix:
    return sparse.hstack([emphasis[name] * block for name, block in blocks.items() if emphasis[name]], "csr")
