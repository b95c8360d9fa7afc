"""Hugging Face's ClassLabel columns: numbers in the rows, names in the schema, and -1 for no label."""

import json
from dataclasses import replace
from typing import Any

from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.data.source import Source
from lstmix.data.table import Row, Table

_NO_LABEL = -1


def adapt(table: Table, source: Source) -> Table:
    features = _features(table.arrow_schema)
    names = {
        index: found for index, column in enumerate(table.columns) if (found := _names(features.get(column)))
    }
    if not names:
        return table

    def decode(row: Row) -> dict[int, Any]:
        return {index: _named(row[1][index], classes) for index, classes in names.items()}

    return replace(table, decode=decode, class_names=names)


def _features(schema: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}


def _names(feature: Any) -> list[str]:
    """Of a ClassLabel, or of a list of them."""
    if isinstance(feature, list) and feature:
        return _names(feature[0])
    if not isinstance(feature, dict):
        return []
    if feature.get("_type") == "ClassLabel":
        return list(map(str, feature.get("names") or []))
    return _names(feature.get("feature"))


def _named(cell: Any, names: list[str]) -> Any:
    if isinstance(cell, list):
        return None if cell == [_NO_LABEL] else [_named(item, names) for item in cell]
    # A program that changes the column may leave the schema's note as it was.
    if not isinstance(cell, int):
        return cell
    if cell == _NO_LABEL:
        return None
    if not 0 <= cell < len(names):
        raise LstmixError(
            f"the class number {quoted(cell)} has no name, as the file lists only {len(names):,}. "
            "Save it again with a name for each class."
        )
    return names[cell]
