"""What a network reads."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from lstmix.core.arrays import Ints
from lstmix.text.sequences import Sequences


@dataclass(frozen=True)
class Batch:
    """`ids` [n_steps, n_texts], padded at the end, and `lengths` [n_texts].

    Relations have `tags` [n_steps, n_texts, n_columns]. `words` are there if contextual features need them.
    """

    ids: Tensor
    lengths: Tensor
    tags: Tensor | None = None
    words: list[list[str]] | None = None

    @classmethod
    def of(cls, sequences: Sequences, rows: Ints, device: torch.device) -> "Batch":
        ids = torch.from_numpy(sequences.padded(rows))
        lengths = torch.from_numpy(sequences.lengths[rows])
        tags = sequences.padded_tags(rows)
        on_device = None if tags is None else torch.from_numpy(tags).to(device)
        return cls(ids.to(device), lengths.to(device), on_device, sequences.spelled(rows))

    @cached_property
    def mask(self) -> Tensor:
        """[n_steps, n_texts, 1]: true at tokens, false at padding."""
        return (self._steps < self.lengths).unsqueeze(2)

    def reverse(self, values: Tensor) -> Tensor:
        """`values` [n_steps, n_texts, width], each text back to front, its padding still at the end."""
        return values.flatten(0, 1).index_select(0, self._reversed_order).view_as(values)

    @property
    def _steps(self) -> Tensor:
        return torch.arange(len(self.ids), device=self.ids.device).unsqueeze(1)

    @cached_property
    def _reversed_order(self) -> Tensor:
        steps = self._steps
        n_texts = len(self.lengths)
        source = torch.where(steps < self.lengths, self.lengths - 1 - steps, steps)
        return (source * n_texts + torch.arange(n_texts, device=self.ids.device)).flatten()
