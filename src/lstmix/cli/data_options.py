"""The options that every command that reads data shares."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from lstmix.data import ReadOptions
from lstmix.data.formats import FORMATS


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Reading data")


_TEXT_HELP = "The column with the text: a name, or a number from 1. Repeat it to join several."
_LABEL_HELP = "The column with the label: a name, or a number from 1. Repeat it for a 0/1 column per label."
_SEPARATOR_HELP = "What separates several labels in one cell, such as a comma."
_EMPTY_HELP = "Read a row with an empty list of labels as not labelled yet."
_MISSING_HELP = "A label that means that the row has none yet, such as NA. It may be repeated."
_KEEP_HELP = "A label that is a class, though it looks like a blank, a list or a total. It may be repeated."
_FORMAT_HELP = f"One of {', '.join(FORMATS)}. Usually follows from the file."


@dataclass(frozen=True)
class Reading:
    text_column: Annotated[list[str] | None, _option("--text-column", "COLUMN", _TEXT_HELP)] = None
    label_column: Annotated[list[str] | None, _option("--label-column", "COLUMN", _LABEL_HELP)] = None
    label_separator: Annotated[str | None, _option("--label-separator", "TEXT", _SEPARATOR_HELP)] = None
    format: Annotated[str | None, _option("--format", "NAME", _FORMAT_HELP)] = None
    encoding: Annotated[str, _option("--encoding", "NAME", "The text encoding, such as cp1252.")] = "utf-8"
    empty_as_unlabeled: Annotated[bool, _option("--empty-as-unlabeled", None, _EMPTY_HELP)] = False
    missing_label: Annotated[list[str] | None, _option("--missing-label", "LABEL", _MISSING_HELP)] = None
    keep_label: Annotated[list[str] | None, _option("--keep-label", "LABEL", _KEEP_HELP)] = None

    @property
    def options(self) -> ReadOptions:
        return ReadOptions.of(**asdict(self))
