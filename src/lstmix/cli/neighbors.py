"""`lstmix neighbors`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from lstmix.core.terminal import out, warn


def neighbors(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    word: Annotated[str, typer.Argument(metavar="WORD", help="A word of the training text.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many words to list.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the lists as JSON.")] = False,
) -> None:
    """List a word's nearest words, before and after training."""
    from lstmix.api import neighbors as job
    from lstmix.model.folder import load_model

    found = job.neighbors(load_model(model, "cpu", whole=True), word, count)
    warn(*found.warnings)
    if as_json:
        typer.echo(json.dumps(found.to_dict()))
        return
    table = Table("Before training", "After training", box=None, pad_edge=False)
    for cells in found.lines():
        table.add_row(*cells)
    out.print(table)
