"""The statistics that a model keeps of its training text, for `drift`."""

import numpy as np

from lstmix.core.arrays import Floats
from lstmix.model.classifier import Model
from lstmix.model.record import COMMON_SHARE, Profile
from lstmix.text.sequences import Sequences

# This share of ordinary texts counts as unfamiliar.
_UNFAMILIAR_SHARE = 0.1
_SAMPLE_TOKENS = 300_000


def profile_of(model: Model, seen: Sequences, held_out: Floats) -> Profile | None:
    """`held_out` has probabilities for rows that were not learned from: all others are too familiar."""
    if not len(held_out):
        return None
    familiarity = model.task.familiarity(held_out)
    least = float(np.quantile(familiarity, _UNFAMILIAR_SHARE))
    n_rows, counts = label_counts(model, seen)
    return Profile(
        rows=n_rows,
        label_counts=counts,
        held_out_rows=len(held_out),
        unfamiliar_rows=int((familiarity < least).sum()),
        least_familiar=least,
        common_words=common_words(model, seen),
    )


def label_counts(model: Model, texts: Sequences) -> tuple[int, list[int]]:
    """The size of a sample of `texts`, and how many of those get each label."""
    sample = texts.take(texts.sample(_SAMPLE_TOKENS, 0))
    return len(sample), model.chosen(model.task.probabilities(model.logits(sample))).sum(0).tolist()


def common_words(model: Model, texts: Sequences) -> list[str]:
    sample = texts.take(texts.sample(_SAMPLE_TOKENS, 0))
    n_texts = np.bincount(np.concatenate([np.unique(ids) for ids in sample]))
    is_common = n_texts >= max(COMMON_SHARE * len(sample), 2)
    return sorted(model.tokenizer.vocabulary[index] for index in np.flatnonzero(is_common))
