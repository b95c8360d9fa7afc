"""Fits the linear model: an SVM over blocks of features, each weighed as cross-validation prefers."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from lstmix.core.arrays import Arrays, Floats
from lstmix.linear.features import fit_ngrams
from lstmix.linear.model import LinearModel
from lstmix.linear.ngrams import Ngrams
from lstmix.linear.projections import (
    Block,
    Matrices,
    block_features,
    make_projections,
    spelling_projection,
    usual_length,
)
from lstmix.linear.svm import Link, Svm, n_folds
from lstmix.tasks.base import Task
from lstmix.tasks.shares import label_shares
from lstmix.text.sequences import Sequences
from lstmix.text.texts import Labeled
from lstmix.text.tokenizer import Tokenizer

# How much each kind of feature counts, and the share that naive Bayes has beside the SVM.
Emphasis = Mapping[str, float]

# A first guess, then the other values to try, in this order.
_GUESS = {
    "words": 1.0,
    "lead": 0.5,
    "pairs": 0.7,
    "vectors": 0.7,
    "embeddings": 0.7,
    "characters": 0.0,
    "bayes": 0.0,
}
_TRIALS = [
    ("embeddings", 1.4),
    ("vectors", 1.4),
    ("vectors", 0.2),
    ("characters", 0.8),
    ("lead", 0.0),
    ("pairs", 1.2),
    ("embeddings", 0.2),
]
# Pieces with no encoder mean a corpus too small for word2vec, where spelling says the most.
_SPELLING_GUESS = _GUESS | {"words": 0.7, "lead": 0.0, "pairs": 0.2, "vectors": 0.0, "characters": 1.4}
_SPELLING_TRIALS = [
    ("pairs", 0.6),
    ("vectors", 0.7),
    ("lead", 0.5),
    ("words", 1.2),
    ("bayes", 0.4),
    ("bayes", 0.8),
]
_ENTITY_ZONES = {"e1": 0.4, "e2": 0.4, "between": 0.7, "reversed": 0.7}
_ENTITY_GUESS = _GUESS | _ENTITY_ZONES | {"words": 0.3, "vectors": 0.5, "embeddings": 0.5}
_ENTITY_TRIALS = [("embeddings", 0.9), ("vectors", 0.2), ("pairs", 1.2)]

_MAX_WEIGHTS = 6_000_000
_IDF_TOKENS = 3_000_000
# Trials stop once the fits have read this many non-zero features, each once for every label.
MAX_SEARCH_WORK = 1.5e9
_TIMED_TOKENS = 20_000
# The baseline, and the model that is saved.
_N_FINAL_FITS = 2
_NEGLIGIBLE_SECONDS = 2.0


class Choice(NamedTuple):
    """What cross-validation, and the time allowed, decided."""

    emphasis: Emphasis
    link: Link
    is_quick: bool

    def to_arrays(self) -> Arrays:
        emphasis = {kind: np.array(value) for kind, value in self.emphasis.items()}
        link = {name: np.array(value) for name, value in self.link._asdict().items()}
        return emphasis | link | {"is_quick": np.array(self.is_quick)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        emphasis = {kind: float(arrays.get(kind, 0)) for kind in _ENTITY_GUESS}
        link = Link(float(arrays["loss"]), float(arrays["scale"]), arrays["offset"])
        return cls(emphasis, link, bool(arrays["is_quick"]))


@dataclass(frozen=True)
class LinearLearner:
    """All the choices that a linear model takes besides its weights, which `fit` learns from any rows."""

    svm: Svm
    ngrams: Ngrams
    projections: Matrices
    emphasis: Emphasis
    link: Link

    def features(self, texts: Sequences) -> sparse.csr_matrix:
        return _side_by_side(block_features(self.ngrams, self.projections, texts), self.emphasis)

    def fit(self, rows: Labeled) -> LinearModel:
        blocks = block_features(self.ngrams, self.projections, rows.sequences)
        weights, bias = self.svm.fit(_side_by_side(blocks, self.emphasis), rows.targets, rows.sample_weight)
        scaled = self.link.scale * self._folded(blocks, weights)
        return LinearModel(
            self.ngrams, scaled.astype(np.float32, order="C"), self.link.scale * bias + self.link.offset
        )

    def balanced(self, rows: Labeled) -> Self:
        """With the shift that balanced class weights give the network."""
        shares = label_shares(rows.targets, rows.sample_weight)
        offset = self.link.offset - self.svm.task.balancing_shift(shares)
        return replace(self, link=self.link._replace(offset=offset.astype(np.float32)))

    def _folded(self, blocks: Matrices, weights: Floats) -> np.ndarray:
        """Weights for the n-grams alone that score as `weights` do over all of the blocks."""
        by_zone = {
            block.zone: np.zeros((features.shape[1], weights.shape[1]))
            for block, features in blocks.items()
            if not block.is_projected
        }
        start = 0
        for block, features in blocks.items():
            if emphasis := self.emphasis[block.kind]:
                end = start + features.shape[1]
                own = emphasis * weights[start:end]
                by_zone[block.zone] += self.projections[block] @ own if block.is_projected else own
                start = end
        return np.concatenate(list(by_zone.values()))


class LinearSearch:
    """The features that a linear model of `rows` could have, and the search for how much each kind counts.

    `corpus` is all of the text, by which words are weighed. `vectors` may have the corpus's own "vectors",
    and an encoder's "embeddings".
    """

    def __init__(
        self,
        task: Task,
        tokenizer: Tokenizer,
        rows: Labeled,
        corpus: Sequences,
        *,
        vectors: Mapping[str, Floats],
        has_pieces: bool = False,
        seed: int,
    ) -> None:
        sample = corpus.take(corpus.sample(_IDF_TOKENS, seed))
        max_features = _MAX_WEIGHTS // len(task.labels)
        ngrams = fit_ngrams(rows.sequences, sample, tokenizer, max_features)
        projections = make_projections(ngrams, tokenizer, vectors, len(rows.sequences.ids))
        self._guess, self._trials = (
            (_ENTITY_GUESS, _ENTITY_TRIALS) if task.has_entities else (_GUESS, _TRIALS)
        )
        characters = Block("characters", "words")
        if has_pieces and "embeddings" not in vectors and characters in projections:
            # A piece that no text has would otherwise count as rare, and crowd out the words that are known.
            is_seen = np.bincount(sample.ids, minlength=len(ngrams.word_idf))[: len(ngrams.word_idf)] > 0
            ngrams = replace(ngrams, word_idf=np.where(is_seen, ngrams.word_idf, np.float32(1)))
            projections[characters] = spelling_projection(ngrams, tokenizer, sample)
            self._guess, self._trials = _SPELLING_GUESS, _SPELLING_TRIALS
        self._svm = Svm(task, seed)
        self._rows = rows
        self._ngrams = ngrams
        self._projections = projections

    def best(self, seconds: float = math.inf, fit_seconds: float = math.inf) -> Choice:
        """Trials end within about `seconds`.

        If the fewest SVMs that a run needs would take over `fit_seconds`, the choice is a quick one.
        """
        deadline = time.monotonic() + seconds
        rows = self._rows
        is_quick = _is_too_slow(self._svm, self._ngrams, self._projections, self._guess, rows, fit_seconds)
        guess, trials = (_GUESS | _ENTITY_ZONES, []) if is_quick else (self._guess, self._trials)
        blocks, _ = self._plain_features if is_quick else self._all_features
        svm = replace(self._svm, is_quick=is_quick)
        return Choice(*_search(svm, blocks, rows, guess, trials, deadline), is_quick)

    def learner(self, choice: Choice) -> LinearLearner:
        emphasis, link, is_quick = choice
        blocks, projections = self._plain_features if is_quick else self._all_features
        used = {block: matrix for block, matrix in projections.items() if emphasis[block.kind]}
        svm = _for_blocks(replace(self._svm, is_quick=is_quick), blocks, emphasis)
        return LinearLearner(svm, self._ngrams, used, emphasis, link)

    @cached_property
    def _plain_features(self) -> tuple[Matrices, Matrices]:
        """With no projections, which take most of the time and the memory."""
        return block_features(self._ngrams, {}, self._rows.sequences), {}

    @cached_property
    def _all_features(self) -> tuple[Matrices, Matrices]:
        """The rows' blocks, and the projections, scaled so that a usual row has unit length in each."""
        blocks = block_features(self._ngrams, self._projections, self._rows.sequences)
        projections = {}
        for block, matrix in self._projections.items():
            length = usual_length(blocks[block])
            projections[block] = matrix / length
            blocks[block] = blocks[block] / length
        return blocks, projections


