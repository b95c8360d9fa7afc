"""Writing for a person at a terminal."""

import time
from collections.abc import Mapping
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

from lstmix.core.progress import Monitor, Stage

# Results go to `out`, and progress and warnings to `err`. Users' text is never markup.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def warn(*messages: str) -> None:
    for message in messages:
        err.print(Text.assemble(("Warning: ", "yellow"), message))


def fail(message: str) -> None:
    err.print(Text.assemble(("Error: ", "red"), message))


class Display(Monitor):
    """Shows a job on stderr: a bar on a terminal, and otherwise a line for each evaluation."""

    def __init__(self) -> None:
        super().__init__()
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(compact=True),
            TextColumn("{task.fields[score]}"),
            console=err,
            transient=True,
            refresh_per_second=2,
            disable=not err.is_terminal,
        )
        self._stage = ""
        self._task = TaskID(-1)
        self._first = (0.0, 0.0)
        self._share = 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def note(self, message: str) -> None:
        err.print(message)

    def warn(self, message: str) -> None:
        super().warn(message)
        warn(message)

    def progress(self, stage: Stage, share: float | None) -> None:
        if stage != self._stage:
            if self._stage:
                self._bar.remove_task(self._task)
            self._stage = stage
            self._first = (time.monotonic(), share or 0.0)
            self._task = self._bar.add_task(stage, total=None if share is None else 1.0, score="")
            if not err.is_terminal:
                err.print(f"{stage}...")
        self._share = share or 0.0
        self._bar.update(self._task, completed=self._share)

    def evaluated(self, line: Mapping[str, Any], metric: str) -> None:
        value = line.get(f"dev_{metric}")
        score = (
            "no rows to score" if value is None else f"held-out {metric.replace('_f1', ' F1')} {value:.1%}"
        )
        self._bar.update(self._task, score=score)
        if not err.is_terminal:
            since, first_share = self._first
            left = (time.monotonic() - since) * (1 - self._share) / max(self._share - first_share, 1e-9)
            err.print(
                f"Step {line['step']:,}: {score}" + f", {left:.0f} s left" * (self._share > first_share)
            )
