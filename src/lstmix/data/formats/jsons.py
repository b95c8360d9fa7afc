"""JSON Lines, which stream, and JSON arrays, which are loaded whole. A record is an object or a string."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from lstmix.core.messages import option, quoted
from lstmix.data import limits
from lstmix.data.formats.frames import frame_records
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

Records = Iterator[tuple[int, Any]]

_HEAD_RECORDS = 1_000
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
        return json.loads(text)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 20, 0) : error.pos + 20]
        problem = f"it is not valid JSON near {quoted(near)} ({error.msg.removesuffix(' at')})."
        advice = f"For a record a line, pass {option('format', 'jsonl')}."
        if line:
            advice = "Put one whole record on each line."
        raise source.error(f"{problem} {advice}", "line", line or error.lineno) from error
    except (RecursionError, ValueError) as error:
        problem = "it nests too deeply or holds a number with thousands of digits."
        raise (source.error(problem, "line", line) if line else source.error(problem)) from error


def _read_lines(source: Source) -> Table:
    records = (
        (number, _parsed(line, source, number)) for number, line in source.numbered_lines() if line.strip()
    )
    start = list(islice(records, 2))
    # A data frame is one line of JSON, and a pipe has no name to tell it by.
    if len(start) == 1 and (frame := frame_records(start[0][1], source)):
        return _table("JSON", enumerate(frame, 1), "record", source, whole=True)
    # Labelled data is loaded whole anyway, and its first label may come after any number of rows.
    return _table("JSON Lines", chain(start, records), "line", source, whole=source.needs_labels)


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
    return _table("JSON", enumerate(document, 1), "record", source, whole=True)


def _table(description: str, records: Records, unit: str, source: Source, *, whole: bool) -> Table:
    objects = _objects(records, unit, source)
    head = list(islice(objects, limits.MAX_LOADED_ROWS + 1 if whole else _HEAD_RECORDS))
    if not head:
        return Table(description, ["text", "label"], iter(()), unit, Layout((0,), 1))
    columns = list(dict.fromkeys(key for _, record in head for key in record))
    if len(columns) > limits.MAX_COLUMNS:
        raise source.error(f"its records have more than the limit of {limits.MAX_COLUMNS:,} different keys.")
    rows = _rows(chain(head, objects), columns, source)
    return Table(description, columns, rows, unit, n_rows=len(head) if whole else None)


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
