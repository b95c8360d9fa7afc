"""A run's data as token ids: the rows to train on, the rows held out, and the texts with no label."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from lstmix.core.arrays import Bools, Ints
from lstmix.tasks.base import Task
from lstmix.tasks.shares import drawn_by_weight, label_shares
from lstmix.text.augmentation import Augmented
from lstmix.text.sequences import Sequences
from lstmix.text.texts import Labeled, Texts
from lstmix.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Extent:
    """How large a corpus is, which is all that sizing a run needs of it.

    `lengths` has the number of tokens in each training row. The held-out tokens leave out a user's dev set.
    """

    lengths: Ints
    n_labels: int
    n_held_out_tokens: int = 0
    n_unlabeled_tokens: int = 0
    n_augmented_tokens: int = 0
    n_folds: int = 0

    @property
    def n_train_tokens(self) -> int:
        return int(self.lengths.sum())

    @property
    def n_labeled_tokens(self) -> int:
        return self.n_train_tokens + self.n_held_out_tokens

    @property
    def n_real_tokens(self) -> int:
        return self.n_labeled_tokens + self.n_unlabeled_tokens

    @property
    def n_pool_tokens(self) -> int:
        return self.n_unlabeled_tokens + self.n_augmented_tokens


@dataclass(frozen=True)
class Corpus:
    """`folds` are masks over `all_labeled`: the further rows that a refit holds out, in turn."""

    task: Task
    tokenizer: Tokenizer
    train: Labeled
    dev: Labeled
    unlabeled: Texts
    # Rows that we held out may be learned from at the very end. A user's own dev set never is.
    dev_is_ours: bool
    augmented: Augmented | None = None
    folds: list[Bools] = field(default_factory=list)
    # Unlabelled texts whose labels a teacher has corrected, for this split.
    corrected: Labeled | None = None

    @cached_property
    def pool(self) -> Texts:
        """What the network sees with no true label: the unlabelled texts, then the augmented ones."""
        if self.augmented is None:
            return self.unlabeled
        return self.unlabeled.followed_by(self.augmented.apart_from(self.dev.raw))

    @property
    def all_labeled(self) -> Labeled:
        return self.train + self.dev if self.dev_is_ours else self.train

    @property
    def label_shares(self) -> np.ndarray:
        """Among the training rows, by their weights."""
        return label_shares(self.train.targets, self.train.sample_weight)

    @property
    def usual_targets(self) -> Bools:
        """Those of the training rows, each about as often as its weight says."""
        return self.train.targets[drawn_by_weight(self.train.sample_weight)]

    @property
    def all_sequences(self) -> Sequences:
        return Sequences.join([self.all_labeled.sequences, self.unlabeled.sequences])

    @property
    def extent(self) -> Extent:
        n_unlabeled_tokens = len(self.unlabeled.sequences.ids)
        return Extent(
            lengths=self.train.sequences.lengths,
            n_labels=len(self.task.labels),
            n_held_out_tokens=len(self.dev.sequences.ids) if self.dev_is_ours else 0,
            n_unlabeled_tokens=n_unlabeled_tokens,
            n_augmented_tokens=len(self.pool.sequences.ids) - n_unlabeled_tokens,
            n_folds=len(self.folds),
        )

    def holding_out(self, is_held_out: Bools) -> Self:
        """With another split of `all_labeled`."""
        rows = self.all_labeled
        train = rows.take(np.flatnonzero(~is_held_out))
        return replace(self, train=train, dev=rows.take(np.flatnonzero(is_held_out)), corrected=None)
