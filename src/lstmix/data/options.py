"""What a user can say about a data file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from lstmix.core.errors import LstmixError
from lstmix.core.messages import option
from lstmix.data.labels import Label, label_key

Columns = str | int | Sequence[str | int] | None

# Separators as a message shows them, since they are hard to type.
_SPELLED_OUT = {"\\n": "\n", "\\t": "\t", "\\\\": "\\"}


@dataclass(frozen=True)
class ReadOptions:
    """A column is a name, or a number from 1. Whatever is left out follows from the file.

    The `usual` columns are those that a model was trained on. They count only in a file that has them all.
    """

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    format: str | None = None
    encoding: str = "utf-8"
    label_separator: str | None = None
    empty_as_unlabeled: bool = False
    usual_text_columns: tuple[str, ...] = ()
    usual_label_columns: tuple[str, ...] = ()
    # Labels that stand for none, and labels that are classes whatever they look like.
    missing_labels: tuple[str, ...] = ()
    kept_labels: tuple[str, ...] = ()
    # The labels of the model that the file is for.
    model_labels: tuple[Label, ...] = ()
    # Says how much each row's label counts, in a file that has it.
    weight_column: str | None = None
    # Whether the labels are wanted as guesses, so that `predict`'s column comes before any other.
    takes_guesses: bool = False

    @cached_property
    def class_keys(self) -> set[str]:
        """The keys of the labels that are known to be classes."""
        return set(map(label_key, (*self.kept_labels, *self.model_labels)))

    def keeps(self, label: Label) -> bool:
        return label_key(label) in self.class_keys

    @classmethod
    def of(
        cls,
        *,
        text_column: Columns,
        label_column: Columns,
        label_separator: str | None,
        format: str | None,
        encoding: str,
        empty_as_unlabeled: bool = False,
        missing_label: Columns = None,
        keep_label: Columns = None,
    ) -> Self:
        """From a caller's arguments."""
        if label_separator == "":
            raise LstmixError(
                f"{option('label_separator')} is empty. Give what stands between labels, such as ',' or ' '."
            )
        separator = label_separator and _SPELLED_OUT.get(label_separator, label_separator)
        return cls(
            _names(text_column),
            _names(label_column),
            format,
            encoding,
            separator,
            empty_as_unlabeled,
            missing_labels=_names(missing_label),
            kept_labels=_names(keep_label),
        )


def _names(columns: Columns) -> tuple[str, ...]:
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns or ()))
