"""Texts and labels from Python: lists, generators, and NumPy, pandas, Polars or Hugging Face columns."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import accumulate
from numbers import Real
from os import PathLike
from typing import Any, TypeVar

from lstmix.config.schema import RowKind
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Notes, Place, listed, quoted
from lstmix.data.dataset import Dataset, DatasetBuilder
from lstmix.data.entities import entity_pair
from lstmix.data.indicators import declared_labels, is_missing, marked_labels
from lstmix.data.label_lists import to_answer
from lstmix.data.labels import Answer, Label, labels_in
from lstmix.data.options import ReadOptions
from lstmix.data.table import Stored
from lstmix.data.weights import to_weight

_T = TypeVar("_T")
_UNFINISHED = (
    "No text has two labels, and some have an empty list: read as texts to which no label applies. "
    "If they are not labelled yet, give None as their labels."
)


def to_text(value: object) -> str:
    """The text in a cell. A missing value is blank, never the word "nan". The caller adds the place."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, Stored):
        raise LstmixError(f"{quoted(value.text)} cannot be read as text. Save the column as UTF-8 strings.")
    if isinstance(value, bytes | Mapping | list | tuple | Set):
        raise LstmixError(f"{quoted(value)} is not text. Give each row one string.")
    return str(value)


class JoinedText(str):
    """Reads as its `parts` with a space between them, and remembers where each ends."""

    lengths: tuple[int, ...]

    @classmethod
    def of(cls, parts: Sequence[str]) -> "JoinedText":
        text = cls(" ".join(parts))
        text.lengths = tuple(map(len, parts))
        return text

    @property
    def parts(self) -> list[str]:
        starts = accumulate((length + 1 for length in self.lengths), initial=0)
        return [self[start : start + length] for start, length in zip(starts, self.lengths, strict=False)]


def joined_text(cells: Iterable[object]) -> str:
    """The text of several columns, in order."""
    parts = [part for cell in cells if (part := to_text(cell))]
    # Joining would turn a tagged text into a plain one.
    return parts[0] if len(parts) == 1 else JoinedText.of(parts)


def rejoined(text: str, cells: Iterable[object]) -> str:
    """`text` as `joined_text` gave it, if it was joined from some of `cells`. A file keeps no joints."""
    unused = sorted((cell for cell in cells if isinstance(cell, str) and cell), key=len, reverse=True)
    parts = []
    rest = f"{text} "
    while part := next((cell for cell in unused if rest.startswith(f"{cell} ")), None):
        unused.remove(part)
        parts.append(part)
        rest = rest[len(part) + 1 :]
    return JoinedText.of(parts) if len(parts) > 1 and not rest else text


def as_texts(values: Any, name: str = "texts", task: RowKind | None = None) -> list[str]:
    """One string for each value, or each row of a data frame. `name` is what errors call the argument."""
    if type(values) is list and set(map(type, values)) <= {str}:  # The usual case, and much the quickest.
        texts = values.copy()
    elif columns := _frame_columns(values, name):
        texts = _each(joined_text, zip(*columns.values(), strict=True), name)
    else:
        texts = _each(to_text, _items(values, name), name)
    if task == "relation":
        _each(entity_pair, texts, name)
    return texts


def frame_names(values: Any) -> tuple[str, ...]:
    """The names of a data frame's columns. As in scikit-learn, only strings count as names."""
    names = tuple(_column_names(values))
    return tuple(map(str, names)) if all(isinstance(name, str) for name in names) else ()


def check_columns(values: Any, expected: Sequence[str]) -> None:
    """A data frame must have the columns that the model learned from. Plain texts count as joined already."""
    names = frame_names(values)
    if isinstance(name := getattr(values, "name", None), str) and not names and name in expected:
        names = (name,)  # One column that was taken out of such a frame.
    if names and expected and names != tuple(expected):
        raise LstmixError(
            f"The feature names should match those that were passed during fit: the model reads the columns "
            f"{listed(expected)}, and not {listed(names)}. Select those, in that order."
        )


def as_labels(values: Any) -> list[Answer | None]:
    """One plain Python label, or a tuple of them, for each value, and `None` where it is missing or blank."""
    return _each(_answer, _items(values, "labels"), "labels")


