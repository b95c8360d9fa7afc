"""Word vectors from an encoder: what it knows of each token, in the directions that matter to the corpus."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from tokenizers.models import WordPiece

from lstmix.core.arrays import Floats
from lstmix.core.progress import Monitor, Stage
from lstmix.pretrained.encoder import Encoder
from lstmix.text.means import mean_vectors
from lstmix.text.sequences import Sequences
from lstmix.text.tokenizer import Tokenizer

_SAMPLE_TOKENS = 1_000_000
_SAMPLE_TEXTS = 30_000
# How much the spread of single tokens counts beside that of whole texts.
_TOKENS_WEIGHT = 0.5
# 0 would leave each direction its own spread, and 1 would make them all equal.
_WHITENING = 0.5
_NO_PIECE = " "


def encoder_embeddings(
    encoder: Encoder, pieces: Mapping[str, int], tokenizer: Tokenizer, monitor: Monitor, *, is_quick: bool
) -> Floats:
    """[n_tokens, width], centred. `pieces` are the encoder's ids. A token that they cannot spell is zero."""
    speller = WordPiece({**pieces, _NO_PIECE: max(pieces.values()) + 1}, unk_token=_NO_PIECE)
    runs = {}
    for row, token in enumerate(tokenizer.vocabulary):
        parts = [token] if token in pieces else [part.value for part in speller.tokenize(token)]
        if parts == [_NO_PIECE]:  # The vocabulary may keep capitals, and the encoder not.
            parts = [part.value for part in speller.tokenize(token.lower())]
        if parts != [_NO_PIECE]:
            runs[row] = [pieces[part] for part in parts]
    report = partial(monitor.progress, Stage.ENCODING_VOCABULARY)
    tables = [
        table - table.mean(0)
        for table in encoder.embeddings(Sequences.of(list(runs.values())), report, is_quick=is_quick)
    ]
    joined = np.hstack([table / max(np.linalg.norm(table), 1e-12) for table in tables])
    embeddings = np.zeros((len(tokenizer.vocabulary), joined.shape[1]), np.float32)
    embeddings[list(runs)] = joined
    return embeddings


def narrowed(embeddings: Floats, texts: Sequences, width: int) -> Floats:
    """[n_tokens, width], with a mean square of 1: the principal components of the texts' mean vectors.

    Those of the whole vocabulary would spend most of their columns on things that the texts never mention.
    """
    texts = texts.take(texts.sample(min(_SAMPLE_TOKENS, _SAMPLE_TEXTS * int(texts.lengths.mean() + 1)), 0))
    means = mean_vectors(texts, embeddings)
    weights = np.sqrt(np.bincount(texts.ids, minlength=len(embeddings))) + 0.1
    centred = embeddings - np.average(embeddings, 0, weights).astype(np.float32)
    spread = _covariance(means - means.mean(0)) + _TOKENS_WEIGHT * _covariance(
        centred * np.sqrt(weights[:, None], dtype=np.float32)
    )
    variances, directions = np.linalg.eigh(spread)
    largest = np.argsort(-variances)[:width]
    projection = directions[:, largest] / variances[largest].clip(1e-6) ** (_WHITENING / 2)
    table = np.zeros((len(embeddings), width), np.float32)  # A tiny encoder leaves some columns empty.
    table[:, : len(largest)] = centred @ projection.astype(np.float32)
    table /= max(np.sqrt(np.average((table**2).mean(1), weights=weights)), 1e-12)
    return table


def _covariance(rows: np.ndarray) -> np.ndarray:
    """With a trace of 1."""
    products = (rows.T @ rows).astype(np.float64)
    return np.asarray(products / max(products.trace(), 1e-12))
