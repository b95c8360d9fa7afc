"""What training asks of a teacher. `training/teaching.py` chooses the teachers of a run."""

from typing import NamedTuple, Protocol

from lstmix.core.arrays import Floats, Ints
from lstmix.text.texts import Texts


class SoftLabels(NamedTuple):
    """`logits` [n_rows, n_labels] for the texts at `rows`."""

    rows: Ints
    logits: Floats


class Teacher(Protocol):
    def label(self, texts: Texts) -> SoftLabels:
        """A slow teacher may label only some of the texts."""
