"""How a run tells its caller what is happening."""

from collections.abc import Mapping
from typing import Any


class Monitor:
    """Prints nothing, and keeps the warnings. The command line subclasses it."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def note(self, message: str) -> None:
        """A fact about the run."""

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def progress(self, stage: str, share: float | None) -> None:
        """`share` of the named stage is done, if that can be known."""

    def evaluated(self, line: Mapping[str, Any], metric: str) -> None:
        """A new line of `history.jsonl`, and the task's headline score."""
