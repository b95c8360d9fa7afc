"""The wording of errors and warnings about data: values quoted safely, and repeated problems counted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

# Where an example is: a row or line number from 1, or the name of a file in a folder.
Place = int | str

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_N_NAMED = 5
_MAX_QUOTED_CHARACTERS = 60


def quoted(value: object) -> str:
    """A user's value, short and with its control characters spelled out, so that a terminal only shows it."""
    if isinstance(value, str):
        return repr(value[:_MAX_QUOTED_CHARACTERS] + "..." * (len(value) > _MAX_QUOTED_CHARACTERS))
    text = repr(value)
    return text[:_MAX_QUOTED_CHARACTERS] + "..." * (len(text) > _MAX_QUOTED_CHARACTERS)


def printable(value: object) -> str:
    """A user's value in full, with the characters that a terminal would act on spelled out."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))


def listed(values: Iterable[object], limit: int = _N_NAMED) -> str:
    values = list(values)
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quoted, values[:limit])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def located(places: list[Place], unit: str, count: int | None = None) -> str:
    """`row 4`, or `7 rows (4, 9, 12, 13, 20, ...)`. `places` may be only the first few of `count`."""
    count = count or len(places)
    if count == 1:
        return f"{unit} {quoted(places[0])}"
    return f"{counted(count, unit)} ({listed(places[:_N_NAMED])}{', ...' * (count > _N_NAMED)})"


class Notes:
    """The warnings about one file. Memory does not grow with the number of rows that share a problem."""

    def __init__(self) -> None:
        self._sentences: list[str] = []
        self._counts: Counter[str] = Counter()
        self._places: defaultdict[str, list[Place]] = defaultdict(list)

    def add(self, sentence: str) -> None:
        self._sentences.append(sentence)

    def count(self, template: str, place: Place) -> None:
        """One more row with the problem that `template` describes. Its `{}` stands for the rows."""
        self._counts[template] += 1
        if self._counts[template] <= _N_NAMED:
            self._places[template].append(place)

    def sentences(self, unit: str) -> list[str]:
        return self._sentences + [
            template.format(located(self._places[template], unit, count))
            for template, count in self._counts.items()
        ]
