"""What training asks of a teacher."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from lstmix.config.schema import Config
from lstmix.core.arrays import Arrays, Floats, Ints
from lstmix.core.clock import Clock
from lstmix.core.progress import Monitor
from lstmix.corpus.corpus import Corpus, Extent
from lstmix.corpus.inputs import TrainingData
from lstmix.linear.fitting import LinearLearner
from lstmix.linear.model import LinearModel
from lstmix.pretrained.encodings import Encodings


class Role(NamedTuple):
    """What the plan says of a teacher, and about how long its work takes on two cores."""

    sentence: str
    seconds: float = 0.0


class SoftLabels(NamedTuple):
    """`logits` [n_rows, n_labels] for the texts at `rows` of a corpus's pool."""

    rows: Ints
    logits: Floats


class Tools(NamedTuple):
    """What a teacher may use for slow work: the run's encoder, if any, and the time that it is allowed."""

    encodings: Encodings | None
    clock: Clock
    monitor: Monitor


@dataclass(frozen=True)
class Teacher(ABC):
    """A teacher adds labelled rows, gives soft labels to texts that have none, or corrects those labels.

    It overrides the methods of the way that it teaches. It holds no state, and making one costs nothing.
    """

    # Of the file in which a checkpoint keeps what `prepare` gave.
    name: ClassVar[str]

    inputs: TrainingData
    config: Config

    @classmethod
    @abstractmethod
    def takes_part(cls, inputs: TrainingData, config: Config) -> bool:
        """It may also refuse a run that needs it and cannot use it."""

    @abstractmethod
    def role(self, extent: Extent) -> Role | None:
        """`None` if it has nothing to do for a corpus of this size."""

    def n_added_rows(self) -> int:
        """About how many `add_rows` will add, for the plan."""
        return 0

    def add_rows(self, rows: TrainingData, tools: Tools) -> TrainingData:
        """Called once, before there is a vocabulary. The rows that it adds are learned like the user's."""
        return rows

    def prepare(self, corpus: Corpus, learner: LinearLearner, tools: Tools) -> Arrays:
        """Slow work, done once. A resumed run finds the result in its checkpoint."""
        return {}

    def label(self, corpus: Corpus, linear: LinearModel, prepared: Arrays) -> SoftLabels | None:
        """For any of the texts of `corpus.pool`. It is called anew for each split of the labelled rows.

        It may learn from `corpus.train` and `corpus.corrected`, as `linear` has, and never from `corpus.dev`.
        """
        return None

    def correct(
        self, corpus: Corpus, learner: LinearLearner, so_far: Callable[[Ints], Floats], prepared: Arrays
    ) -> SoftLabels | None:
        """For unlabelled texts of which it knows more than they say. It is called after every `label`.

        `so_far` gives the other teachers' logits for any rows. The encoder's head learns from the result too.
        """
        return None


def wants_soft_labels(config: Config, extent: Extent) -> bool:
    return bool(extent.n_pool_tokens) and config.teacher.has_weight
