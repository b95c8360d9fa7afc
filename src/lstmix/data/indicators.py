"""Labels given as a 0 or a 1 for each: columns of a table, a matrix, or lists such as `[0, 1, 0]`."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from lstmix.config.schema import MAX_LABELS
from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data.labels import Answer, Label, label_key, labels_in, to_label
from lstmix.data.table import is_blank

_MARKS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
# A column with a typo among its marks is still a label's, so that the typo is reported.
_MIN_MARKED_SHARE = 0.9


def declared_labels(names: Sequence[object]) -> list[Label]:
    """The labels that columns stand for, in order."""
    if len(names) > MAX_LABELS:
        raise LstmixError(f"there are {len(names):,} labels, more than the limit of {MAX_LABELS:,}.")
    labels: dict[str, Label] = {}
    for name in names:
        label = to_label(name)
        if label is None or label_key(label) in labels:
            raise LstmixError(f"the label column {quoted(name)} needs a name of its own. Rename it.")
        labels[label_key(label)] = label
    return list(labels.values())


def marked_labels(cells: Sequence[object], labels: Sequence[Label]) -> tuple[Label, ...] | None:
    """The labels whose cell is 1, or `None` if every cell is blank. The caller adds the place to an error."""
    marks = [_mark(cell) for cell in cells]
    for cell, mark, label in zip(cells, marks, labels, strict=True):
        if mark is None and not is_missing(cell):
            raise LstmixError(
                f"the column {quoted(label)} holds {quoted(cell)}. Where each label has a column, "
                "a cell is 0 or 1."
            )
    if all(mark is None for mark in marks):
        return None
    return tuple(label for label, mark in zip(labels, marks, strict=True) if mark)


def holds_marks(cells: Iterable[object]) -> bool:
    marks = [_mark(cell) for cell in cells if not is_missing(cell)]
    return sum(mark is not None for mark in marks) > _MIN_MARKED_SHARE * len(marks)


def vector_width(answers: Sequence[Answer]) -> int:
    """The length of the answers if all are like `[0, 1, 0]`, and so are not the labels 0 and 1. Else 0."""
    widths = {len(answer) if isinstance(answer, tuple) else 0 for answer in answers}
    is_matrix = len(widths) == 1 and min(widths) > 1 and all(label in (0, 1) for label in labels_in(answers))
    return min(widths) if is_matrix else 0


def _mark(cell: object) -> bool | None:
    return _MARKS.get(str(cell.normalize() if isinstance(cell, Decimal) else cell).strip().lower())


def is_missing(cell: object) -> bool:
    return is_blank(cell) or (isinstance(cell, float) and cell != cell)
