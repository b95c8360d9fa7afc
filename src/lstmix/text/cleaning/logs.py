"""Keeps a pasted log, stack trace or table from crowding out the prose around it."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, groupby

# That a text has a log tells much, and so do the log's start and end. More would outweigh the prose.
_KEPT_SHARE_OF_PROSE = 0.2
_LEAST_KEPT = 40
_MOST_KEPT = 160
_LEAST_CHARACTERS = 300
# Prose has few of these.
_SIGNS = b"0123456789_/\\|(){}[]<>=:;#$%*+@^~`-"
_LEAST_SIGN_SHARE = 0.15

_LINK = re.compile(r"https?://\S+")
_LOG_START = re.compile(
    r"""\W*(?:at \S+[.(]|at \S+ \(|File "|Traceback \(|Caused by:"""
    r"""|\d{4}-\d\d-\d\d|(?:\w{3} +\d+ )?\d\d:\d\d:\d\d"""
    r"|(?:DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|TRACE)\b)"
)


def with_short_logs(text: str) -> str:
    """The logs become one excerpt, above the last line of prose: there it is the first thing to be cut.

    A text with no prose stays whole.
    """
    if len(text) <= _LEAST_CHARACTERS or not _may_have_log(text):
        return text
    prose: list[str] = []
    logs: list[str] = []
    for is_log, group in groupby(_marked_lines(text), key=lambda marked: marked[0]):
        lines = [line for _, line in group]
        (logs if is_log and sum(map(len, lines)) > _LEAST_CHARACTERS else prose).extend(lines)
    if not (prose and logs):
        return text
    log = "\n".join(logs)
    half = min(max(int(_KEPT_SHARE_OF_PROSE * sum(map(len, prose))), _LEAST_KEPT), _MOST_KEPT) // 2
    prose.insert(max(len(prose) - 1, 1), f"{log[:half]}\n{log[-half:]}")
    return "\n".join(prose)


def _may_have_log(text: str) -> bool:
    """A log is too long to fit between the lines that this looks at."""
    lines = list(filter(str.strip, text.splitlines()))
    ends = list(accumulate(map(len, lines)))
    places = range(_LEAST_CHARACTERS, max(ends, default=0), _LEAST_CHARACTERS)
    probed = {lines[bisect(ends, place)] for place in places}
    return any(line[0].isspace() or _LOG_START.match(line) or _has_many_signs(line) for line in probed)


def _marked_lines(text: str) -> Iterator[tuple[bool, str]]:
    """Each line that is not blank, and whether it is a log's."""
    is_log = False
    for number, line in enumerate(filter(str.strip, text.splitlines())):
        goes_on = is_log and line[0].isspace()
        # The first line is often a title, which may well be full of signs.
        is_log = goes_on or bool(_LOG_START.match(line)) or (number > 0 and _has_many_signs(line))
        yield is_log, line.strip()


def _has_many_signs(line: str) -> bool:
    bare = (_LINK.sub("", line) if "://" in line else line).strip("#*-> \t")
    letters = bare.encode(errors="replace")
    return len(letters) - len(letters.translate(None, _SIGNS)) > _LEAST_SIGN_SHARE * len(letters)
