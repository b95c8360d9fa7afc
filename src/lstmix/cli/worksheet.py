"""Rows for a person to go through, each beside a model's prediction, which never stands as its label."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table as TerminalTable
from rich.text import Text

from lstmix.core.messages import printable
from lstmix.core.terminal import out, warn
from lstmix.data import Label, labels_in
from lstmix.data.guesses import PREDICTED
from lstmix.data.predictions import Prediction, answer_keys
from lstmix.data.table import Table
from lstmix.data.worksheets import READABLE, OwnColumns
from lstmix.data.writing import Output, file_writer, json_lines_writer
from lstmix.text.cleaning import readable_texts

OutputFile = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write to a .xlsx, .csv, .parquet or .jsonl file."),
]

_MAX_SHOWN_CHARACTERS = 200
# `row`, `text` and the label, by which a worksheet is known even without its mark.
_N_FIRST_COLUMNS = 3


def worksheet_layout(
    before: list[str], after: list[str], own: OwnColumns, choices: Sequence[Label], is_multi_label: bool
) -> Output:
    """The columns `before` and `after` the prediction's include the user's `own`."""
    label, _ = answer_keys(is_multi_label)
    # Several of the user's are 0/1 columns, which take no names.
    to_fill = [label, *(own.labels if len(own.labels) == 1 else [])]
    table = Table("", [*before, *after], iter(()))
    return Output(
        table,
        choices,
        is_multi_label=is_multi_label,
        json_prefix=PREDICTED,
        to_fill=to_fill,
        n_before=len(before),
    )


def write_worksheet(
    path: Path | None,
    output: Output,
    rows: Sequence[Sequence[Any]],
    predictions: Sequence[Prediction],
    *,
    overwrite: bool,
) -> None:
    """To a file, or as JSON lines to standard output."""
    if path:
        output, rows = _with_readable(output, rows)
        writer = file_writer(path, output, overwrite=overwrite)
    else:
        writer = json_lines_writer(sys.stdout.buffer, output)
    with writer as write:
        if rows:
            write(rows, predictions)
    warn(*output.notes.sentences("row"))


def _with_readable(output: Output, rows: Sequence[Sequence[Any]]) -> tuple[Output, Sequence[Sequence[Any]]]:
    """Rows match by their `text`, so that stays as it came, and a mail's visible text gets a column."""
    columns = output.table.columns
    if not (readable := readable_texts([cells[columns.index("text")] for cells in rows])):
        return output, rows

    def beside(cells: Sequence[Any], added: str) -> list[Any]:
        return [*cells[:_N_FIRST_COLUMNS], added, *cells[_N_FIRST_COLUMNS:]]

    table = replace(output.table, columns=beside(columns, READABLE))
    output = replace(output, table=table, n_before=output.n_before and output.n_before + 1)
    return output, list(map(beside, rows, readable))


def show_worksheet(
    headings: list[str], rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction]
) -> None:
    """Each row ends with its text. Its prediction, if there are any, goes before that."""
    likely = [[_likely(prediction)] for prediction in predictions] or [[] for _ in rows]
    table = TerminalTable(
        *headings[:-1], *["Likely"] * bool(predictions), headings[-1], box=None, pad_edge=False
    )
    texts = [cells[-1] for cells in rows]
    for (*cells, _), text, guesses in zip(rows, readable_texts(texts) or texts, likely, strict=True):
        shown = Text(printable(" ".join(text.split())))
        shown.truncate(_MAX_SHOWN_CHARACTERS, overflow="ellipsis")
        names = [*(", ".join(map(str, labels_in([cell]))) for cell in cells), *guesses]
        table.add_row(*(Text(printable(name or "(none)")) for name in names), shown)
    out.print(table, soft_wrap=False)


def _likely(prediction: Prediction) -> str:
    pairs = zip(prediction.labels, prediction.scores, strict=True)
    return ", ".join(f"{label} ({score:.0%})" for label, score in pairs)
