"""The option of every command that runs a model."""

from typing import Annotated

import typer

Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