def _is_too_slow(
    svm: Svm, ngrams: Ngrams, projections: Matrices, emphasis: Emphasis, rows: Labeled, seconds: float
) -> bool:
    """liblinear cannot be stopped, so a sample is timed."""
    if math.isinf(seconds):
        return False
    sample = rows.take(rows.sequences.sample(_TIMED_TOKENS, svm.seed))
    started = time.perf_counter()
    blocks = block_features(ngrams, projections, sample.sequences)
    features = _side_by_side({block: each / usual_length(each) for block, each in blocks.items()}, emphasis)
    one_fit = time.perf_counter() - started + svm.seconds_to_fit(features, sample.targets)
    n_fits = n_folds(len(rows)) + _N_FINAL_FITS
    return n_fits * one_fit * len(rows) / len(sample) > max(seconds, _NEGLIGIBLE_SECONDS)


def _search(
    svm: Svm,
    blocks: Matrices,
    rows: Labeled,
    guess: Emphasis,
    trials: list[tuple[str, float]],
    deadline: float,
) -> tuple[Emphasis, Link]:
    """Changes one emphasis at a time, and keeps each change that lowers the cross-validated loss."""
    targets, sample_weight = rows.targets, rows.sample_weight
    best = dict(guess)
    started = time.monotonic()
    best_link = _for_blocks(svm, blocks, best).cross_validate(
        _side_by_side(blocks, best), targets, sample_weight
    )
    last_start = deadline - (time.monotonic() - started)
    kinds = {block.kind for block in blocks} | ({"bayes"} if svm.task.is_exclusive else set())
    work = 0
    for kind, value in trials:
        if work > MAX_SEARCH_WORK or time.monotonic() > last_start:
            break
        if kind not in kinds:
            continue
        emphasis = best | {kind: value}
        features = _side_by_side(blocks, emphasis)
        work += features.nnz * targets.shape[1] * n_folds(len(targets))
        link = _for_blocks(svm, blocks, emphasis).cross_validate(features, targets, sample_weight)
        if link.loss < best_link.loss:
            best = emphasis
            best_link = link
    return best, best_link


def _for_blocks(svm: Svm, blocks: Matrices, emphasis: Emphasis) -> Svm:
    plain = [block for block in blocks if emphasis[block.kind] and not block.is_projected]
    n_ngrams = sum(blocks[block].shape[1] for block in plain)
    return replace(svm, n_ngrams=n_ngrams, bayes_share=emphasis["bayes"])


def _side_by_side(blocks: Matrices, emphasis: Emphasis) -> sparse.csr_matrix:
    weighed = [emphasis[block.kind] * features for block, features in blocks.items() if emphasis[block.kind]]
    return sparse.hstack(weighed, "csr")
