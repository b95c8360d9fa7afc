"""What a user can say about a data file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lstmix.core.errors import LstmixError
from lstmix.core.messages import option

Columns = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class ReadOptions:
    """A column is a name, or a number from 1. Whatever is left out follows from the file."""

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    format: str | None = None
    encoding: str = "utf-8"
    label_separator: str | None = None

    @classmethod
    def of(
        cls,
        text_column: Columns,
        label_column: Columns,
        label_separator: str | None,
        format: str | None,
        encoding: str,
    ) -> Self:
        """From a caller's arguments."""
        if label_separator == "":
            raise LstmixError(
                f"{option('label_separator')} is empty. Give what stands between labels, such as ',' or ' '."
            )
        return cls(_names(text_column), _names(label_column), format, encoding, label_separator)


def _names(columns: Columns) -> tuple[str, ...]:
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns or ()))
