"""`lstmix merge`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lstmix.api import merge as job
from lstmix.cli.data_options import Reading
from lstmix.cli.output_options import Overwrite
from lstmix.cli.recipe_options import DataFiles
from lstmix.core.terminal import err, warn


def merge(
    data: DataFiles,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .xlsx, .csv, .parquet or .jsonl file.")
    ],
    overwrite: Overwrite = False,
    weight_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column of weights, so that each follows its label."),
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Write the one table that `train` would read from an export and its worksheets."""
    done = job.merge(
        *data, output=output, overwrite=overwrite, weight_column=weight_column, **asdict(reading)
    )
    err.print(f"Read {done.format}.")
    warn(*done.warnings)
    err.print(f"Wrote {done} to {output}.")
