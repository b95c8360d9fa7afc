"""The wording of errors and warnings: values quoted, repeats counted, options in the caller's terms."""

import json
import math
import re
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lstmix.core.errors import LstmixError

# Where an example is: a row or line number from 1, or the name of a file in a folder.
Place = int | str

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_PLAIN_ON_WINDOWS = re.compile(r"[\w.:=+/\\-]+")
_is_command = ContextVar("is_command", default=False)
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


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6_000 else f"{seconds / 3600:.1f} h"


def check_range(name: str, value: float, least: float, most: float = math.inf) -> None:
    """For an argument that the command's own parser checks."""
    if not least <= value <= most:
        allowed = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise LstmixError(f"{name} must be {allowed}, and not {value}.")


def for_shell(*words: object) -> str:
    """Part of a command, quoted so that it can be pasted into this system's shell."""
    quote = _for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _for_windows(word: str) -> str:
    """cmd.exe knows only double quotes."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    import subprocess

    # list2cmdline escapes quotes and backslashes, but encloses only a word with a space. It is lent one.
    return subprocess.list2cmdline([f" {word}"]).replace(" ", "", 1)


@contextmanager
def command_terms() -> Iterator[None]:
    """Within this, messages say `--overwrite` in place of `overwrite=True`. Only wording may depend on it."""
    token = _is_command.set(True)
    try:
        yield
    finally:
        _is_command.reset(token)


def either(*, command: str, python: str) -> str:
    return command if _is_command.get() else python


def option(name: str, value: str | bool | None = None) -> str:
    """`name` is the keyword argument. The flag has the same name, with hyphens."""
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return either(command=flag, python=f"{name}=")
    if value is True:
        return either(command=flag, python=f"{name}=True")
    return either(command=for_shell(flag, value), python=f"{name}={json.dumps(value)}")


def setting(key: str, value: str | int) -> str:
    return either(command=for_shell("--set", f"{key}={value}"), python=f"settings={json.dumps({key: value})}")
