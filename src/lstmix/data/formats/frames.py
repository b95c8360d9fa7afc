"""A data frame as one JSON object, in the shapes of pandas' `to_json` and `to_dict`."""

from typing import Any

from lstmix.data.columns import count_known_names
from lstmix.data.source import Source

Record = dict[str, Any]


def frame_records(document: Any, source: Source) -> list[Record]:
    """A record for each row. There are none if `document` is anything else."""
    if not isinstance(document, dict) or not document:
        return []
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        return values if _is_by_row(document, source) else _of_keyed_columns(document)
    if not all(isinstance(value, list) for value in values):
        return []
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        return _of_rows(document["columns"], document["data"])
    # A wrapper such as {"data": [...]} has records where a column has cells.
    has_records = any(isinstance(value[0], dict) for value in values if value)
    if has_records or len(set(map(len, values))) > 1:
        return []
    return _of_rows(list(document), list(map(list, zip(*values, strict=True))))


def _is_by_row(document: dict[str, Record], source: Source) -> bool:
    """Whether the outer keys are the rows', and not the columns' names as they are by default."""

    def likeness_to_names(keys: list[str]) -> tuple[int, bool]:
        return count_known_names(keys, source.options), not all(map(str.isdecimal, keys))

    inner = next(iter(document.values()))
    return likeness_to_names(list(inner)) > likeness_to_names(list(document))


def _of_keyed_columns(columns: dict[str, Record]) -> list[Record]:
    keys = next(iter(columns.values())).keys()
    if any(column.keys() != keys for column in columns.values()):
        return []
    return [{name: column[key] for name, column in columns.items()} for key in keys]


def _of_rows(names: list[Any], rows: list[Any]) -> list[Record]:
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return []
    return [dict(zip(map(str, names), row, strict=True)) for row in rows]
