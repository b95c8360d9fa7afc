"""Writes the one table that training would read from several files."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, option, quoted
from lstmix.core.results import Result
from lstmix.data import ReadOptions, check_dataset, labels_in
from lstmix.data.columns import named_columns
from lstmix.data.merged_file import write_merged
from lstmix.data.merging import MergedTable, read_merged
from lstmix.data.options import Columns
from lstmix.data.writing import check_output_path


@dataclass(frozen=True)
class Merge(Result):
    """`format` says how each file was read, and what it changed. `rows` have a label."""

    format: str
    task: str
    rows: int
    unlabeled: int
    overridden: int

    def __str__(self) -> str:
        return f"{counted(self.rows, 'labelled row')} and {self.unlabeled:,} unlabelled"


def merge(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    output: str | os.PathLike[str],
    overwrite: bool = False,
    text_column: Columns = None,
    label_column: Columns = None,
    weight_column: str | None = None,
    label_separator: str | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    empty_as_unlabeled: bool = False,
    missing_label: Columns = None,
    keep_label: Columns = None,
) -> Merge:
    """Writes to `output` the rows of `path` and any `more`, in which a later label wins.

    The options are those of the command.
    """
    options = ReadOptions.of(
        text_column=text_column,
        label_column=label_column,
        label_separator=label_separator,
        format=format,
        encoding=encoding,
        empty_as_unlabeled=empty_as_unlabeled,
        missing_label=missing_label,
        keep_label=keep_label,
    )
    paths = [Path(each) for each in (path, *more)]
    check_output_path(Path(output), *paths, overwrite=overwrite)
    table = read_merged(paths, replace(options, weight_column=weight_column))
    if weight_column:
        _settle_weights(table, weight_column)
    losses = write_merged(table, Path(output), overwrite=overwrite)
    data = table.data
    return Merge(
        format=data.description,
        task=data.task,
        rows=len(data.texts),
        unlabeled=len(data.unlabeled),
        overridden=data.n_overridden,
        warnings=data.warnings + check_dataset(data) + losses,
    )


def _settle_weights(table: MergedTable, name: str) -> None:
    """A weight goes with its label, unlike the other cells, which stay with their row."""
    found = named_columns(table.columns, [name])
    if not found or table.data.weights is None:
        raise LstmixError(
            f"There is no column {quoted(name)}. Give {option('weight_column')} a column's name."
        )
    column = table.columns[found[0]]
    weights = iter(table.data.weights)
    is_multi_label = table.data.task == "multi-label"
    for row in table.rows:
        if row.answer is not None:
            row.cells[column] = next(weights)
        elif row.weightless is not None:
            row.answer = tuple(labels_in([row.weightless])) if is_multi_label else row.weightless
            row.cells[column] = 0.0
