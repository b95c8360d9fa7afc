"""Rows for a person to go through, each beside a model's prediction, which never stands as its label."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table as TerminalTable
from rich.text import Text

from lstmix.cli.console import out
from lstmix.core.messages import printable
from lstmix.data import labels_in
from lstmix.data.table import Table
from lstmix.data.writing import Output, Prediction, file_writer, json_lines_writer

if TYPE_CHECKING:
    from lstmix.tasks.base import Task
    from lstmix.text.sequences import Floats

OutputFile = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the rows to a .csv, .parquet or .jsonl file."),
]

_DECIMALS, _MAX_SHOWN_CHARACTERS = 6, 200


@dataclass(frozen=True)
class _JsonOutput(Output):
    """Has the names that a CSV file gives to predictions."""

    @property
    def keys(self) -> tuple[str, str]:
        label, score = super().keys
        return f"predicted_{label}", f"predicted_{score}"


def write_worksheet(
    path: Path | None,
    columns: list[str],
    rows: Sequence[Sequence[Any]],
    task: "Task",
    probabilities: "Floats",
) -> None:
    """To a file, or as JSON lines to standard output."""
    kind = Output if path and path.suffix.lower() != ".jsonl" else _JsonOutput
    output = kind(Table("", columns, iter(())), task.labels, is_multi_label=not task.is_exclusive)
    with file_writer(path, output) if path else json_lines_writer(sys.stdout.buffer, output) as write:
        if rows:
            write(rows, _predictions(task, probabilities))


def show_worksheet(
    headings: list[str], rows: Sequence[Sequence[Any]], task: "Task", probabilities: "Floats"
) -> None:
    """Each row ends with its text, and the prediction goes before that."""
    table = TerminalTable(*headings[:-1], "Likely", headings[-1], box=None, pad_edge=False)
    for (*cells, text), prediction in zip(rows, _predictions(task, probabilities), strict=True):
        likely = ", ".join(f"{label} ({score:.0%})" for label, score in prediction.chosen)
        shown = Text(printable(" ".join(text.split())))
        shown.truncate(_MAX_SHOWN_CHARACTERS, overflow="ellipsis")
        names = [*(", ".join(map(str, labels_in([cell]))) for cell in cells), likely]
        table.add_row(*(Text(printable(name or "(none)")) for name in names), shown)
    out.print(table, soft_wrap=False)


def _predictions(task: "Task", probabilities: "Floats") -> list[Prediction]:
    predictions = []
    for scores, chosen in zip(probabilities.tolist(), task.chosen(probabilities), strict=True):
        given = [(task.labels[index], round(scores[index], _DECIMALS)) for index in chosen.nonzero()[0]]
        given.sort(key=lambda pair: -pair[1])
        predictions.append(Prediction(given, given))
    return predictions
