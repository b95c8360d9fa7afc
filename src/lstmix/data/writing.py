"""Writes predictions beside the rows that they are for, a batch at a time."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.files import explained
from lstmix.core.messages import Notes, option
from lstmix.core.outputs import check_output, output_file
from lstmix.data.formats.folders import data_file_in
from lstmix.data.formats.shards import find_split
from lstmix.data.formulas import escape_formula
from lstmix.data.guesses import INPUT, PREDICTED
from lstmix.data.labels import Label
from lstmix.data.options import ReadOptions
from lstmix.data.predictions import BEST_GUESS, UNFAMILIAR, Prediction, answer_keys
from lstmix.data.source import STDIN, Source
from lstmix.data.table import Stored, Table
from lstmix.data.workbook import workbook_rows


@dataclass(frozen=True)
class Output:
    """What a writer needs to know before the first row: the input, the labels, and how many to give.

    `json_prefix` goes before the answer's keys in JSON, where the input has labels of its own.
    `may_abstain` adds a column for the best guess, and `marks_unfamiliar` one for that mark.
    A person will fill in the columns `to_fill`, from the `labels` or else the `choices`.
    With no `labels` there is no model, and so there are no predictions. Their columns come after the
    table's first `n_before`, or else after all. If only some of its columns are `kept`, rows still come
    whole. The writer says in `notes` what it had to change.
    """

    table: Table
    labels: Sequence[Label]
    top_k: int | None = None
    is_multi_label: bool = False
    json_prefix: str = ""
    may_abstain: bool = False
    marks_unfamiliar: bool = False
    to_fill: Sequence[str] = ()
    choices: Sequence[Label] = ()
    n_before: int | None = None
    kept: Sequence[int] | None = None
    notes: Notes = field(default_factory=Notes)

    def narrowed(self, cells: Sequence[Any]) -> list[Any]:
        """Of a value for each of the table's columns, those that are written."""
        return list(cells) if self.kept is None else [cells[index] for index in self.kept]

    def arranged(self, cells: Sequence[Any], added: Sequence[Any]) -> list[Any]:
        place = len(cells) if self.n_before is None else self.n_before
        return [*cells[:place], *added, *cells[place:]]

    @property
    def keys(self) -> tuple[str, str]:
        return answer_keys(self.is_multi_label)

    @property
    def last_columns(self) -> list[str]:
        """Each is named as the field of a prediction that it holds."""
        return [BEST_GUESS] * self.may_abstain + [UNFAMILIAR] * self.marks_unfamiliar

    @property
    def ranks(self) -> range:
        """The ranks, from 1, that get columns beside the answer's. A single label is itself the first."""
        return range(1 if self.is_multi_label else 2, (self.top_k or 0) + 1)


# Takes rows of cells, and a prediction for each.
Write = Callable[[Sequence[Sequence[Any]], Sequence[Prediction]], None]


def check_output_path(path: Path, *inputs: Path, overwrite: bool = False, name: str = "output") -> None:
    """Finds the mistakes that need no work to find. `name` is the option that gave the path."""
    if path.suffix.lower() not in _WRITERS:
        raise LstmixError(f"Cannot tell the format of {path}. End its name with {', '.join(_WRITERS)}.")
    files = (file for each in inputs for file in _files_read(each))
    with explained(path):
        if path.exists() and any(map(path.samefile, files)):
            raise LstmixError(
                f"{path} is also the input, and would be lost. Give {option(name)} another name."
            )
    check_output(path, option(name), overwrite=overwrite)


def _files_read(path: Path) -> list[Path]:
    source = Source(Path("/dev/stdin") if path == STDIN else path, ReadOptions(), needs_labels=False)
    split = find_split(source)
    files = split.files if split else [data_file_in(source) or source.path]
    return [file for file in files if file.exists()]


@contextmanager
def file_writer(path: Path, output: Output, *, overwrite: bool = False) -> Iterator[Write]:
    with (
        output_file(path, option("output"), overwrite=overwrite) as file,
        _WRITERS[path.suffix.lower()](file, output) as write,
    ):
        yield write


@contextmanager
def json_lines_writer(file: IO[bytes], output: Output, *, with_input: bool = True) -> Iterator[Write]:
    """An input column with the name of a prediction's key gets the prefix `input_`."""
    keys = [*output.keys, *["top"] * bool(output.top_k), *output.last_columns]
    reserved = [output.json_prefix + key for key in keys if output.labels]
    columns = [INPUT + name if name in reserved else name for name in output.narrowed(output.table.columns)]
    names = _distinct(columns)

    def write(rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction]) -> None:
        lines = []
        for cells, prediction in zip_longest(rows, predictions):
            answer = prediction.to_dict() if prediction else {}
            record = {output.json_prefix + key: value for key, value in answer.items()}
            if with_input:
                record.update(zip(names, map(_without_nan, output.narrowed(cells)), strict=True))
            lines.append(_json(record) + "\n")
        file.write(_encoded("".join(lines)))
        file.flush()

    yield write


