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

from lstmix.linear.ngrams import DOCUMENT_ZONES, LinearModel, Ngrams
from lstmix.linear.svm import Link, Svm, n_folds
from lstmix.text.sequences import Floats, Sequences
from lstmix.training.corpus import Corpus, Labeled

# How much each kind of feature counts: first a guess, then the other values to try, in this order.
_GUESS = {"words": 1.0, "lead": 0.5, "pairs": 0.7, "vectors": 0.7, "characters": 0.0}
_TRIALS = (("vectors", 1.4), ("vectors", 0.2), ("characters", 0.8), ("lead", 0.0), ("pairs", 1.2))
_RELATION_GUESS = _GUESS | {
    "words": 0.3,
    "e1": 0.4,
    "e2": 0.4,
    "between": 0.7,
    "reversed": 0.7,
    "vectors": 0.5,
}
_RELATION_TRIALS = (("vectors", 0.2), ("pairs", 1.2))

_MAX_WEIGHTS = 6_000_000
_IDF_TOKENS = 3_000_000
_MAX_TOKENS_FOR_CHARACTERS = 1_000_000
# Trials stop once the fits have read this many non-zero features, each once for every label.
_MAX_SEARCH_WORK = 1.5e9

# A block is a zone's words as they are, or else projected to another kind of feature.
Key = tuple[str, str]
Blocks = dict[Key, sparse.csr_matrix]


@dataclass(frozen=True)
class Teacher:
    """`projections` and every other dictionary of blocks are keyed (kind of feature, zone)."""

    svm: Svm
    ngrams: Ngrams
    projections: Blocks
    emphasis: Mapping[str, float]
    link: Link

    def features(self, texts: Sequences) -> sparse.csr_matrix:
        return _joined(_blocks(self.ngrams, self.projections, texts), self.emphasis)

    def fit(self, rows: Labeled) -> LinearModel:
        blocks = _blocks(self.ngrams, self.projections, rows.texts)
        weights, bias = self.svm.fit(_joined(blocks, self.emphasis), rows.targets)
        folded = {zone: np.zeros((blocks[zone, zone].shape[1], len(bias))) for _, zone in blocks}
        start = 0
        for (kind, zone), block in blocks.items():
            if self.emphasis[kind]:
                part, start = self.emphasis[kind] * weights[start:][: block.shape[1]], start + block.shape[1]
                folded[zone] += part if kind == zone else self.projections[kind, zone] @ part
        weights = (self.link.scale * np.concatenate(list(folded.values()))).astype(np.float32)
        return LinearModel(self.ngrams, weights, self.link.scale * bias + self.link.offset)


def choose_teacher(corpus: Corpus, vectors: Floats | None, seed: int, seconds: float) -> Teacher:
    """Sees the training rows only. No new trial starts after `seconds`."""
    deadline = time.monotonic() + seconds
    rows, n_labels, texts = corpus.train, len(corpus.task.labels), corpus.all_texts
    words = corpus.tokenizer.words
    ngrams = Ngrams.fit(
        rows.texts, texts.take(texts.sample(_IDF_TOKENS, seed)), len(words), _MAX_WEIGHTS // n_labels
    )
    is_document, n_words = ngrams.zones == DOCUMENT_ZONES, len(ngrams.word_idf)

    matrices = {} if vectors is None else {"vectors": sparse.csr_matrix(vectors[:n_words])}
    if is_document and len(rows.texts.ids) <= _MAX_TOKENS_FOR_CHARACTERS:
        spelled = [word * (" " not in word) for word in words[:n_words]]  # Special tokens have no spelling.
        matrices["characters"] = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(
            spelled
        )
    zones = ngrams.zones[:1] if is_document else ngrams.zones[1:]
    projections = {(kind, zone): matrix for kind, matrix in matrices.items() for zone in zones}
    blocks = _blocks(ngrams, projections, rows.texts)
    for key in projections:  # So that every block's rows are of unit length, on average.
        length = float(
            np.sqrt((blocks[key].data ** 2).sum() / max(blocks[key].getnnz(1).astype(bool).sum(), 1))
        )
        projections[key], blocks[key] = projections[key] / (length or 1), blocks[key] / (length or 1)

    def svm_for(emphasis: Mapping[str, float]) -> Svm:
        widths = [block.shape[1] for (kind, zone), block in blocks.items() if kind == zone and emphasis[kind]]
        return Svm(corpus.task, seed, sum(widths))

    emphasis, work = dict(_GUESS if is_document else _RELATION_GUESS), 0
    link = svm_for(emphasis).cross_validate(_joined(blocks, emphasis), rows.targets)
    for name, value in _TRIALS if is_document else _RELATION_TRIALS:
        if all(kind != name for kind, _ in blocks) or work > _MAX_SEARCH_WORK or time.monotonic() > deadline:
            continue
        changed = {**emphasis, name: value}
        features = _joined(blocks, changed)
        work += features.nnz * n_labels * n_folds(len(rows))
        if (trial := svm_for(changed).cross_validate(features, rows.targets)).loss < link.loss:
            emphasis, link = changed, trial
    used = {key: matrix for key, matrix in projections.items() if emphasis[key[0]]}
    return Teacher(svm_for(emphasis), ngrams, used, emphasis, link)


def _blocks(ngrams: Ngrams, projections: Blocks, texts: Sequences) -> Blocks:
    plain = ngrams.blocks(texts)
    projected = {(kind, zone): plain[zone] @ matrix for (kind, zone), matrix in projections.items()}
    return {(zone, zone): block for zone, block in plain.items()} | projected


def _joined(blocks: Blocks, emphasis: Mapping[str, float]) -> sparse.csr_matrix:
    return sparse.hstack(
        [emphasis[kind] * block for (kind, _), block in blocks.items() if emphasis[kind]], "csr"
    )
