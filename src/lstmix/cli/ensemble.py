"""`lstmix ensemble`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.core import terminal
from lstmix.core.messages import for_shell, printable
from lstmix.core.terminal import Display


def ensemble(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Models with the same labels.")],
    dev: Annotated[Path, typer.Option(metavar="DATA", help="Labelled texts that none was trained on.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model.")] = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Join models into one that averages their probabilities, with weights chosen on dev rows."""
    from lstmix.api import ensemble as job

    options = reading.options
    with Display() as display:
        result = job.ensemble(models, dev, options, out, overwrite=overwrite, device=device, monitor=display)

    if scores := result.model.record.summary.comparison:
        columns = (Column(title, justify="right") for title in ("Weight", scores.title))
        table = Table(Column("Model", overflow="fold"), *columns, box=None, pad_edge=False)
        for member in result.offered:
            table.add_row(printable(member.name), f"{member.weight:.2f}", f"{member.score:.2%}")
        table.add_row("Ensemble", "", f"{scores.model:.2%}")
        terminal.out.print(table)
    if len(result.model.members) == 1:
        terminal.out.print(
            "No mixture beat the best model on these rows, so the ensemble is that model alone."
        )
    terminal.out.print(
        f"These rows chose the weights, so they flatter the ensemble. Saved to {out}. Next:\n"
        f"  lstmix evaluate {for_shell(out)} TEST"
    )