@contextmanager
def _csv_writer(file: IO[bytes], output: Output) -> Iterator[Write]:
    def write_rows(rows: Sequence[Sequence[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text).writerows([escape_formula(_text(cell) or "") for cell in cells] for cells in rows)
        file.write(_encoded(text.getvalue()))

    write_rows([_column_names(output)])
    yield lambda rows, predictions: write_rows(_joined(rows, predictions, output))


@contextmanager
def _xlsx_writer(file: IO[bytes], output: Output) -> Iterator[Write]:
    def write(rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction]) -> None:
        for cells in _joined(rows, predictions, output):
            write_row([cell if _is_exact_number(cell) else _clean_text(cell) for cell in cells])

    choices = [str(label) for label in output.labels or output.choices]
    with workbook_rows(file, _column_names(output), output.to_fill, choices, output.notes) as write_row:
        yield write


def _is_exact_number(cell: Any) -> bool:
    """Excel keeps 15 digits, so a longer id stays text."""
    return isinstance(cell, int | float) and abs(cell) < 1e15


def _clean_text(cell: Any) -> str | None:
    text = _text(cell)
    return text and _encoded(text).decode()


@contextmanager
def _parquet_writer(file: IO[bytes], output: Output) -> Iterator[Write]:
    with extra_needed("formats"):
        import pyarrow
        from pyarrow import parquet

    # Only Parquet declares its columns' types. Elsewhere the last row may differ from all before it.
    table = output.table
    types = list(table.arrow_schema.types) if table.arrow_schema else []
    types = output.narrowed(types + [pyarrow.string()] * (len(table.columns) - len(types)))
    has_one_type = len({type(label) for label in output.labels}) == 1
    label_type = pyarrow.infer_type(output.labels) if has_one_type else pyarrow.string()
    pair = [label_type, pyarrow.float64()]
    answer = list(map(pyarrow.list_, pair)) if output.is_multi_label else pair
    if output.labels:
        last = answer[:1] * output.may_abstain + [pyarrow.bool_()] * output.marks_unfamiliar
        types = output.arranged(types, answer + pair * len(output.ranks) + last)
    schema = pyarrow.schema(zip(_column_names(output), types, strict=True))

    def column(cells: Sequence[Any], kind: Any) -> Any:
        if kind == pyarrow.string():
            cells = [None if text is None else _encoded(text) for text in map(_text, cells)]
        elif kind == pyarrow.list_(pyarrow.string()):
            cells = [None if items is None else list(map(_text, items)) for items in cells]
        elif any(isinstance(cell, Stored) for cell in cells):
            cells = [
                cell.scalar if isinstance(cell, Stored) else pyarrow.scalar(cell, kind) for cell in cells
            ]
        return pyarrow.array(cells, kind)

    def write(rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction]) -> None:
        columns = zip(*_joined(rows, predictions, output), strict=True)
        writer.write_batch(pyarrow.record_batch(list(map(column, columns, types)), schema=schema))

    with parquet.ParquetWriter(file, schema) as writer:
        yield write


_WRITERS: dict[str, Callable[[IO[bytes], Output], AbstractContextManager[Write]]] = {
    ".jsonl": json_lines_writer,
    ".csv": _csv_writer,
    ".parquet": _parquet_writer,
    ".xlsx": _xlsx_writer,
}


def _column_names(output: Output) -> list[str]:
    added = [PREDICTED + key for key in output.keys if output.labels]
    added += [f"{PREDICTED}{name}_{rank}" for rank in output.ranks for name in ("label", "score")]
    added += output.last_columns
    columns = [INPUT + name if name in added else name for name in output.narrowed(output.table.columns)]
    return output.arranged(_distinct(columns), added)


def _distinct(columns: Sequence[str]) -> list[str]:
    """A column with no name, or a repeated one, is named after its number."""
    names: dict[str, None] = {}
    for number, name in enumerate(columns, 1):
        name = name or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names[_encoded(name).decode()] = None
    return list(names)


def _joined(
    rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction], output: Output
) -> list[list[Any]]:
    narrow = list(map(output.narrowed, rows))
    if not output.labels:
        return narrow

    def added(prediction: Prediction) -> list[Any]:
        others = [value for rank in output.ranks for value in prediction.top[rank - 1]]
        return [*prediction.answer, *others, *(getattr(prediction, name) for name in output.last_columns)]

    return [output.arranged(cells, added(each)) for cells, each in zip(narrow, predictions, strict=True)]


def _text(cell: Any) -> str | None:
    if (cell := _without_nan(cell)) is None:
        return None
    return _json(cell) if isinstance(cell, list | dict) else str(cell)


def _without_nan(cell: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(cell, dict):
        return {key: _without_nan(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return [_without_nan(value) for value in cell]
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _encoded(text: str) -> bytes:
    # JSON input can carry half of a surrogate pair. This spells it as JSON does.
    return text.encode(errors="backslashreplace")
