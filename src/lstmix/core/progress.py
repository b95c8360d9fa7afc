"""How a job tells its caller what is happening."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any


class Stage(StrEnum):
    """What a job is busy with. A value is what a person is shown."""

    DOWNLOADING = "Downloading the encoder"
    VOCABULARY = "Collecting words"
    ENCODING_VOCABULARY = "Looking the words up in the encoder"
    READING_VECTORS = "Reading word vectors"
    WORD2VEC = "Learning word vectors"
    LINEAR = "Fitting the linear model"
    ENCODING_LABELED = "Encoding labelled text"
    ENCODING_UNLABELED = "Encoding unlabelled text"
    ENCODING_AUGMENTED = "Encoding made-up text"
    TRAINING = "Training"
    REFITTING = "Training on every label"
    CALIBRATING = "Calibrating"
    CROSS_VALIDATING = "Cross-validating"
    SCORING = "Scoring"
    SCORING_DEV = "Scoring the dev rows"


class Monitor:
    """Prints nothing, and keeps the warnings. `terminal.Display` shows it all."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def note(self, message: str) -> None:
        """A fact about the run."""

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def warn_all(self, messages: Iterable[str]) -> None:
        for message in messages:
            self.warn(message)

    def progress(self, stage: Stage, share: float | None) -> None:
        """`share` of the stage is done, if that can be known."""

    def evaluated(self, line: Mapping[str, Any], metric: str) -> None:
        """A new line of `history.jsonl`, and the task's headline score."""
