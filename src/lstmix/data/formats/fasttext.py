"""fastText's lines: a text, with words such as `__label__sport` at its start or anywhere else in it.

Written as a table, as is usual for Flair, a text with a line break is in quotes.
"""

import re
from collections.abc import Iterator

from lstmix.data import limits
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

Lines = Iterator[tuple[int, str]]

# People put a comma or the like after a label, or between two.
_LABEL = re.compile(r"(?<![^\s,;|])__label__(\S+?)(?:\s*[,;|]\s*(?=__label__)|[,;]?(?:\s+|$))")
_INSIDE_QUOTES = r'(?:[^"]++|"")*+'
_LABELS = r"__label__\S++(?:[ ,;|]++__label__\S++)*+(?:[ ,;|]*[,;|])?"
_OPENS = re.compile(rf'{_LABELS}\s++"{_INSIDE_QUOTES}')
_GOES_ON = re.compile(rf'(?!__label__){_INSIDE_QUOTES}(?P<end>"\s*)?')
_QUOTED = re.compile(rf'(?P<labels>{_LABELS}\s++)"(?P<text>{_INSIDE_QUOTES})"\s*')
# The labels at the start of a line, a mark with no space after it, and the next word.
_RUN_TOGETHER = re.compile(
    r"((?:__label__[^\s,;|]++[ ,;|]++)*__label__([^\s,;|]++))[,;|](?!__label__)([^\s,;|]++)"
)


def _matches(source: Source) -> bool:
    if source.suffix == ".csv":
        return False
    lines = source.first_lines
    n_labeled = sum(bool(_LABEL.search(line)) for line in lines)
    return bool(lines) and (lines[0].startswith("__label__") or n_labeled > len(lines) / 2)


def _is_table(source: Source) -> bool:
    """Whether it was saved as CSV, so that a comma stands between the labels and the text."""
    lines = [line for line in source.first_lines if line.startswith("__label__")]
    found = [match for line in lines if (match := _RUN_TOGETHER.match(line))]
    labels = {match[2] for match in found}
    # In `__label__a,b`, the word after the comma is another label, or else always the same end of a name.
    pairs = {(match[2], match[3]) for match in found if match[3] not in labels}
    return len(found) > len(lines) / 2 and len(pairs) > len(labels)


def _with_tab(line: str) -> str:
    match = _RUN_TOGETHER.match(line)
    return f"{match[1]}\t{line[match.start(3) :]}" if match else line


def _joined(lines: Lines) -> Lines:
    """Joins the lines of a quoted text. A quote that is not closed before the next label is a plain one."""
    held: list[tuple[int, str]] = []
    size = 0
    for number, line in lines:
        size = size + len(line) if held else 0
        if held and size <= limits.MAX_TEXT_CHARACTERS and (more := _GOES_ON.fullmatch(line)):
            held.append((number, line))
            if more["end"]:
                yield held[0][0], "\n".join(part for _, part in held)
                held = []
            continue
        yield from held
        held = [(number, line)] if _OPENS.fullmatch(line) else []
        if not held:
            yield number, line
    yield from held


def _unquoted(line: str) -> str:
    """Quotes around a text on one line are a table's only after a tab."""
    quoted = _QUOTED.fullmatch(line)
    if not quoted or not ("\n" in line or quoted["labels"].endswith("\t")):
        return line
    return quoted["labels"] + quoted["text"].replace('""', '"')


def _rows(source: Source) -> Iterator[Row]:
    lines = source.numbered_lines()
    if _is_table(source):
        lines = ((number, _with_tab(line)) for number, line in lines)
    for number, whole in _joined(lines):
        line = _unquoted(whole)
        labels = list(dict.fromkeys(_LABEL.findall(line)))
        yield number, [labels[0] if len(labels) == 1 else labels or None, _LABEL.sub("", line)]


def _read(source: Source) -> Table:
    return Table("fastText lines", ["label", "text"], _rows(source), "line", Layout((1,), 0))


FASTTEXT = Format("fasttext", _matches, _read)
