"""Picks the unlabelled texts most worth labelling next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lstmix.analysis.suggest import Key, Suggestion, pick_texts
from lstmix.config.schema import TaskName
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, check_range, counted
from lstmix.core.results import Result
from lstmix.data import ReadOptions, limits
from lstmix.data.columns import count_known_names
from lstmix.data.examples import Examples, open_examples
from lstmix.data.predictions import Prediction
from lstmix.data.table import Row, is_blank
from lstmix.model.classifier import Classifier


class SuggestedRow(NamedTuple):
    """`cells` are the row's in `Suggestions.columns`."""

    row: Place
    text: str
    cells: list[Any]
    prediction: Prediction


@dataclass(frozen=True)
class Suggestions(Result):
    """`rows` are the least sure first. `columns` are those of the pool, such as an id, that go with them."""

    rows: list[SuggestedRow]
    columns: list[str]
    unit: str


def suggest(model: Classifier, pool: Sequence[str], count: int) -> tuple[list[int], list[str]]:
    """Positions in `pool`, least sure first, and any warnings. Blank texts and copies are passed over."""
    picks = _picks(model, ((index, text) for index, text in enumerate(pool) if text.strip()), count)
    return [pick.key for pick in picks], _shortfall(len(picks), count)


def suggest_from_file(model: Classifier, path: Path, options: ReadOptions, count: int) -> Suggestions:
    """Among the rows with no label. Memory does not grow with the file."""
    warnings = []
    with open_examples(path, options, needs_labels=False) as examples:
        labels = examples.label_columns()
        picks = _picks(model, _unlabeled(examples, labels, model.task.name), count)
    if labels and not picks and path.is_file():
        with open_examples(path, options, needs_labels=False) as examples:
            picks = _picks(model, _unlabeled(examples, [], model.task.name), count)
        warnings.append(f"Every row of {path} has a label already. Picked as if none had.")
    if not picks:
        raise LstmixError(f"{examples.source.name} holds no text that lacks a label. Check its columns.")
    warnings += examples.warnings + _shortfall(len(picks), count)

    kept = _kept_columns(examples, labels)
    predictions = model.task.predictions(np.array([pick.probabilities for pick in picks]))
    rows = []
    for pick, prediction in zip(picks, predictions, strict=True):
        place, cells = pick.key
        rows.append(SuggestedRow(place, pick.text, [cells[index] for index in kept], prediction))
    columns = [examples.table.columns[index] for index in kept]
    return Suggestions(rows, columns, examples.table.unit, warnings=warnings)


def _picks(model: Classifier, pool: Iterable[tuple[Key, str]], count: int) -> list[Suggestion[Key]]:
    check_range("count", count, 1, limits.MAX_SUGGESTIONS)
    return pick_texts(model, pool, count)


def _shortfall(n_picked: int, count: int) -> list[str]:
    return [f"There are only {counted(n_picked, 'different text')} to pick from."] if n_picked < count else []


def _unlabeled(examples: Examples, labels: list[int], task: TaskName) -> Iterator[tuple[Row, str]]:
    for row in examples.table.rows:
        if not examples.text(row).strip():
            examples.source.notes.count("Skipped {}: no text.", row[0])
        elif all(is_blank(row[1][index]) for index in labels):
            yield row, examples.text(row, task)


def _kept_columns(examples: Examples, labels: list[int]) -> list[int]:
    """Columns such as an id, which `train` will take for neither text nor labels."""
    table = examples.table
    options = examples.source.options
    if table.layout or table.apparent_layout:
        return []
    return [
        index
        for index, name in enumerate(table.columns)
        if index not in (*examples.layout.text, *labels) and not count_known_names([name], options)
    ]
