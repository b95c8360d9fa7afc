"""TACRED's JSON: records of tokens, their tags, and two spans. The subject is e1 and the object e2."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data.entities import EntityPair, TaggedText
from lstmix.data.formats.jsons import JSON, JSON_LINES
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table

_KEYS = ('"token"', '"subj_start"', '"obj_start"')


def _matches(source: Source) -> bool:
    is_json = JSON.matches(source) or JSON_LINES.matches(source)
    return is_json and not source.options.text_columns and all(key in source.opening() for key in _KEYS)


def _strings(record: Mapping[str, Any], key: str) -> list[str]:
    values = record.get(key)
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise LstmixError(f"{key} is {quoted(values)}. Give a list of strings.")
    return values


def _tags(record: Mapping[str, Any], key: str, tokens: list[str]) -> list[str] | None:
    if record.get(key) is None:
        return None
    if len(tags := _strings(record, key)) != len(tokens):
        raise LstmixError(f"{key} has {len(tags):,} tags for {len(tokens):,} tokens. Give one for each.")
    return tags


def _span(record: Mapping[str, Any], role: str, tokens: list[str]) -> range:
    start = record.get(f"{role}_start")
    end = record.get(f"{role}_end")
    span = f"{role}_start {quoted(start)} to {role}_end {quoted(end)}"
    if type(start) is not int or type(end) is not int or not 0 <= start <= end < len(tokens):
        raise LstmixError(
            f"{span} is out of range for {len(tokens):,} tokens. Give the numbers, from 0, of the "
            "entity's first and last token."
        )
    if not "".join(tokens[start : end + 1]).strip():
        raise LstmixError(f"{span} is an empty entity. Check the span.")
    return range(start, end + 1)


def _type(record: Mapping[str, Any], role: str) -> str | None:
    return str(record.get(f"{role}_type") or "").strip() or None


def _text(record: Mapping[str, Any]) -> TaggedText:
    tokens = _strings(record, "token")
    e1 = _span(record, "subj", tokens)
    e2 = _span(record, "obj", tokens)
    if e1.start in e2 or e2.start in e1:
        raise LstmixError("the subject and the object overlap. Give two separate spans.")
    types = _type(record, "subj"), _type(record, "obj")
    pos = _tags(record, "stanford_pos", tokens)
    ner = _tags(record, "stanford_ner", tokens)
    return TaggedText.of(EntityPair(tokens, e1, e2, types, pos, ner))


def _rows(table: Table, source: Source) -> Iterator[Row]:
    for place, cells in table.rows:
        try:
            text = _text(dict(zip(table.columns, cells, strict=True)))
        except LstmixError as error:
            raise source.error(str(error), table.unit, place) from None
        yield place, [*cells, text]


def _read(source: Source) -> Table:
    table = (JSON_LINES if JSON_LINES.matches(source) and not JSON.matches(source) else JSON).read(source)
    label = table.columns.index("relation") if "relation" in table.columns else None
    return replace(
        table,
        description=f"TACRED {table.description}",
        columns=[*table.columns, "text"],
        rows=_rows(table, source),
        apparent_layout=Layout((len(table.columns),), label),
    )


TACRED = Format("tacred", _matches, _read)
