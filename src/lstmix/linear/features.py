"""The n-grams that a linear model will have, and their values as sparse matrices to fit it on."""

import numpy as np
from scipy import sparse

from lstmix.core.arrays import Floats, Ints
from lstmix.linear.ngrams import Ngrams, pairs_in, zones_of
from lstmix.text.privacy import recurring
from lstmix.text.sequences import Sequences
from lstmix.text.tokenizer import Tokenizer

_MAX_PAIRS = 200_000
_TEXTS_PER_CHUNK = 2_000


def fit_ngrams(labeled: Sequences, corpus: Sequences, tokenizer: Tokenizer, max_features: int) -> Ngrams:
    """Pairs are the commonest of those that recur in `labeled`. Words are weighed by all of `corpus`."""
    has_entities = tokenizer.reads_entities
    zones = zones_of(has_entities)
    n_words = min(len(tokenizer.vocabulary), max_features // (len(zones) + 1))
    pairs, counts = _recurring_pairs(labeled, tokenizer)
    n_pairs = min(_MAX_PAIRS, max_features - len(zones) * n_words)
    pairs = np.sort(pairs[np.argsort(-counts, kind="stable")[:n_pairs]])
    plain = Ngrams(has_entities, np.ones(n_words, np.float32), pairs, np.ones(len(pairs), np.float32))
    word_idf = _idf(blocks(plain, corpus)["words"])
    return Ngrams(has_entities, word_idf, pairs, _idf(blocks(plain, labeled)["pairs"]))


def blocks(ngrams: Ngrams, texts: Sequences) -> dict[str, sparse.csr_matrix]:
    """Each block as [n_texts, its width]."""
    chunks = [
        [
            sparse.csr_matrix((values, (rows, columns)), (len(chunk), width))
            for values, rows, columns, width in ngrams.entries(chunk)
        ]
        for chunk in texts.chunks(_TEXTS_PER_CHUNK)
    ]
    stacked = (sparse.vstack(parts, format="csr") for parts in zip(*chunks, strict=True))
    return dict(zip((*ngrams.zones, "pairs"), stacked, strict=True))


def _recurring_pairs(texts: Sequences, tokenizer: Tokenizer) -> tuple[Ints, Ints]:
    """Their keys and their counts. With `text.min_count`, even one text may repeat a pair."""
    places, keys = pairs_in(texts, tokenizer.reads_entities)
    pairs, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if tokenizer.config.min_count:
        kept = np.flatnonzero(counts > 1)
    else:
        kept = recurring(numbers, places, texts, tokenizer.vocabulary)
    return pairs[kept], counts[kept]


def _idf(block: sparse.csr_matrix) -> Floats:
    n_with = np.bincount(block.indices, minlength=block.shape[1])
    idf: Floats = (np.log((1 + block.shape[0]) / (1 + n_with)) + 1).astype(np.float32)
    return idf
