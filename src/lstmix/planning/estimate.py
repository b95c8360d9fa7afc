"""How large a corpus will be, and how long its run will take. Both inform, and neither sizes a real run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Ints
from lstmix.corpus.building import blank_tokenizer
from lstmix.corpus.corpus import Extent
from lstmix.corpus.held_out import dev_share, expected_refit_folds
from lstmix.linear.fitting import MAX_SEARCH_WORK
from lstmix.linear.svm import n_folds
from lstmix.planning.facts import Facts
from lstmix.planning.sizing import Plan
from lstmix.teachers.base import Teacher, wants_soft_labels

_SAMPLE_TEXTS = 2_000
# As measured on two cores.
_WORK_PER_SECOND = 130_000
_SECONDS_PER_EMPTY_STEP = 0.008
_WORD2VEC_TOKENS_PER_SECOND = 500_000
# Non-zero features, each counted once for every label.
_SVM_WORK_PER_SECOND = 5e7
_NGRAMS_PER_TOKEN = 2
_N_TRIALS = 7
_LEAST_SECONDS = 2


def expected_extent(facts: Facts, config: Config, teachers: Sequence[Teacher]) -> Extent:
    """From the words of a sample. An exact count takes the vocabulary, and so the encoder's download."""
    data = facts.inputs.as_read(config.text).data
    tokenizer = blank_tokenizer(data, config)

    def lengths_of(texts: list[str], n_texts: int) -> Ints:
        sample = texts[:: len(texts) // _SAMPLE_TEXTS + 1]
        n_words = [len(tokenizer.split(tokenizer.plain_text(text))) for text in sample]
        return np.resize(np.clip(n_words, 1, config.text.max_tokens).astype(np.int64), n_texts)

    n_rows = len(data.texts) + sum(teacher.n_added_rows() for teacher in teachers)
    lengths = lengths_of(data.texts or data.unlabeled, n_rows)
    n_held_out = 0 if facts.has_dev else int(n_rows * dev_share(n_rows, config.training))
    return Extent(
        lengths=lengths[n_held_out:],
        n_labels=facts.n_labels,
        n_held_out_tokens=int(lengths[:n_held_out].sum()),
        n_unlabeled_tokens=int(lengths_of(data.unlabeled, len(data.unlabeled)).sum()),
        # Most augmented texts have two sources, and those with a held-out one are not used.
        n_augmented_tokens=round(config.teacher.made_up_tokens * (1 - n_held_out / n_rows) ** 2),
        n_folds=expected_refit_folds(n_rows - n_held_out, n_held_out),
    )


class Seconds(NamedTuple):
    """On two cores. Runs on the same text need the `reading` only once: word2vec's, and the teachers'."""

    reading: float
    fitting: float


def expected_seconds(plan: Plan, extent: Extent, teachers: Sequence[Teacher]) -> Seconds:
    config = plan.settings
    reading = sum(role.seconds for teacher in teachers if (role := teacher.role(extent)))
    if config.vectors.has_word2vec:
        reading += config.vectors.epochs * extent.n_real_tokens / _WORD2VEC_TOKENS_PER_SECOND
    step_seconds = _SECONDS_PER_EMPTY_STEP + plan.step_work / _WORK_PER_SECOND
    fitting = _LEAST_SECONDS + plan.steps.total * step_seconds
    if config.teacher.blend or wants_soft_labels(config, extent):
        fitting += _svm_work(config, extent) / _SVM_WORK_PER_SECOND
    return Seconds(reading, fitting)


def _svm_work(config: Config, extent: Extent) -> float:
    n_rows = len(extent.lengths)
    one_fit = (_NGRAMS_PER_TOKEN * extent.n_train_tokens + n_rows * config.vectors.width) * extent.n_labels
    one_trial = one_fit * n_folds(n_rows)
    n_trials = min(_N_TRIALS, MAX_SEARCH_WORK // one_trial + 1)
    return (1 + n_trials) * one_trial + 2 * one_fit
