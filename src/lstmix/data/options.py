"""What a user can say about a data file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """A column is a name, or a number from 1. Whatever is left out follows from the file."""

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    format: str | None = None
    encoding: str = "utf-8"
    label_separator: str | None = None
