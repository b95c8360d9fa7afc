"""A run's data as token ids: the rows to train on, the rows held out, and the unlabelled text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lstmix.config.schema import Config
from lstmix.core.arrays import Bools
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, listed, setting
from lstmix.core.progress import Monitor
from lstmix.data import Answer, Dataset, labels_in, match_labels
from lstmix.data.checks import duplicate_key
from lstmix.pretrained.vector_files import first_words
from lstmix.tasks import TASKS
from lstmix.tasks.base import Task
from lstmix.tasks.shares import strata
from lstmix.text.made_up import MadeUp
from lstmix.text.sequences import Sequences
from lstmix.text.texts import Labeled, Texts
from lstmix.text.tokenizer import Tokenizer
from lstmix.text.words import WordTokenizer

DEV_SHARE = 0.1
# More rows than this tell models apart little better, and are worth more as training data.
_MAX_DEV_ROWS = 1_500
# Many words in a file of vectors are other spellings of an earlier one, or are not one token.
_SPARE_FACTOR = 3


@dataclass(frozen=True)
class Corpus:
    task: Task
    tokenizer: Tokenizer
    train: Labeled
    dev: Labeled
    unlabeled: Texts
    # Rows that we held out may be learned from at the very end. A user's own dev set never is.
    dev_is_ours: bool
    made_up: MadeUp | None = None

    @cached_property
    def practice(self) -> Texts:
        """What the network sees with no true label: the unlabelled texts, then the made-up ones."""
        if self.made_up is None:
            return self.unlabeled
        return self.unlabeled.followed_by(self.made_up.apart_from(self.dev.raw))

    def holding_out(self, is_held_out: Bools) -> Self:
        """With another split of `all_labeled`."""
        rows = self.all_labeled
        return replace(
            self, train=rows.take(np.flatnonzero(~is_held_out)), dev=rows.take(np.flatnonzero(is_held_out))
        )

    @property
    def all_labeled(self) -> Labeled:
        return self.train + self.dev if self.dev_is_ours else self.train

    @property
    def all_sequences(self) -> Sequences:
        return Sequences.join([self.all_labeled.sequences, self.unlabeled.sequences])


def build_corpus(
    data: Dataset,
    dev: Dataset | None,
    config: Config,
    monitor: Monitor,
    tokenizer: Tokenizer | None = None,
    pieces: Sequence[str] = (),
) -> Corpus:
    """Without `dev`, some of `data` is held out. Without `tokenizer`, one is fitted, with `pieces`."""
    task = task_of(data, config)
    tokenizer = tokenizer or _fit_tokenizer(task.tokenizer_class, data, config, pieces)
    monitor.warn_all(task.training_warnings(data.texts, config.text, tokenizer))
    cut_counts = []

    def encode(texts: list[str]) -> Sequences:
        sequences, is_cut = tokenizer.encode(texts)
        cut_counts.append(int(is_cut.sum()))
        return sequences

    train = Labeled(data.texts, encode(data.texts), task.targets(data.labels))
    if dev is None:
        share = DEV_SHARE if config.training.dev_share is None else config.training.dev_share
        is_held_out = split_dev(train.raw, train.targets, share, config.training.seed)
        held_out = train.take(np.flatnonzero(is_held_out))
        train = train.take(np.flatnonzero(~is_held_out))
    else:
        texts, answers = usable_dev(dev, task, monitor)
        held_out = Labeled(texts, encode(texts), task.targets(answers))
        _warn_of_overlap(texts, data.texts, monitor)
    unlabeled = Texts(data.unlabeled, encode(data.unlabeled))
    if n_cut := sum(cut_counts):
        monitor.note(f"Cut {counted(n_cut, 'text')} to {config.text.max_tokens:,} tokens (text.max_tokens).")
    return Corpus(task, tokenizer, train, held_out, unlabeled, dev_is_ours=dev is None)


def first_release_tokenizer(data: Dataset, config: Config) -> Tokenizer:
    """A checkpoint holds no vocabulary, so one that the first release wrote needs that release's again."""
    usual = TASKS[data.task].tokenizer_class
    kind = type(usual.__name__, (usual,), {"hides_grouped_numbers": False})
    fitted = _fit_tokenizer(kind, data, config, ())
    tokenizer = usual(fitted.to_json(), config.text, spells=bool(config.vectors.contextual))
    tokenizer.tags = fitted.tags
    return tokenizer


