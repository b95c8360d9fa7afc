"""Has an earlier model call up texts like those it learned from, which it does not keep.

By Bayes' rule, a word is likely under a label if it is common and the model gives it that label. Strings of
such words are no sentences, but are enough to keep a label from being forgotten.
"""

import numpy as np

from lstmix.core.arrays import Ints
from lstmix.data import Answer
from lstmix.model.classifier import Model

_MAX_WORDS = 10_000
_MAX_LENGTH = 40
# Of a text's words, the share that are drawn with no regard to its label.
_FILLER_PROB = 0.4
_TRIES = 3


def recalled_rows(model: Model, n_per_label: int, lengths: Ints, seed: int) -> tuple[list[str], list[Answer]]:
    """`lengths` are those of real texts, in words."""
    random = np.random.default_rng(seed)
    tokens = model.tokenizer.vocabulary[model.tokenizer.n_special :]
    words = np.array([token for token in tokens if not token.startswith("##")][:_MAX_WORDS], object)
    # The vocabulary is in order of frequency, which then follows Zipf's law.
    frequencies = 1 / np.arange(2, len(words) + 2)
    frequencies /= frequencies.sum()
    affinities = model.probabilities(words.tolist()).astype(float).clip(1e-9) ** 2

    texts: list[str] = []
    answers: list[Answer] = []
    for column, label in enumerate(model.labels):
        own = frequencies * affinities[:, column]
        shares = _FILLER_PROB * frequencies + (1 - _FILLER_PROB) * own / own.sum()
        sizes = random.choice(lengths, _TRIES * n_per_label).clip(1, _MAX_LENGTH)
        drawn = np.split(random.choice(words, sizes.sum(), p=shares), sizes.cumsum()[:-1])
        candidates = list(dict.fromkeys(map(" ".join, drawn)))
        chosen = model.chosen(model.probabilities(candidates))
        for row in np.argsort(~chosen[:, column], kind="stable")[:n_per_label]:
            texts.append(candidates[row])
            also = [model.labels[other] for other in np.flatnonzero(chosen[row]) if other != column]
            answers.append(label if model.task.is_exclusive else (label, *also))
    return texts, answers
