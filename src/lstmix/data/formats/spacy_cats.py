"""spaCy's `cats`, which give each label a number, in a table or in a `.spacy` file."""

import json
import zlib
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lstmix.core.errors import extra_needed
from lstmix.data.source import Source
from lstmix.data.table import Format, Layout, Row, Table, peek

_THRESHOLD = 0.5


def adapt(table: Table, source: Source) -> Table:
    if "cats" not in table.columns:
        return table
    index = table.columns.index("cats")
    head, table = peek(table)
    samples = [scores for _, cells in head if (scores := _scores(cells[index])) is not None]
    if not samples:
        return table
    names = {name for scores in samples for name in scores}

    def decode(row: Row) -> dict[int, Any]:
        place, cells = row
        if (scores := _scores(cells[index])) is None:
            return {}
        if not scores:
            return {index: None}
        if not set(scores.values()) <= {0, 1}:
            source.notes.count(f"Scores other than 0 and 1 in {{}}: took those from {_THRESHOLD} up.", place)
        labels = [name for name, score in scores.items() if score >= _THRESHOLD]
        if not labels and len(names) == len(scores) == 1:
            return {index: f"not {next(iter(scores))}"}
        if not labels and not names <= scores.keys():
            source.notes.count("Only some labels are ruled out in {}: read as unlabelled.", place)
            return {index: None}
        return {index: labels[0] if len(labels) == 1 else labels}

    # A column with the very name `label` is more likely to be the truth than a pipeline's scores are.
    layout = table.apparent_layout if "label" in table.columns else Layout((), index)
    return replace(table, apparent_layout=layout, decode=decode, has_empty_answers=True)


def _scores(cell: Any) -> dict[str, float] | None:
    """`None` for a cell that is no `cats`."""
    if isinstance(cell, str) and cell.startswith("{"):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if not isinstance(cell, dict):
        return None
    scores = {name: score for name, score in cell.items() if score is not None}
    return scores if all(isinstance(score, int | float) for score in scores.values()) else None


def _read(source: Source) -> Table:
    content = source.seekable().read()
    with extra_needed("spacy"):
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab

    try:
        docs = DocBin().from_bytes(content)
    except (ValueError, KeyError, TypeError, zlib.error) as error:
        raise source.error("cannot read it as spaCy's DocBin. Export or copy it again.") from error
    rows = enumerate(([doc.text, doc.cats] for doc in docs.get_docs(Vocab())), 1)
    return Table("spaCy DocBin", ["text", "cats"], rows, "document", n_rows=len(docs))


DOC_BIN = Format("spacy", lambda source: source.suffix == ".spacy", _read)
