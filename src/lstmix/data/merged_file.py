"""Writes a merged table so that it reads back as the same texts and labels."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import listed, quoted
from lstmix.data.checks import count_labels
from lstmix.data.entities import TaggedText
from lstmix.data.formulas import guard_apostrophes
from lstmix.data.guesses import INPUT
from lstmix.data.labels import Label
from lstmix.data.long_cells import MAX_CELL_CHARACTERS, is_too_long
from lstmix.data.merging import MergedTable
from lstmix.data.predictions import answer_keys
from lstmix.data.table import Table
from lstmix.data.worksheets import MARK, SOURCE
from lstmix.data.writing import Output, file_writer

_BATCH_ROWS = 4_096


def write_merged(
    table: MergedTable, path: Path, *, overwrite: bool, choices: Sequence[Label] = ()
) -> list[str]:
    """Returns a warning for each thing that the file cannot hold. A workbook offers the `choices`."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        _check_texts_fit(table)
    columns = _columns(table)
    warnings = _unused_labels(table)
    if any(isinstance(row.text, TaggedText) for row in table.rows):
        columns, lost = _for_tacred(columns, suffix)
        warnings += lost
    if suffix == ".csv":
        columns = {name: list(map(guard_apostrophes, cells)) for name, cells in columns.items()}
    schema = _arrow_schema(columns) if suffix == ".parquet" else None
    output = Output(
        Table("", list(columns), iter(()), arrow_schema=schema),
        labels=[],
        to_fill=("label", "labels"),
        choices=choices,
    )
    rows = list(zip(*columns.values(), strict=True))
    with file_writer(path, output, overwrite=overwrite) as write:
        for start in range(0, len(rows), _BATCH_ROWS):
            write(rows[start : start + _BATCH_ROWS], [])
    return warnings + output.notes.sentences("row")


def _columns(table: MergedTable) -> dict[str, list[Any]]:
    rows = table.rows
    label, _ = answer_keys(table.data.task == "multi-label")
    columns: dict[str, list[Any]] = {
        "text": [row.text for row in rows],
        label: [list(row.answer) if isinstance(row.answer, tuple) else row.answer for row in rows],
        **{name: [row.cells.get(name) for row in rows] for name in table.columns},
        SOURCE: [row.source for row in rows],
    }
    if table.has_selection:  # So that `calibrate` still knows that the labels are no random sample.
        columns[MARK] = ["[]"] * len(rows)
    return columns


def _check_texts_fit(table: MergedTable) -> None:
    if row := next((row for row in table.rows if is_too_long(row.text)), None):
        raise LstmixError(
            f"The text of {quoted(row.place)} is longer than the {MAX_CELL_CHARACTERS:,} characters that a "
            "workbook's cell holds. Write a .csv, .parquet or .jsonl file."
        )


def _unused_labels(table: MergedTable) -> list[str]:
    unused = [label for label, count in count_labels(table.data).items() if not count]
    return [f"Left out the labels that no row has: {listed(unused)}."] if unused else []


def _for_tacred(columns: dict[str, list[Any]], suffix: str) -> tuple[dict[str, list[Any]], list[str]]:
    """JSON with a key `token` is read as TACRED's, whose reader makes each text from its tokens and tags."""
    if suffix == ".jsonl" and all(isinstance(text, TaggedText) for text in columns["text"]):
        return {name: cells for name, cells in columns.items() if name != "text"}, []
    renamed = {INPUT + name if name == "token" else name: cells for name, cells in columns.items()}
    return renamed, [
        "Training will read this file's texts, and not TACRED's tokens and tags. To keep those, merge only "
        "TACRED's records and their worksheets, into a .jsonl file."
    ]


def _arrow_schema(columns: dict[str, list[Any]]) -> Any:
    """A column whose cells are not all of one plain type, or lists of one, is written as strings."""
    with extra_needed("formats"):
        import pyarrow

    def type_of(cells: list[Any]) -> Any:
        with suppress(pyarrow.ArrowException, ValueError, OverflowError):
            kind = pyarrow.array(cells).type
            item = kind.value_type if pyarrow.types.is_list(kind) else kind
            is_alike = len({type(cell) for cell in cells if cell is not None}) == 1
            if is_alike and not (pyarrow.types.is_nested(item) or pyarrow.types.is_null(item)):
                return kind
        return pyarrow.string()

    return pyarrow.schema((str(number), type_of(cells)) for number, cells in enumerate(columns.values()))
