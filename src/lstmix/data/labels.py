"""What counts as a label, and when two spellings are the same label."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import overload

from lstmix.config.schema import MAX_LABELS
from lstmix.core.errors import LstmixError
from lstmix.core.messages import Place, counted, listed, located, option, quoted
from lstmix.data import limits

Label = str | int | float | bool
# What a text is labelled with: one label, or any number of them.
Answer = Label | tuple[Label, ...]
# Where a row is, its text, and its answer if it has one.
LabeledRow = tuple[Place, str, Answer | None]

# pandas and spreadsheets write 1 as 1.0 once the column has a blank in it.
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_SURROGATE = re.compile("[\ud800-\udfff]")
# What pasting leaves behind: soft hyphens, zero-width spaces and direction marks. Joiners change a word.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# People end what they type with a stop or a comma. "!" and "?" may be part of a grade, and so stay.
_FINAL_STOP = re.compile(r"(?<=\w) ?[.,;:\u3002]$")
_N_MERGES_NAMED = 3


def to_label(value: object) -> Label | None:
    """The label in a cell, or `None` for a blank one. The caller adds the place to an error."""
    if isinstance(value, str):
        if len(value) > limits.MAX_LABEL_CHARACTERS:
            raise LstmixError(
                f"the label {quoted(value)} is longer than the limit of {limits.MAX_LABEL_CHARACTERS} "
                "characters. Check that text and labels are not the wrong way round."
            )
        if _SURROGATE.search(value):
            raise LstmixError(f"the label {quoted(value)} holds half of a character. Retype it.")
        return value if value.strip() else None
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise LstmixError(f"{quoted(value)} cannot be a label. Use a string, a finite number or a boolean.")


def label_key(label: Label) -> str:
    """Equal for labels that differ only in case, spacing, invisible characters, Unicode form or type."""
    # Any cell may be tried as a label, and normalising a run of combining marks takes quadratic time.
    start = str(label)[: limits.MAX_LABEL_CHARACTERS]
    key = _tidy(unicodedata.normalize("NFKC", start)).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def answer_key(answer: Answer) -> frozenset[str]:
    """Equal for answers that have the same labels."""
    return frozenset(map(label_key, labels_in([answer])))


def _tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def labels_in(answers: Iterable[Answer]) -> Iterator[Label]:
    """Every label of every answer, in order."""
    for answer in answers:
        yield from answer if isinstance(answer, tuple) else (answer,)


@overload
def match_labels(answers: Sequence[Label], known: Sequence[Label]) -> list[Label]: ...
@overload
def match_labels(answers: Sequence[Answer], known: Sequence[Label]) -> list[Answer]: ...
def match_labels(answers: Sequence[Answer], known: Sequence[Label]) -> Sequence[Answer]:
    """`answers` as `known` spells them: a CSV file's "1" is a model's 1. Others come back unchanged."""
    by_key = {label_key(label): label for label in known}
    by_key = {_FINAL_STOP.sub("", key): label for key, label in by_key.items()} | by_key

    def match(label: Label) -> Label:
        key = label_key(label)
        return by_key.get(key, by_key.get(_FINAL_STOP.sub("", key), label))

    return [
        tuple(dict.fromkeys(map(match, answer))) if isinstance(answer, tuple) else match(answer)
        for answer in answers
    ]


class LabelColumn:
    """Collects labels row by row, so that a wrong column is refused early, and then merges spellings."""

    def __init__(self) -> None:
        # Python holds 1, 1.0 and True to be equal, so a spelling is a value with its type.
        self._ids: dict[tuple[type, Label], int] = {}
        self._spellings: list[Label] = []
        self._ids_by_key: defaultdict[str, list[int]] = defaultdict(list)
        self._rows: list[int | tuple[int, ...]] = []
        self._counts: Counter[int] = Counter()

    def append(self, answer: Answer) -> None:
        self._rows.append(tuple(map(self._id, answer)) if isinstance(answer, tuple) else self._id(answer))

    def _id(self, label: Label) -> int:
        spelling = (type(label), label)
        if spelling not in self._ids:
            self._add_spelling(label)
        self._counts[self._ids[spelling]] += 1
        return self._ids[spelling]

    def _add_spelling(self, label: Label) -> None:
        for other in (other for kind in (bool, int, float) if (other := self._find(kind, label)) is not None):
            if label_key(other) != label_key(label):
                raise LstmixError(f"the labels {other} and {label} cannot be told apart. Use one of them.")
        self._ids[type(label), label] = len(self._spellings)
        self._ids_by_key[_FINAL_STOP.sub("", label_key(label))].append(len(self._spellings))
        self._spellings.append(label)
        if len(self._ids_by_key) > MAX_LABELS:
            raise LstmixError(
                f"there are more than the limit of {MAX_LABELS:,} different labels "
                f"({listed(self._spellings, 3)}). Check that these are classes, and not ids or text. "
                f"If a cell holds several labels, pass {option('label_separator')}."
            )

    def _find(self, kind: type, label: Label) -> Label | None:
        found = self._ids.get((kind, label))
        return None if found is None else self._spellings[found]

    def merged(self, places: Sequence[Place], unit: str) -> tuple[list[Answer], list[str]]:
        """Each row's labels in their commonest spelling, and a warning if that changed any."""

        def preference(index: int) -> tuple[bool, int]:
            text = str(self._spellings[index])
            return text == _tidy(text), self._counts[index]

        kept = {index: max(ids, key=preference) for ids in self._ids_by_key.values() for index in ids}
        labels: list[Answer] = []
        changed = []
        for place, row in zip(places, self._rows, strict=True):
            ids = row if isinstance(row, tuple) else (row,)
            spelled = tuple(self._spellings[kept[index]] for index in ids)
            labels.append(spelled if isinstance(row, tuple) else spelled[0])
            if any(kept[index] != index for index in ids):
                changed.append(place)
        if not changed:
            return labels, []
        merges = [
            f"{quoted(self._spellings[index])} as {quoted(self._spellings[into])}"
            for index, into in kept.items()
            if index != into
        ]
        n_unnamed = len(merges) - _N_MERGES_NAMED
        rest = f" and {counted(n_unnamed, 'other spelling')}" if n_unnamed > 0 else ""
        return labels, [
            f"Labels differ only in case, spacing, a final stop or type in {located(changed, unit)}: "
            f"read {', '.join(merges[:_N_MERGES_NAMED])}{rest}."
        ]
