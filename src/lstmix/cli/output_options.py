"""The options of the commands that write a file."""

from typing import Annotated

import typer

Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace the file even if it is not an unedited output of lstmix."),
]
