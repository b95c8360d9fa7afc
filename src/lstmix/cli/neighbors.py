"""`lstmix neighbors`."""

import json
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from lstmix.cli.console import out, warn
from lstmix.core.messages import printable
from lstmix.model.destination import INITIAL_VECTORS


def neighbors(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    word: Annotated[str, typer.Argument(metavar="WORD", help="A word of the training text.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many words to list.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the lists as JSON.")] = False,
) -> None:
    """List a word's nearest words, before and after training."""
    from lstmix.api import neighbors as search
    from lstmix.model.folder import load_model

    found = search.neighbors(load_model(model, "cpu", whole=True), word, count)
    if found.after and not found.before:
        warn(f"{model} has no {INITIAL_VECTORS}, so the words before training are missing.")
    if as_json:
        before, after = ([each._asdict() for each in side] for side in (found.before, found.after))
        typer.echo(json.dumps({"word": found.word, "before": before, "after": after}))
        return
    table = Table("Before training", "After training", box=None, pad_edge=False)
    for pair in zip_longest(found.before, found.after):
        table.add_row(*(f"{each.similarity:.2f}  {printable(each.word)}" if each else "" for each in pair))
    out.print(table)