def _fit_tokenizer(
    kind: type[WordTokenizer], data: Dataset, config: Config, pieces: Sequence[str]
) -> Tokenizer:
    texts = [*data.texts, *data.unlabeled]
    spare = pieces
    if config.vectors.file and config.vectors.extend:
        spare = first_words(config.vectors.file, _SPARE_FACTOR * config.text.vocabulary_size)
    tokenizer = kind.fit(texts, config.text, spells=bool(config.vectors.contextual), spare=spare)
    if len(tokenizer.vocabulary) == tokenizer.n_special:
        raise LstmixError(
            f"No word occurs {config.text.min_count} times or more, so there is nothing to learn from. "
            f"Check the text column, add rows, or pass {setting('text.min_count', 1)}."
        )
    return tokenizer


def split_dev(texts: list[str], targets: Bools, share: float, seed: int) -> Bools:
    """A mask of about `share` of each label's rows, never its last two. Copies of a text stay together."""
    copies: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        copies[duplicate_key(text)].append(row)
    groups = list(copies.values())
    random = np.random.default_rng(seed)
    kinds = strata(targets)
    left = np.bincount(kinds)
    # Rounding at random gives rare labels their share on average.
    wanted = np.floor(left * min(share, _MAX_DEV_ROWS / len(texts)) + random.random(len(left)))
    held_out = np.zeros(len(texts), bool)
    for index in random.permutation(len(groups)):
        labels, counts = np.unique(kinds[groups[index]], return_counts=True)
        if (counts <= wanted[labels]).all() and (counts < left[labels] - 1).all():
            held_out[groups[index]] = True
            wanted[labels] -= counts
            left[labels] -= counts
            if not wanted.any():
                break
    return held_out


def task_of(data: Dataset, config: Config) -> Task:
    labels = data.declared or sorted(
        set(labels_in(data.labels)), key=lambda label: (isinstance(label, str), label)
    )
    answers = {frozenset(labels_in([answer])) for answer in data.labels}
    if not any(answers):
        raise LstmixError("No row has a label. Check the label column, and label some rows of each class.")
    if len(answers) == 1:
        raise LstmixError(
            f"Every labelled row has the label {listed(answers.pop())}, and a classifier needs two or more. "
            "Check the label column, or add rows of another class."
        )
    return TASKS[data.task].create(labels, config.labels)


def usable_dev(dev: Dataset, task: Task, monitor: Monitor) -> tuple[list[str], list[Answer]]:
    """The texts and answers of the rows that a model of `task` could get right."""
    given = match_labels(dev.labels, task.labels)
    known = set(task.labels)
    if known.isdisjoint(labels_in(given)):
        raise LstmixError(
            f"No dev row has one of the training labels ({listed(task.labels)}). Check its label column."
        )
    sets = task.label_sets(given)
    rows = [row for row, labels in enumerate(sets) if not labels or not known.isdisjoint(labels)]
    if unknown := list(dict.fromkeys(label for label in labels_in(given) if label not in known)):
        n_lost = len(given) - len(rows)
        lost = f", and {counted(n_lost, 'dev row')} with no other" if n_lost else ""
        monitor.warn(f"Left out the dev labels that training lacks ({listed(unknown)}){lost}.")
    if dev.unlabeled:
        monitor.warn(f"Left out {counted(len(dev.unlabeled), 'dev row')} with no label.")
    return [dev.texts[row] for row in rows], [given[row] for row in rows]


def _warn_of_overlap(dev_texts: list[str], texts: list[str], monitor: Monitor) -> None:
    seen = set(map(duplicate_key, texts))
    if n_seen := sum(duplicate_key(text) in seen for text in dev_texts):
        n_rows = counted(n_seen, "dev row")
        monitor.warn(f"The training data also has the text of {n_rows}, which flatters the dev score.")
