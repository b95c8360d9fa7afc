"""Tables as CSV and Markdown, in which a user's text is shown and never acted on."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lstmix.core.messages import printable
from lstmix.core.outputs import write_output
from lstmix.data.formulas import escape_formula


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """The first row names the columns."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows([list(rows[0])] if rows else [])
    writer.writerows([_cell(value) for value in row.values()] for row in rows)
    write_output(path, text.getvalue().encode(errors="backslashreplace"))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.8g}"
    return escape_formula(value) if isinstance(value, str) else value


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    """Cells are Markdown already: pass a user's text through `model.card.literal`."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(printable, cells))} |" for cells in lines)
