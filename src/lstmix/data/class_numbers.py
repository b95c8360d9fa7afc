"""One file may name the classes that another file, or a model, knows only by their numbers from 0."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lstmix.data.dataset import Dataset
from lstmix.data.labels import Label, label_key, labels_in


def with_names(data: Dataset, class_names: Sequence[str]) -> Dataset:
    """Unchanged unless its labels are the numbers of `class_names`."""
    if data.class_names or not _are_numbers(labels_in(data.labels), class_names):
        return data
    return _relabeled(data, {str(number): name for number, name in enumerate(class_names)})


def with_numbers(data: Dataset, known: Sequence[Label]) -> Dataset:
    """Unchanged unless the `known` labels are the numbers of its `class_names`."""
    if not _are_numbers(known, data.class_names):
        return data
    return _relabeled(data, {label_key(name): number for number, name in enumerate(data.class_names)})


def _are_numbers(labels: Iterable[Label], class_names: Sequence[str]) -> bool:
    # A model that took -1 for a class has that too.
    keys = set(map(label_key, set(labels))) - {"-1"}
    numbers = set(map(str, range(len(class_names))))
    return bool(keys) and keys <= numbers and not keys <= set(map(label_key, class_names))


def _relabeled(data: Dataset, by_key: Mapping[str, Label]) -> Dataset:
    new = {label: by_key.get(label_key(label), label) for label in set(labels_in(data.labels))}
    labels = [
        tuple(new[label] for label in row) if isinstance(row, tuple) else new[row] for row in data.labels
    ]
    return replace(
        data, labels=labels, declared=[by_key.get(label_key(each), each) for each in data.declared]
    )
