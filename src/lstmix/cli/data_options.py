"""The options that every command that reads data shares."""

from typing import Annotated

import typer

from lstmix.data import ReadOptions
from lstmix.data.formats import FORMATS

_PANEL = "Reading data"

TextColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--text-column",
        metavar="COLUMN",
        help="The column with the text: a name, or a number from 1. Repeat it to join several.",
        rich_help_panel=_PANEL,
    ),
]
LabelColumn = Annotated[
    str | None,
    typer.Option(
        "--label-column",
        metavar="COLUMN",
        help="The column with the label: a name, or a number from 1.",
        rich_help_panel=_PANEL,
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help=f"One of {', '.join(FORMATS)}. Usually follows from the file.",
        rich_help_panel=_PANEL,
    ),
]
Encoding = Annotated[
    str,
    typer.Option(
        "--encoding", metavar="NAME", help="The text encoding, such as cp1252.", rich_help_panel=_PANEL
    ),
]


def read_options(
    text_columns: list[str] | None, label_column: str | None, format: str | None, encoding: str
) -> ReadOptions:
    return ReadOptions(tuple(text_columns or ()), label_column, format, encoding)
