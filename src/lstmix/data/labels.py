"""What counts as a label, and when two spellings are the same label."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from lstmix.config import MAX_LABELS
from lstmix.data import limits
from lstmix.data.messages import Place, counted, listed, located, quoted
from lstmix.errors import LstmixError

Label = str | int | float | bool

# pandas and spreadsheets write 1 as 1.0 once the column has a blank in it.
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_SURROGATE = re.compile("[\ud800-\udfff]")
# What pasting leaves behind: soft hyphens, zero-width spaces and direction marks. Joiners change a word.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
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
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple | set):
        raise LstmixError(
            f"the label {quoted(value)} is a list, and lstmix learns one label for each text. "
            "Give each row a single label."
        )
    raise LstmixError(f"{quoted(value)} cannot be a label. Use a string, a finite number or a boolean.")


def label_key(label: Label) -> str:
    """Equal for labels that differ only in case, spacing, invisible characters, Unicode form or type."""
    key = _tidy(unicodedata.normalize("NFKC", str(label))).casefold()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def _tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def match_labels(labels: Sequence[Label], known: Sequence[Label]) -> list[Label]:
    """`labels` as `known` spells them: a CSV file's "1" is a model's 1. Others come back unchanged."""
    by_key = {label_key(label): label for label in known}
    return [by_key.get(label_key(label), label) for label in labels]


class LabelColumn:
    """Collects labels row by row, so that a wrong column is refused early, and then merges spellings."""

    def __init__(self) -> None:
        # Python holds 1, 1.0 and True to be equal, so a spelling is a value with its type.
        self._ids: dict[tuple[type, Label], int] = {}
        self._spellings: list[Label] = []
        self._ids_by_key: defaultdict[str, list[int]] = defaultdict(list)
        self._row_ids: list[int] = []

    def append(self, label: Label) -> None:
        spelling = (type(label), label)
        if spelling not in self._ids:
            self._add_spelling(label)
        self._row_ids.append(self._ids[spelling])

    def _add_spelling(self, label: Label) -> None:
        for other in (other for kind in (bool, int, float) if (other := self._find(kind, label)) is not None):
            if label_key(other) != label_key(label):
                raise LstmixError(f"the labels {other} and {label} cannot be told apart. Use one of them.")
        self._ids[type(label), label] = len(self._spellings)
        self._ids_by_key[label_key(label)].append(len(self._spellings))
        self._spellings.append(label)
        if len(self._ids_by_key) > MAX_LABELS:
            raise LstmixError(
                f"there are more than the limit of {MAX_LABELS:,} different labels "
                f"({listed(self._spellings, 3)}). Check that these are classes, and not ids or text."
            )

    def _find(self, kind: type, label: Label) -> Label | None:
        found = self._ids.get((kind, label))
        return None if found is None else self._spellings[found]

    def merged(self, places: Sequence[Place], unit: str) -> tuple[list[Label], list[str]]:
        """Each row's label in its commonest spelling, and a warning if that changed any."""
        counts = Counter(self._row_ids)

        def preference(index: int) -> tuple[bool, int]:
            text = str(self._spellings[index])
            return text == _tidy(text), counts[index]

        kept = {index: max(ids, key=preference) for ids in self._ids_by_key.values() for index in ids}
        labels = [self._spellings[kept[index]] for index in self._row_ids]
        changed = [place for place, index in zip(places, self._row_ids, strict=True) if kept[index] != index]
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
            f"Labels differ only in case, spacing or type in {located(changed, unit)}: "
            f"read {', '.join(merges[:_N_MERGES_NAMED])}{rest}."
        ]
