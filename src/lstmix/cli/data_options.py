"""The options that every command that reads data shares."""

from typing import Annotated

import typer

from lstmix.core.errors import LstmixError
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
    list[str] | None,
    typer.Option(
        "--label-column",
        metavar="COLUMN",
        help="The column with the label: a name, or a number from 1. Repeat it for a 0/1 column per label.",
        rich_help_panel=_PANEL,
    ),
]
LabelSeparator = Annotated[
    str | None,
    typer.Option(
        "--label-separator",
        metavar="TEXT",
        help="What separates several labels in one cell, such as a comma.",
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
    text_columns: list[str] | None,
    label_column: list[str] | None,
    format: str | None,
    encoding: str,
    label_separator: str | None,
) -> ReadOptions:
    if label_separator == "":
        raise LstmixError("--label-separator is empty. Give what stands between labels, such as ',' or ' '.")
    return ReadOptions(
        tuple(text_columns or ()), tuple(label_column or ()), format, encoding, label_separator
    )
