"""The data of the jobs that train, from files or memory, with as much unlabelled text as they can use."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from lstmix.config.request import Request
from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, listed, option, quoted
from lstmix.core.progress import Monitor
from lstmix.corpus.inputs import TrainingData
from lstmix.data import Dataset, ReadOptions, dataset_from, labels_in
from lstmix.data.class_numbers import with_names, with_numbers
from lstmix.data.examples import open_examples
from lstmix.data.limits import MAX_LOADED_BYTES
from lstmix.data.memory import as_unlabeled, check_columns
from lstmix.data.merging import read_datasets, read_merged
from lstmix.data.reading import dataset_of, read_dataset, read_unlabeled, sample_unlabeled
from lstmix.data.worksheets import OwnColumns
from lstmix.model.classifier import Classifier, Model

# About 30 million tokens, which is more than a default run reads even once.
_MAX_UNLABELED_CHARACTERS = 150_000_000
_UNLABELED_CHARACTERS_PER_SECOND = 170_000


def read_labeled(
    path: Path, options: ReadOptions, role: str, monitor: Monitor, task: RowKind | None = None
) -> Dataset:
    """Tells `monitor` what was read, as the job's `role`: "Data", "Dev" or "Test"."""
    return _announced(read_dataset(path, options, task), role, monitor)


class LabeledTable(NamedTuple):
    """`cells` has the user's own `columns` of each row, by its place."""

    data: Dataset
    columns: OwnColumns
    cells: dict[Place, list[Any]]


def read_labeled_table(paths: Sequence[Path], options: ReadOptions, monitor: Monitor) -> LabeledTable:
    """Several `paths` are one table, in which a row's place has the name of its file."""
    cells: dict[Place, list[Any]] = {}
    if len(paths) == 1:
        with open_examples(paths[0], options, needs_labels=True) as examples:
            columns = examples.own_columns(examples.layout.labels)
            data = dataset_of(examples, keep=lambda row: cells.update({row[0]: columns.cells(row[1])}))
    else:
        table = read_merged(paths, options)
        data = replace(table.data, places=[row.place for row in table.rows if row.answer is not None])
        columns = OwnColumns.every(table.columns)
        cells = {row.place: columns.cells(table.cells(row)) for row in table.rows}
    return LabeledTable(_announced(data, "Data", monitor), columns, cells)


def read_training_data(
    paths: Sequence[Path],
    unlabeled: Sequence[Path],
    dev: Path | None,
    options: ReadOptions,
    request: Request,
    monitor: Monitor,
    *,
    has_names: bool = False,
) -> TrainingData:
    """Several `paths` are one table. A run that `has_names` to learn from needs no labels."""
    data = _announced(read_datasets(paths, options, has_names=has_names), "Data", monitor)
    if options.weight_column and data.weights is None:
        raise LstmixError(
            f"There is no column {quoted(options.weight_column)} in {listed(map(str, paths))}. "
            f"Give {option('weight_column')} a name or a number."
        )
    if unlabeled:
        # The format describes the labelled file; the unlabelled ones are often plain text.
        suffix = paths[0].suffix
        is_alike = suffix in (".csv", ".tsv") and all(other.suffix == suffix for other in unlabeled)
        more = read_unlabeled(
            unlabeled,
            options if is_alike else replace(options, format=None),
            max_characters=_max_unlabeled_characters(request),
            seed=request.spelled_out["training.seed"],
            task=data.task,
            warn_of_labels=True,
        )
        _announced(more, "Unlabelled", monitor)
        data = replace(data, unlabeled=data.unlabeled + more.unlabeled)
    if not dev:
        return TrainingData(data, None)
    held_out = with_names(read_labeled(dev, options, "Dev", monitor, data.task), data.class_names)
    return TrainingData(data, with_numbers(held_out, list(set(labels_in(data.labels)))))


def training_data_from(
    data: Dataset, unlabeled: Any, dev: tuple[Any, Any] | None, request: Request, monitor: Monitor
) -> TrainingData:
    """`unlabeled` is a column of texts, and `dev` a pair of columns."""
    monitor.warn_all(data.warnings)
    if unlabeled is not None:
        texts = as_unlabeled(unlabeled, data.task)
        limit = _max_unlabeled_characters(request)
        texts, warnings = sample_unlabeled(
            texts, max_characters=limit, seed=request.spelled_out["training.seed"]
        )
        monitor.warn_all(warnings)
        data = replace(data, unlabeled=data.unlabeled + texts)
    if dev is None:
        return TrainingData(data, None)
    if not (isinstance(dev, tuple | list) and len(dev) == 2):
        raise LstmixError("dev must be a pair: pass dev=(texts, labels).")
    check_columns(dev[0], data.given.text_columns)
    held_out = dataset_from(*dev, task=data.task)
    monitor.warn_all(held_out.warnings)
    return TrainingData(data, held_out)


def read_transductive(path: Path, options: ReadOptions, inputs: TrainingData, monitor: Monitor) -> list[str]:
    """Every text of the file, and none of its labels."""
    texts = read_unlabeled([path], options, max_characters=MAX_LOADED_BYTES, seed=0, task=inputs.data.task)
    return _announced(texts, "Transductive", monitor).unlabeled


def with_transductive(inputs: TrainingData, texts: Any) -> TrainingData:
    """With the `texts` that the model is to label as further unlabelled text."""
    data = inputs.data
    unlabeled = data.unlabeled + as_unlabeled(texts, data.task)
    return replace(inputs, data=replace(data, unlabeled=unlabeled, is_transductive=True))


def with_earlier(inputs: TrainingData, earlier: Classifier) -> TrainingData:
    """For a run that goes on from the `earlier` model."""
    data = inputs.data
    if not isinstance(earlier, Model) or earlier.record.export:
        kind = "an export" if earlier.record.export else "an ensemble"
        raise LstmixError(f"Training cannot go on from {kind}. Use a single model, as training wrote it.")
    if not data.texts:
        raise LstmixError("No row has a label. Check the label column, and label some rows.")
    if earlier.task.rows != data.task:
        raise LstmixError(
            f"The earlier model is {earlier.task.name}, and this data is {data.task}. "
            "Give several labels as lists, and single ones bare, or train a new model."
        )
    return replace(inputs, earlier=earlier)


def _max_unlabeled_characters(request: Request) -> int:
    budget = request.spelled_out["training.time_budget"]
    usual = round(budget * _UNLABELED_CHARACTERS_PER_SECOND) if budget else _MAX_UNLABELED_CHARACTERS
    return request.spelled_out["text.unlabeled_characters"] or usual


def _announced(dataset: Dataset, role: str, monitor: Monitor) -> Dataset:
    counts = {"labelled": len(dataset.texts), "unlabelled": len(dataset.unlabeled)}
    rows = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count) or "no"
    monitor.note(f"{role}: {rows} texts ({dataset.description}).")
    monitor.warn_all(dataset.warnings)
    return dataset
