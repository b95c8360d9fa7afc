"""Rows for a person to go through, each beside a model's prediction, which never stands as its label."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table as TerminalTable
from rich.text import Text

from lstmix.core.messages import printable
from lstmix.core.terminal import out
from lstmix.data import labels_in
from lstmix.data.predictions import Prediction
from lstmix.data.table import Table
from lstmix.data.writing import Output, file_writer, json_lines_writer

if TYPE_CHECKING:
    from lstmix.tasks.base import Task

OutputFile = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the rows to a .csv, .parquet or .jsonl file."),
]

_MAX_SHOWN_CHARACTERS = 200


def write_worksheet(
    path: Path | None,
    columns: list[str],
    rows: Sequence[Sequence[Any]],
    task: "Task",
    predictions: Sequence[Prediction],
) -> None:
    """To a file, or as JSON lines to standard output."""
    table = Table("", columns, iter(()))
    output = Output(table, task.labels, is_multi_label=not task.is_exclusive, json_prefix="predicted_")
    with file_writer(path, output) if path else json_lines_writer(sys.stdout.buffer, output) as write:
        if rows:
            write(rows, predictions)


def show_worksheet(
    headings: list[str], rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction]
) -> None:
    """Each row ends with its text, and the prediction goes before that."""
    table = TerminalTable(*headings[:-1], "Likely", headings[-1], box=None, pad_edge=False)
    for (*cells, text), prediction in zip(rows, predictions, strict=True):
        likely = ", ".join(
            f"{label} ({score:.0%})"
            for label, score in zip(prediction.labels, prediction.scores, strict=True)
        )
        shown = Text(printable(" ".join(text.split())))
        shown.truncate(_MAX_SHOWN_CHARACTERS, overflow="ellipsis")
        names = [*(", ".join(map(str, labels_in([cell]))) for cell in cells), likely]
        table.add_row(*(Text(printable(name or "(none)")) for name in names), shown)
    out.print(table, soft_wrap=False)
