"""All that the user hands to a run, besides settings."""

from dataclasses import dataclass, replace
from functools import cached_property

from lstmix.config.schema import TextConfig
from lstmix.core.errors import LstmixError
from lstmix.data import Dataset, Label, match_labels
from lstmix.data.checks import count_labels
from lstmix.data.label_names import LabelNames
from lstmix.model.classifier import Model
from lstmix.text.cleaning import cleaned_dataset

# Once every name has this many rows, guesses would add more errors than knowledge.
ENOUGH_ROWS_PER_NAME = 5


@dataclass(frozen=True)
class TrainingData:
    """Without `dev`, training holds out some of `data`. It may go on from an `earlier` model.

    Each source of `guessed` labels has them for texts of `data`, or of `dev`.
    `unmeasured` says why the scores on `dev` are no measure of the model, if they are not.
    """

    data: Dataset
    dev: Dataset | None = None
    names: LabelNames | None = None
    earlier: Model | None = None
    unmeasured: str | None = None
    guessed: tuple[Dataset, ...] = ()

    def __post_init__(self) -> None:
        if self.names and self.earlier:
            raise LstmixError(
                "Label names are for a first model, and cannot go with an earlier one. "
                "Label a few rows for each new label, or train a new model."
            )

    def as_read(self, config: TextConfig) -> "TrainingData":
        return self.cleaned if config.clean else self

    @cached_property
    def cleaned(self) -> "TrainingData":
        return replace(
            self,
            data=cleaned_dataset(self.data),
            dev=self.dev and cleaned_dataset(self.dev),
            guessed=tuple(map(cleaned_dataset, self.guessed)),
        )

    @property
    def descriptions(self) -> dict[Label, str]:
        """Of each name. The rows' own spelling stands, as a name from a file is never a number."""
        names = self.names or {}
        return dict(
            zip(match_labels(list(names), list(count_labels(self.data))), names.values(), strict=True)
        )

    @property
    def needs_guesses(self) -> bool:
        """Whether some name has too few rows to be learned from them."""
        if not self.names:
            return False
        counts = count_labels(self.data)
        return any(counts[label] < ENOUGH_ROWS_PER_NAME for label in self.descriptions)
