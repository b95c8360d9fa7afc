"""Texts and labels from Python: lists, generators, and NumPy, pandas, Polars or Hugging Face columns."""

import math
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from os import PathLike
from typing import Any

from lstmix.data.dataset import Dataset, DatasetBuilder
from lstmix.data.labels import Label, to_label
from lstmix.data.messages import Notes, quoted
from lstmix.errors import LstmixError


def to_text(value: object) -> str:
    """The text in a cell. A missing value is blank, never the word "nan". The caller adds the place."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes | Mapping | list | tuple | Set):
        raise LstmixError(f"{quoted(value)} is not text. Give each row one string.")
    return str(value)


def as_texts(values: Any, name: str = "texts") -> list[str]:
    """One string for each value. `name` is what errors call the argument."""
    texts: list[str] = []
    for value in _items(values, name):
        try:
            texts.append(to_text(value))
        except LstmixError as error:
            raise LstmixError(f"{name}[{len(texts)}]: {error}") from None
    return texts


def as_labels(values: Any) -> list[Label | None]:
    """One plain Python label for each value, and `None` where it is missing or blank."""
    labels: list[Label | None] = []
    for value in _items(values, "labels"):
        try:
            labels.append(to_label(value))
        except LstmixError as error:
            raise LstmixError(f"labels[{len(labels)}]: {error}") from None
    return labels


def dataset_from(texts: Any, labels: Any, unlabeled: Any = None) -> Dataset:
    """A text whose label is missing joins the unlabelled ones. Warnings give indices, from 0."""
    texts, labels = as_texts(texts), as_labels(labels)
    if len(texts) != len(labels):
        raise LstmixError(f"There are {len(texts):,} texts but {len(labels):,} labels. Give one for each.")
    builder = DatasetBuilder(Notes())
    for index, (text, label) in enumerate(zip(texts, labels, strict=True)):
        try:
            builder.add(index, text, label)
        except LstmixError as error:
            raise LstmixError(f"labels[{index}]: {error}") from None
    dataset = builder.build("texts and labels in memory", "item")
    if unlabeled is None:
        return dataset
    more = as_texts(unlabeled, "unlabeled")
    return replace(dataset, unlabeled=dataset.unlabeled + [text for text in more if text.strip()])


def _items(values: Any, name: str) -> Iterator[object]:
    if isinstance(values, str | bytes | PathLike):
        raise LstmixError(f"{name} must be a list, not the single value {quoted(values)}. Wrap it in [].")
    shape = getattr(values, "shape", None)
    if isinstance(shape, tuple) and len(shape) != 1:
        if len(shape) != 2 or shape[1] != 1 or not hasattr(values, "__array__"):
            raise LstmixError(f"{name} must be one column, but has shape {shape}. Select a single column.")
        values = values.__array__()[:, 0]
    # These iterate, but over keys or in no order. A sequence may have only `__getitem__`.
    if isinstance(values, Mapping | Set) or not (isinstance(values, Iterable) or hasattr(values, "__len__")):
        raise LstmixError(f"{name} must be a list, an array or a column, not {type(values).__name__}.")
    return map(_plain, values)


def _plain(value: Any) -> object:
    """Unwraps other libraries' scalars without importing the libraries."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.tolist() if hasattr(value, "tolist") else value
