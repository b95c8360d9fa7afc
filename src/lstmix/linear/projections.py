"""Further features that are linear in a text's word counts: its mean word vector, and its character n-grams.

Their weights can be folded into the words' own, so they cost nothing at prediction.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from lstmix.core.arrays import Floats
from lstmix.linear.features import blocks
from lstmix.linear.ngrams import Ngrams
from lstmix.text.pieces import bare
from lstmix.text.sequences import Sequences
from lstmix.text.tokenizer import Tokenizer

_MAX_TOKENS_FOR_CHARACTERS = 1_000_000


class Block(NamedTuple):
    """A group of columns: a zone's n-grams as they are, where `kind` is the zone, or else projected."""

    kind: str
    zone: str

    @property
    def is_projected(self) -> bool:
        return self.kind != self.zone


Matrices = dict[Block, sparse.csr_matrix]


def make_projections(
    ngrams: Ngrams, tokenizer: Tokenizer, vectors: Mapping[str, Floats], n_tokens: int
) -> Matrices:
    """[n_words, width] for each projected block. `n_tokens` is the size of the labelled rows."""
    n_words = len(ngrams.word_idf)
    by_kind = {kind: sparse.csr_matrix(table[:n_words]) for kind, table in vectors.items()}
    if not ngrams.has_entities and n_tokens <= _MAX_TOKENS_FOR_CHARACTERS:
        spellings = [""] * tokenizer.n_special + list(map(bare, tokenizer.vocabulary[tokenizer.n_special :]))
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5))
        by_kind["characters"] = vectorizer.fit_transform(spellings[:n_words])
    # A document is projected whole, and a relation by its parts.
    zones = ngrams.zones[1:] if ngrams.has_entities else ngrams.zones[:1]
    return {Block(kind, zone): matrix for kind, matrix in by_kind.items() for zone in zones}


def spelling_projection(ngrams: Ngrams, tokenizer: Tokenizer, corpus: Sequences) -> sparse.csr_matrix:
    """Turns a text's words and pieces into nearly the TF-IDF of its character n-grams.

    Unlike the plain "characters", an n-gram is weighed by the texts that have it, not by the words.
    """
    n_words = len(ngrams.word_idf)
    is_start = np.array([token == bare(token) for token in tokenizer.vocabulary])
    last_pieces = corpus.ids[np.append(is_start[corpus.ids[1:]], True)]
    n_uses = np.bincount(corpus.ids, minlength=len(is_start))
    usually_ends = 2 * np.bincount(last_pieces, minlength=len(is_start)) > n_uses
    spellings = [
        " " * int(is_start[index]) + bare(token) + " " * int(usually_ends[index])
        for index, token in enumerate(tokenizer.vocabulary[:n_words])
    ]
    counts = CountVectorizer(analyzer="char", ngram_range=(3, 5)).fit_transform(spellings)
    n_texts = (blocks(ngrams, corpus)["words"] @ counts).getnnz(0)
    used = np.flatnonzero(n_texts)
    idf = np.log((1 + len(corpus)) / (1 + n_texts[used])) + 1
    return sparse.csr_matrix(sparse.diags(1 / ngrams.word_idf) @ counts[:, used] @ sparse.diags(idf))


def block_features(ngrams: Ngrams, projections: Matrices, texts: Sequences) -> Matrices:
    """[n_texts, width] for each block, the plain ones first."""
    plain = blocks(ngrams, texts)
    projected = {block: plain[block.zone] @ matrix for block, matrix in projections.items()}
    return {Block(zone, zone): features for zone, features in plain.items()} | projected


def usual_length(features: sparse.csr_matrix) -> float:
    """The root mean square length of the rows that are not empty, or 1 if all are."""
    n_filled = max(features.getnnz(1).astype(bool).sum(), 1)
    return float(np.sqrt((features.data**2).sum() / n_filled)) or 1.0