def dataset_from(
    texts: Any, labels: Any, unlabeled: Any = None, task: RowKind | None = None, sample_weight: Any = None
) -> Dataset:
    """`labels` has a label or a collection of labels for each text, or is an indicator matrix.

    A text whose label is missing, or whose weight is 0, joins the unlabelled ones. Warnings give indices,
    from 0. Without `task`, it follows from the data.
    """
    answers, declared = _indicators(labels) if _is_matrix(labels) else (as_labels(labels), [])
    for name, cells in _frame_columns(texts, "texts").items():
        if answers and [None if is_missing(cell) else cell for cell in cells] == answers:
            raise LstmixError(
                f"The column {quoted(name)} of texts holds the labels. Select only the text columns."
            )
    given = ReadOptions(text_columns=frame_names(texts))
    texts = as_texts(texts)
    if len(texts) != len(answers):
        raise LstmixError(f"There are {len(texts):,} texts but {len(answers):,} labels. Give one for each.")
    weights = None if sample_weight is None else _weights(sample_weight, answers)
    builder = DatasetBuilder(Notes(), _error, declared)
    for index, (text, answer) in enumerate(zip(texts, answers, strict=True)):
        builder.add(index, text, None if weights and not weights[index] else answer)
    dataset = builder.build("texts and labels in memory", "item", task)
    more = [] if unlabeled is None else as_unlabeled(unlabeled, dataset.task)
    warnings = dataset.warnings
    if (
        () in dataset.labels
        and not dataset.declared
        and max(len(list(labels_in([row]))) for row in dataset.labels) < 2
    ):
        warnings = [*warnings, _UNFINISHED]
    return replace(
        dataset,
        unlabeled=dataset.unlabeled + more,
        from_indicators=bool(dataset.declared),
        given=given,
        warnings=warnings,
        weights=weights and [weights[int(place)] for place in dataset.places],
    )


def _weights(values: Any, answers: list[Answer | None]) -> list[float]:
    """As in scikit-learn, a single number stands for every row."""
    cells = [values] * len(answers) if isinstance(values, Real) else list(_items(values, "sample_weight"))
    if len(cells) != len(answers):
        raise LstmixError(
            f"There are {len(answers):,} texts but {len(cells):,} in sample_weight. Give one for each."
        )
    rows = zip(cells, answers, strict=True)
    return _each(lambda row: to_weight(row[0], has_label=row[1] is not None), rows, "sample_weight")


def as_unlabeled(values: Any, task: RowKind) -> list[str]:
    """The texts that are not blank."""
    texts = as_texts(values, "unlabeled")
    if task == "relation":
        _each(lambda text: text.strip() and entity_pair(text), texts, "unlabeled")
    return [text for text in texts if text.strip()]


def _error(problem: str, place: Place, name: str) -> LstmixError:
    return LstmixError(f"{name}[{place}]: {problem}")


def _each(convert: Callable[[Any], _T], values: Iterable[Any], name: str) -> list[_T]:
    converted: list[_T] = []
    for value in values:
        try:
            converted.append(convert(value))
        except LstmixError as error:
            raise _error(str(error), len(converted), name) from None
    return converted


def _answer(value: object) -> Answer | None:
    if isinstance(value, Set):
        value = sorted(value, key=str)
    return to_answer(list(map(_plain, value)) if isinstance(value, list | tuple) else value)


def _is_matrix(values: Any) -> bool:
    """A dense matrix of one column is a column of labels."""
    shape: Any = getattr(values, "shape", ())
    return len(shape) == 2 and (hasattr(values, "tocsr") or (shape[1] > 1 and hasattr(values, "__array__")))


def _indicators(matrix: Any) -> tuple[list[Answer | None], list[Label]]:
    """Each row's labels, and the labels that the columns stand for."""
    names = list(_column_names(matrix)) or range(matrix.shape[1])
    try:
        labels = declared_labels(list(map(_plain, names)))
    except LstmixError as error:
        raise LstmixError(f"labels: {error}") from None
    if not hasattr(matrix, "tocsr"):
        rows = (list(map(_plain, row.tolist())) for row in matrix.__array__())
        return _each(lambda cells: marked_labels(cells, labels), rows, "labels"), labels
    sparse = matrix.tocsr(copy=True)
    sparse.sum_duplicates()

    def stored(row: int) -> Answer | None:
        span = slice(*sparse.indptr[row : row + 2])
        return marked_labels(sparse.data[span].tolist(), [labels[i] for i in sparse.indices[span]]) or ()

    return _each(stored, range(sparse.shape[0]), "labels"), labels


def _frame_columns(values: Any, name: str) -> dict[object, list[object]]:
    """The cells of a data frame of several columns, by column. Anything else has none."""
    names = list(_column_names(values))
    if len(set(names)) < len(names):
        raise LstmixError(f"{name} has two columns of one name. Rename one, or select only one.")
    return {column: list(_items(values[column], name)) for column in names} if len(names) > 1 else {}


def _column_names(values: Any) -> Sequence[Any]:
    return getattr(values, "column_names", getattr(values, "columns", ())) if hasattr(values, "shape") else ()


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
    if hasattr(value, "to_list"):
        return value.to_list()
    return value.tolist() if hasattr(value, "tolist") else value
