"""Turns a run's data into a `Corpus`."""

from collections.abc import Sequence

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Floats
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, setting
from lstmix.core.progress import Monitor
from lstmix.corpus.corpus import Corpus
from lstmix.corpus.held_out import refit_folds, split_dev, usable_dev
from lstmix.data import Dataset, labels_in
from lstmix.data.checks import duplicate_key
from lstmix.pretrained.vector_files import first_words
from lstmix.tasks import task_type
from lstmix.tasks.base import Task
from lstmix.text import tokenizer_type
from lstmix.text.augmentation import Augmented
from lstmix.text.sequences import Sequences
from lstmix.text.texts import Labeled, Texts
from lstmix.text.tokenizer import Tokenizer

# Many words in a file of vectors are other spellings of an earlier one, or are not one token.
_SPARE_FACTOR = 3
# A row's least weight, as a share of the largest. Less could round to 0, and take a label out of the SVM.
_LEAST_WEIGHT = 1e-9


def build_corpus(
    data: Dataset,
    dev: Dataset | None,
    config: Config,
    monitor: Monitor,
    tokenizer: Tokenizer | None = None,
    embeddings: Floats | None = None,
) -> Corpus:
    """Without `dev`, some of `data` is held out. Without `tokenizer`, one is fitted.

    `embeddings` [n_tokens, width] tell augmentation which words are alike.
    """
    task = task_of(data, config)
    tokenizer = tokenizer or fit_tokenizer(data, config)
    monitor.warn_all(task.training_warnings(data.texts, config.text, tokenizer))
    cut_counts = []

    def encode(texts: list[str]) -> Sequences:
        sequences, is_cut = tokenizer.encode(texts)
        cut_counts.append(int(is_cut.sum()))
        return sequences

    train = Labeled(data.texts, encode(data.texts), task.targets(data.labels), relative_weights(data))
    if dev is None:
        is_held_out = split_dev(train.raw, train.targets, config.training)
        held_out = train.take(np.flatnonzero(is_held_out))
        train = train.take(np.flatnonzero(~is_held_out))
    else:
        dev = usable_dev(dev, task, monitor)
        held_out = Labeled(dev.texts, encode(dev.texts), task.targets(dev.labels), relative_weights(dev))
        _warn_of_overlap(dev.texts, data.texts, monitor)
    unlabeled = Texts(data.unlabeled, encode(data.unlabeled))
    if n_cut := sum(cut_counts):
        monitor.note(f"Cut {counted(n_cut, 'text')} to {config.text.max_tokens:,} tokens (text.max_tokens).")

    seed = config.training.seed
    augmented = None
    if config.teacher.made_up_tokens and embeddings is not None:
        augmented = Augmented.of(data.all_texts, config.teacher.made_up_tokens, tokenizer, embeddings, seed)
    folds = refit_folds(train, held_out, seed) if config.training.refit else []
    return Corpus(task, tokenizer, train, held_out, unlabeled, dev is None, augmented, folds)


def blank_tokenizer(data: Dataset, config: Config, splitting: str | None = None) -> Tokenizer:
    """It splits texts, and has no vocabulary."""
    return tokenizer_type(config.text, has_entities=task_type(data).has_entities)(splitting, config.text)


def fit_tokenizer(
    data: Dataset, config: Config, pieces: Sequence[str] = (), splitting: str | None = None
) -> Tokenizer:
    """`pieces` are an encoder's. They, or the words of a file of vectors, fill up the vocabulary."""
    spare = spare_words(config) or pieces
    kind = type(blank_tokenizer(data, config))
    spells = bool(config.vectors.contextual)
    tokenizer = kind.fit(data.all_texts, config.text, spells=spells, spare=spare, splitting=splitting)
    if len(tokenizer.vocabulary) == tokenizer.n_special:
        min_count = config.text.min_count
        often = f"{min_count} times or more" if min_count else "in two texts that are not copies"
        raise LstmixError(
            f"No word occurs {often}, so there is nothing to learn from. "
            f"Check the text column, add rows, or pass {setting('text.min_count', 1)}."
        )
    return tokenizer


def spare_words(config: Config) -> list[str]:
    if not (config.vectors.file and config.vectors.extend):
        return []
    return first_words(config.vectors.file, _SPARE_FACTOR * config.text.vocabulary_size)


def task_of(data: Dataset, config: Config) -> Task:
    labels = data.declared or sorted(
        set(labels_in(data.labels)), key=lambda label: (isinstance(label, str), label)
    )
    answers = {frozenset(labels_in([answer])) for answer in data.labels}
    if not any(answers):
        wanted = "a label" if data.weights is None else "a label and a weight above zero"
        raise LstmixError(f"No row has {wanted}. Check the label column, and label some rows of each class.")
    if len(answers) == 1:
        raise LstmixError(
            f"Every labelled row has the label {listed(answers.pop())}, and a classifier needs two or more. "
            "Check the label column, or add rows of another class."
        )
    return task_type(data).create(labels, config.labels)


def relative_weights(data: Dataset) -> Floats:
    """With a mean of 1, as every penalty and prior is sized for rows that count once."""
    if not data.weights:
        return np.ones(len(data.texts), np.float32)
    weights = (np.array(data.weights) / max(data.weights)).clip(_LEAST_WEIGHT)
    return np.asarray(weights / weights.mean(), np.float32)


def _warn_of_overlap(dev_texts: list[str], texts: list[str], monitor: Monitor) -> None:
    seen = set(map(duplicate_key, texts))
    if n_seen := sum(duplicate_key(text) in seen for text in dev_texts):
        n_rows = counted(n_seen, "dev row")
        monitor.warn(f"The training data also has the text of {n_rows}, which flatters the dev score.")
