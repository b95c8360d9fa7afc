"""JSON Lines, which stream, and JSON arrays, which are loaded whole. A record is an object or a string."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from lstmix.core.messages import option, quoted
from lstmix.data import limits
from lstmix.data.formats.frames import frame_records
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

Records = Iterator[tuple[int, Any]]

_HEAD_RECORDS = 1_000
# Whatever copies or prints a value calls itself for each level.
_MAX_DEPTH = 100
_STARTS_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
_STARTS_OBJECT = re.compile(r'\s*\{\s*"')
_SECOND_LINE_STARTS_OBJECT = re.compile(r"\s*\{[^\r\n]*\}\s*[\r\n]\{")
_LINE_SUFFIXES = (".jsonl", ".ndjson")


def _is_document(source: Source) -> bool:
    opening = source.opening()
    if source.suffix == ".json":
        # Many tools, Hugging Face's among them, write JSON Lines under this suffix.
        return not _SECOND_LINE_STARTS_OBJECT.match(opening)
    return bool(_STARTS_ARRAY.match(opening))


def _is_lines(source: Source) -> bool:
    return source.suffix in (".json", *_LINE_SUFFIXES) or bool(_STARTS_OBJECT.match(source.opening()))


def _parsed(text: str, source: Source, line: int | None = None) -> Any:
    try:
        value = json.loads(text)
        if (
            text.count("[") + text.count("{") > _MAX_DEPTH
            and isinstance(value, dict | list)
            and _nests_too_deeply(value)
        ):
            raise RecursionError
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 20, 0) : error.pos + 20]
        problem = f"it is not valid JSON near {quoted(near)} ({error.msg.removesuffix(' at')})."
        advice = f"For a record a line, pass {option('format', 'jsonl')}."
        if line:
            advice = "Put one whole record on each line."
        raise source.error(f"{problem} {advice}", "line", line or error.lineno) from error
    except (RecursionError, ValueError) as error:
        problem = f"it nests over {_MAX_DEPTH} levels deep, or holds a number with thousands of digits."
        raise (source.error(problem, "line", line) if line else source.error(problem)) from error
    return value


def _nests_too_deeply(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH + 1):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [item for items in inside for item in items if isinstance(item, dict | list)]):
            return False
    return True


def _line_records(lines: Iterable[tuple[int, str]], source: Source) -> Records:
    return ((number, _parsed(line, source, number)) for number, line in lines if line.strip())


def _read_lines(source: Source) -> Table:
    lines: Iterable[tuple[int, str]] = source.numbered_lines()
    if source.findings.is_loaded and not source.is_file:
        lines = list(lines)
    records = _line_records(lines, source)
    start = list(islice(records, 2))
    # A data frame is one line of JSON, and a pipe has no name to tell it by.
    if len(start) == 1 and (frame := frame_records(start[0][1], source)):
        return _table("JSON", enumerate(frame, 1), "record", source, enumerate(frame, 1))
    if not source.findings.is_loaded:
        return _table("JSON Lines", chain(start, records), "line", source)
    # The first label may come after any number of rows. To read twice takes less memory than to keep them.
    with source.related(source.path) as again:
        every = _line_records(again.numbered_lines() if source.is_file else lines, source)
        return _table("JSON Lines", chain(start, records), "line", source, every)


def _read_document(source: Source) -> Table:
    source.check_size("Split it up, or write it as JSON Lines, with a record on each line.")
    text = source.text(limits.MAX_LOADED_BYTES)
    document = _parsed(text, source) if text.strip() else []
    document = frame_records(document, source) or document
    if isinstance(document, dict):
        # Either a wrapper such as {"data": [...]}, or a single record.
        arrays = [value for value in document.values() if isinstance(value, list)]
        is_record = "text" in document or {"data", "annotations"} <= document.keys()
        wraps = not is_record and len(arrays) == 1 and arrays[0] and isinstance(arrays[0][0], dict)
        document = arrays[0] if wraps else [document]
    if not isinstance(document, list):
        raise source.error(f'it holds {quoted(document)}. Write an array such as [{{"text": "..."}}].')
    return _table("JSON", enumerate(document, 1), "record", source, enumerate(document, 1))


def _table(
    description: str, records: Records, unit: str, source: Source, every: Records | None = None
) -> Table:
    """The columns are the keys of `every` record, if there is that second pass, or else of the first ones."""
    objects = _objects(records, unit, source)
    head = [] if every else list(islice(objects, _HEAD_RECORDS))
    keys: dict[str, None] = {}
    n_records = 0
    for _, record in _objects(every, unit, source) if every else head:
        keys.update(dict.fromkeys(record))
        n_records += 1
    if not n_records:
        return Table(description, ["text", "label"], iter(()), unit, Layout((0,), 1))
    columns = list(keys)
    if len(columns) > limits.MAX_COLUMNS:
        raise source.error(f"its records have more than the limit of {limits.MAX_COLUMNS:,} different keys.")
    rows = _rows(chain(head, objects), columns, source)
    return Table(description, columns, rows, unit, n_rows=n_records if every else None)


def _objects(records: Records, unit: str, source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, record in records:
        match record:
            # spaCy's pairs of a text and its annotations.
            case [str(text), dict(annotations)]:
                record = {"text": text, **annotations}
        if not isinstance(record, dict | str):
            problem = f'{quoted(record)} is not a record. Write an object such as {{"text": "..."}}.'
            raise source.error(problem, unit, number)
        yield number, record if isinstance(record, dict) else {"text": record}


def _rows(objects: Records, columns: list[str], source: Source) -> Iterator[Row]:
    known = set(columns)
    for number, record in objects:
        if not record.keys() <= known:
            source.notes.count(f"Ignored keys in {{}} that the first {_HEAD_RECORDS:,} records lack.", number)
        yield number, [record.get(column) for column in columns]


JSON = Format("json", _is_document, _read_document)
JSON_LINES = Format("jsonl", _is_lines, _read_lines)
