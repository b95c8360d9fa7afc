"""Picks the unlabelled texts most worth labelling next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lstmix.analysis.suggest import Key, Suggestion, pick_texts
from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, check_range, counted
from lstmix.core.results import Result
from lstmix.data import Label, ReadOptions, limits
from lstmix.data.examples import Examples, open_examples
from lstmix.data.merging import read_merged, text_key
from lstmix.data.predictions import Prediction
from lstmix.data.settling import lacks_label
from lstmix.data.table import Row
from lstmix.data.worksheets import OwnColumns
from lstmix.model.classifier import Classifier


class SuggestedRow(NamedTuple):
    """`cells` are the row's in the pool. With no model there is no `prediction`."""

    row: Place
    text: str
    cells: Sequence[Any]
    prediction: Prediction | None


@dataclass(frozen=True)
class Suggestions(Result):
    """`rows` are the least sure first. `choices` are the labels known so far.

    If the rows have labels already, `given` is the column of those.
    """

    rows: list[SuggestedRow]
    columns: OwnColumns
    given: int | None
    choices: list[Label]
    is_multi_label: bool
    unit: str


def suggest(model: Classifier | None, pool: Sequence[str], count: int) -> tuple[list[int], list[str]]:
    """Positions in `pool`, least sure first, and any warnings. Blank texts and copies are passed over."""
    picks = _picks(model, ((index, text) for index, text in enumerate(pool) if text.strip()), count)
    return [pick.key for pick in picks], _shortfall(len(picks), count)


def suggest_from_files(
    model: Classifier | None, paths: Sequence[Path], options: ReadOptions, count: int
) -> Suggestions:
    """Among the texts that no file has a label for. Several files are loaded whole, as training does."""
    if len(paths) == 1:
        return suggest_from_file(model, paths[0], options, count)
    table = read_merged(paths, options)
    known = set(map(text_key, table.data.texts))
    unlabeled = (row for row in table.rows if row.answer is None and text_key(row.text) not in known)
    pool: Iterator[tuple[Row, str]] = (((row.place, table.cells(row)), row.text) for row in unlabeled)
    picks = _picks(model, pool, count)
    if not picks:
        raise LstmixError("Every text in these files has a label. Add a file of new texts.")
    return Suggestions(
        _rows(model, picks),
        OwnColumns.every(table.columns),
        given=None,
        choices=model.labels if model else [],
        is_multi_label=not model.task.is_exclusive if model else table.data.task == "multi-label",
        unit=table.data.unit,
        warnings=table.data.warnings + _shortfall(len(picks), count),
    )


def suggest_from_file(model: Classifier | None, path: Path, options: ReadOptions, count: int) -> Suggestions:
    """Among the rows with no label. Memory does not grow with the file."""
    warnings = []
    task = model.task.rows if model else None
    with open_examples(path, options, needs_labels=False) as examples:
        labels = examples.label_columns()
        picks = _picks(model, _unlabeled(examples, labels, task), count)
    is_relabeling = bool(labels) and not picks and (path.is_file() or path.is_dir())
    if is_relabeling:
        with open_examples(path, options, needs_labels=False) as examples:
            picks = _picks(model, _unlabeled(examples, [], task), count)
        warnings.append(f"Every row of {path} has a label already. Picked as if none had.")
    if not picks:
        raise LstmixError(f"{examples.source.name} holds no text that lacks a label. Check its columns.")
    warnings += examples.warnings + _shortfall(len(picks), count)

    if is_relabeling and len(labels) > 1:  # Full columns of 0 and 1 may well be no labels at all.
        labels = []
    has_marks = len(labels) > 1 and not examples.is_worksheet
    return Suggestions(
        _rows(model, picks),
        examples.own_columns(labels),
        given=labels[0] if is_relabeling and labels else None,
        choices=model.labels if model else [],
        is_multi_label=not model.task.is_exclusive if model else has_marks,
        unit=examples.table.unit,
        warnings=warnings,
    )


def _picks(model: Classifier | None, pool: Iterable[tuple[Key, str]], count: int) -> list[Suggestion[Key]]:
    check_range("count", count, 1, limits.MAX_SUGGESTIONS)
    return pick_texts(model, pool, count)


def _rows(model: Classifier | None, picks: list[Suggestion[Row]]) -> list[SuggestedRow]:
    predictions = model.task.predictions(np.array([pick.probabilities for pick in picks])) if model else []
    rows = []
    for pick, prediction in zip_longest(picks, predictions):
        place, cells = pick.key
        rows.append(SuggestedRow(place, pick.text, cells, prediction))
    return rows


def _shortfall(n_picked: int, count: int) -> list[str]:
    return [f"There are only {counted(n_picked, 'different text')} to pick from."] if n_picked < count else []


def _unlabeled(examples: Examples, labels: list[int], task: RowKind | None) -> Iterator[tuple[Row, str]]:
    for row in examples.table.rows:
        if not examples.text(row).strip():
            examples.source.notes.count("Skipped {}: no text.", row[0])
        elif all(lacks_label(row[1][index], examples.source.options) for index in labels):
            yield row, examples.text(row, task)
