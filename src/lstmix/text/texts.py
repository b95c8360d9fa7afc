"""Texts in both of the forms that training needs: as they were given, and as token ids."""

from dataclasses import dataclass

import numpy as np

from lstmix.core.arrays import Bools, Floats, Ints
from lstmix.text.sequences import Sequences


@dataclass(frozen=True)
class Texts:
    """`raw` is kept for a teacher that has a tokenizer of its own."""

    raw: list[str]
    sequences: Sequences

    def __len__(self) -> int:
        return len(self.sequences)

    def followed_by(self, other: "Texts") -> "Texts":
        return Texts(self.raw + other.raw, Sequences.join([self.sequences, other.sequences]))

    def take(self, rows: Ints) -> "Texts":
        return Texts([self.raw[row] for row in rows], self.sequences.take(rows))


@dataclass(frozen=True)
class Labeled(Texts):
    """`targets` are [n_texts, n_labels]. `sample_weight` [n_texts] is how many rows each one counts as."""

    targets: Bools
    sample_weight: Floats

    def __add__(self, other: "Labeled") -> "Labeled":
        sequences = Sequences.join([self.sequences, other.sequences])
        targets = np.concatenate([self.targets, other.targets])
        sample_weight = np.concatenate([self.sample_weight, other.sample_weight])
        return Labeled(self.raw + other.raw, sequences, targets, sample_weight)

    def take(self, rows: Ints) -> "Labeled":
        texts = super().take(rows)
        return Labeled(texts.raw, texts.sequences, self.targets[rows], self.sample_weight[rows])
