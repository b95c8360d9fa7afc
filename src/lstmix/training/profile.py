"""The statistics by which a model tells that a text, or its traffic, is unlike its training text."""

from typing import NamedTuple

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.model.classifier import Model
from lstmix.model.novelty import damping_of, novelty_of
from lstmix.model.record import COMMON_SHARE, NoveltyLimits, Profile
from lstmix.text.privacy import recurring
from lstmix.text.sequences import UNKNOWN_ID, Sequences
from lstmix.training.fitting import Fit

# This share of ordinary texts counts as unfamiliar for its words, and as many again for its logits.
_UNFAMILIAR_SHARE = 0.015
# This share of ordinary texts has its scores damped at all. Calibration makes up for that.
_DAMPED_SHARE = 0.3
# Even if training saw nearly every word, a new name in a short text is no reason for doubt.
_LEAST_USUAL_NOVELTY = 0.3
# Where even ordinary texts are mostly new words, novelty says nothing.
_MAX_USUAL_NOVELTY = 0.9
_SAMPLE_TOKENS = 300_000
_TEXTS_PER_CHUNK = 10_000
# Keeps a word that is in every text from having no weight.
_LEAST_IDF = 0.1


class Novelty(NamedTuple):
    """A model's `weights` and `limits`, and the novelty of each `held_out` row. See `model/novelty.py`."""

    weights: Floats
    limits: NoveltyLimits
    held_out: Floats

    @property
    def damping(self) -> Floats:
        return damping_of(self.held_out, self.limits.usual)


def fit_novelty(fit: Fit, config: Config) -> Novelty:
    corpus = fit.lesson.corpus
    texts = corpus.all_sequences
    n_with = _n_texts_with(texts, len(corpus.tokenizer.vocabulary))
    n_with[UNKNOWN_ID] = 0
    weights = _novelty_weights(n_with, len(texts))
    # A training text is judged by the others alone, as a new text is.
    without_own = _novelty_weights((n_with - 1).clip(0), len(texts) - 1)
    ordinary = novelty_of(texts.take(texts.sample(_SAMPLE_TOKENS, 0)), without_own)
    usual, unfamiliar = np.quantile(ordinary, [1 - _DAMPED_SHARE, 1 - _UNFAMILIAR_SHARE]).tolist()
    usual = max(usual, _LEAST_USUAL_NOVELTY)
    # Damping would move the choices of several labels. And a network alone is as its paper has it.
    is_damped = corpus.task.is_exclusive and config.teacher.blend and usual < _MAX_USUAL_NOVELTY
    rows = Sequences.join(split.dev.sequences for split in fit.splits)
    held_out = novelty_of(rows, without_own if corpus.dev_is_ours else weights)
    return Novelty(
        weights, NoveltyLimits(usual=usual if is_damped else None, unfamiliar=unfamiliar), held_out
    )


def profile_of(model: Model, seen: Sequences, held_out: Floats, novelty: Novelty) -> Profile | None:
    """`held_out` has probabilities for rows that were not learned from: all others are too familiar."""
    if not len(held_out):
        return None
    familiarity = model.task.familiarity(held_out)
    # With two labels, low familiarity means only a near tie.
    least = float(np.quantile(familiarity, _UNFAMILIAR_SHARE)) if len(model.labels) > 2 else 0.0
    is_unfamiliar = (familiarity < least) | (novelty.held_out > novelty.limits.unfamiliar)
    sample = seen.take(seen.sample(_SAMPLE_TOKENS, 0))
    is_common = _n_texts_with(sample, len(novelty.weights)) >= max(COMMON_SHARE * len(sample), 2)
    vocabulary = model.tokenizer.vocabulary
    may_show = recurring(sample.ids, np.arange(len(sample.ids)), sample, vocabulary)
    return Profile(
        rows=len(sample),
        label_counts=model.chosen(model.task.probabilities(model.logits(sample))).sum(0).tolist(),
        held_out_rows=len(held_out),
        unfamiliar_rows=int(is_unfamiliar.sum()),
        least_familiar=least,
        common_words=sorted(vocabulary[index] for index in may_show if is_common[index]),
    )


def _n_texts_with(texts: Sequences, n_tokens: int) -> np.ndarray:
    """For each token."""
    counts = np.zeros(n_tokens, np.int64)
    for chunk in texts.chunks(_TEXTS_PER_CHUNK):
        counts += np.bincount(np.unique(chunk.rows * n_tokens + chunk.ids) % n_tokens, minlength=n_tokens)
    return counts


def _novelty_weights(n_with: np.ndarray, n_texts: int) -> Floats:
    idf = np.log((1 + n_texts) / (1 + n_with)) + _LEAST_IDF
    return np.stack([idf * (n_with == 0), idf], 1).astype(np.float32)
