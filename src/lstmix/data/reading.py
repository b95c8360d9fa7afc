"""Reads labelled data whole, and unlabelled data up to a budget."""

import heapq
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, counted, option
from lstmix.data import limits
from lstmix.data.columns import weight_column
from lstmix.data.dataset import Dataset, DatasetBuilder
from lstmix.data.examples import Examples, open_examples
from lstmix.data.options import ReadOptions
from lstmix.data.settling import lacks_label, settled
from lstmix.data.table import Row
from lstmix.data.weights import to_weight


def read_dataset(path: Path, options: ReadOptions, task: RowKind | None = None) -> Dataset:
    """The rows of a file or folder with labels. A row whose label is blank is unlabelled text.

    Without `task`, it follows from the data. With it, answers take its shape, or the row is refused.
    """
    with open_examples(path, options, needs_labels=True) as examples:
        return dataset_of(examples, task)


def dataset_of(
    examples: Examples, task: RowKind | None = None, keep: Callable[[Row], object] | None = None
) -> Dataset:
    """Hands `keep` each row as it is read."""
    source = examples.source
    unit = examples.table.unit
    weighed_by = weight_column(examples.table, source, examples.layout)
    if not keep:
        examples.skip_other_columns([] if weighed_by is None else [weighed_by])
    examples.scan_labels()
    builder = DatasetBuilder(
        source.notes, lambda problem, place, _: source.error(problem, unit, place), examples.declared
    )
    weights: dict[Place, float] = {}
    n_characters = 0
    for n_rows, row in enumerate(examples.table.rows, 1):
        text = examples.text(row)
        answer = examples.answer(row)
        if weighed_by is not None:
            weights[row[0]] = _weight(examples, row, weighed_by, has_label=answer is not None)
        if answer is not None and weights.get(row[0]) == 0:
            examples.weightless[row[0]] = answer
            answer = None
        builder.add(row[0], text, answer)
        if keep:
            keep(row)
        n_characters += len(text)
        if n_rows > limits.MAX_LOADED_ROWS or n_characters > limits.MAX_LOADED_BYTES:
            raise source.error(
                f"it holds more than the limit of {limits.MAX_LOADED_ROWS:,} rows or "
                f"{limits.MAX_LOADED_BYTES:,} characters. "
                f"Keep a sample and pass the rest as {option('unlabeled')}."
            )
    # Where the task is given, it says what an empty list means.
    table = (
        replace(examples.table, has_empty_answers=True) if task or examples.is_worksheet else examples.table
    )
    settle = partial(settled, table=table, source=source, is_typed=examples.is_worksheet)
    dataset = builder.build(
        examples.description,
        unit,
        task,
        empty_as_unlabeled=source.options.empty_as_unlabeled,
        settle=None if examples.declared else settle,
    )
    if not dataset.texts and not dataset.unlabeled:
        raise source.error("it has no rows of data. Check that the export or download worked.")
    if weighed_by is not None:
        dataset = replace(dataset, weights=[weights[place] for place in dataset.places])
    return replace(dataset, class_names=examples.class_names, given=_given(examples))


def _weight(examples: Examples, row: Row, column: int, *, has_label: bool) -> float:
    place, cells = row
    # A worksheet copies a row's earlier weight. If that is blank or 0, a label typed beside it counts 1.
    is_typed = (
        examples.is_worksheet and not examples.is_merged and has_label and place not in examples.unchanged
    )
    try:
        weight = to_weight(cells[column], has_label=has_label and not is_typed)
    except LstmixError as error:
        raise examples.source.error(str(error), examples.table.unit, place) from None
    return weight or float(is_typed)


def _given(examples: Examples) -> ReadOptions:
    options = examples.source.options

    def names(columns: Sequence[int]) -> tuple[str, ...]:
        found = tuple(examples.table.columns[index] for index in columns)
        return found if all(found) else ()

    return ReadOptions(
        text_columns=names(examples.layout.text) if options.text_columns else (),
        label_columns=names(examples.layout.labels) if options.label_columns else (),
        label_separator=options.label_separator,
        kept_labels=options.kept_labels,
    )


def read_unlabeled(
    paths: Sequence[Path],
    options: ReadOptions,
    *,
    max_characters: int,
    seed: int,
    task: RowKind | None = None,
    warn_of_labels: bool = False,
) -> Dataset:
    """The text of every row, labelled or not. Past `max_characters`, a uniform sample, in file order."""
    sample = _Sample(max_characters, seed)
    descriptions = []
    warnings = []
    for path in paths:
        n_before = sample.n_seen
        with open_examples(path, options, needs_labels=False) as examples:
            labels = _label_columns(examples) if warn_of_labels else []
            examples.skip_other_columns(labels)
            n_labeled = 0
            for row in examples.table.rows:
                n_labeled += any(_has_label(row[1][index], options) for index in labels)
                if (text := examples.text(row)).strip():
                    sample.add(examples.text(row, task) if task == "relation" else text)
                else:
                    examples.source.notes.count("Skipped {}: no text.", row[0])
        if sample.n_seen == n_before:
            examples.source.notes.add("It holds no text.")
        if n_labeled:
            examples.source.notes.add(
                f"Ignored the labels of {counted(n_labeled, 'row')}, as it is read as unlabelled text. "
                "To learn from them, give the file to `lstmix train` as more DATA."
            )
        descriptions.append(examples.description)
        warnings += [f"{examples.source.name}: {warning}" for warning in examples.warnings]
    description = " and ".join(dict.fromkeys(descriptions))
    return Dataset(
        [], [], sample.texts(), description, warnings + sample.warnings(), task=task or "single-label"
    )


def _label_columns(examples: Examples) -> list[int]:
    return list(examples.layout.labels) if examples.table.layout else examples.label_columns()


def _has_label(cell: object, options: ReadOptions) -> bool:
    return not lacks_label(cell, options) and cell not in ([], "[]")


def sample_unlabeled(texts: Iterable[str], *, max_characters: int, seed: int) -> tuple[list[str], list[str]]:
    """What `read_unlabeled` would keep of a file of these texts, and its warning if that is not all."""
    sample = _Sample(max_characters, seed)
    for text in texts:
        sample.add(text)
    return sample.texts(), sample.warnings()


class _Sample:
    """The longest start of a random shuffle of the texts that fits in the budget, found in one pass."""

    def __init__(self, max_characters: int, seed: int) -> None:
        self.n_seen = 0
        self._max_characters = max_characters
        self._n_characters = 0
        self._random = random.Random(seed)
        self._kept: list[tuple[float, int, str]] = []
        self._last_dropped = -1.0

    def add(self, text: str) -> None:
        self.n_seen += 1
        priority = self._random.random()
        # Without the first test, short texts would slip into gaps that longer ones had left.
        if priority <= self._last_dropped or len(text) > self._max_characters:
            return
        heapq.heappush(self._kept, (priority, self.n_seen, text))
        self._n_characters += len(text)
        while self._n_characters > self._max_characters:
            self._last_dropped, _, dropped = heapq.heappop(self._kept)
            self._n_characters -= len(dropped)

    def texts(self) -> list[str]:
        return [text for _, _, text in sorted(self._kept, key=lambda entry: entry[1])]

    def warnings(self) -> list[str]:
        if len(self._kept) == self.n_seen:
            return []
        return [
            f"The unlabelled text is over {self._max_characters:,} characters (text.unlabeled_characters): "
            f"kept a random sample of {len(self._kept):,} of its {self.n_seen:,} texts."
        ]
