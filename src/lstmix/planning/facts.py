"""What is true of a run's data and machine. A recipe may depend on these, and on nothing else."""

from dataclasses import dataclass
from functools import cached_property

import torch

from lstmix.corpus.inputs import TrainingData
from lstmix.data import labels_in
from lstmix.nn.hardware import fastest_precision
from lstmix.pretrained.defaults import default_encoder
from lstmix.tasks import task_type
from lstmix.tasks.base import Task

_FEW_ROWS = 2_000


@dataclass(frozen=True)
class Facts:
    inputs: TrainingData
    device: torch.device

    @cached_property
    def cleaned(self) -> "Facts":
        """Of the texts as `text.clean` leaves them. HTML is far longer than its text, and in no language."""
        return Facts(self.inputs.cleaned, self.device)

    @cached_property
    def task(self) -> type[Task]:
        return task_type(self.inputs.data)

    @cached_property
    def n_characters(self) -> int:
        return self.inputs.data.n_characters

    @cached_property
    def n_labels(self) -> int:
        data = self.inputs.data
        return len({*labels_in(data.labels), *data.declared, *self.inputs.descriptions})

    @cached_property
    def suitable_encoder(self) -> str:
        """It goes by the language."""
        return default_encoder(self.inputs.data.all_texts)

    @property
    def precision(self) -> str:
        return fastest_precision(self.device)

    @property
    def is_large(self) -> bool:
        """With less text, word2vec adds little to an encoder's word vectors."""
        return self.n_characters >= 1_500_000

    @property
    def has_text_for_whole_words(self) -> bool:
        """With no encoder to say what pieces mean, this is where whole words catch up with them."""
        return self.n_characters >= 1_000_000

    @property
    def has_ample_labeled_text(self) -> bool:
        return sum(map(len, self.inputs.data.texts)) >= 10_000_000

    @property
    def is_mostly_unlabeled(self) -> bool:
        return len(self.inputs.data.unlabeled) > 2 * len(self.inputs.data.texts)

    @property
    def has_many_classes(self) -> bool:
        return self.n_labels > 32

    @property
    def has_dev(self) -> bool:
        """Whether the run needs none of the labelled rows to score on. Guessed labels can stand in."""
        return self.inputs.dev is not None or self.inputs.needs_guesses

    @property
    def leans_on_teachers(self) -> bool:
        """Whether the network will learn mostly from their labels. An encoder knows little of relations."""
        return len(self.inputs.data.texts) <= _FEW_ROWS and not self.task.has_entities

    @property
    def has_few_labels(self) -> bool:
        """Too few to give some up for scoring."""
        return len(self.inputs.data.texts) <= _FEW_ROWS and not self.has_dev and not self.inputs.earlier

    @property
    def labels_every_row(self) -> bool:
        """In multi-label data, a row's answer may be that it has no label."""
        return () not in self.inputs.data.labels
