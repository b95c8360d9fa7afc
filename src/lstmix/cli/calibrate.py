"""`lstmix calibrate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.core import terminal
from lstmix.core.errors import LstmixError

if TYPE_CHECKING:
    from lstmix.api.calibrate import PrecisionOptions


def calibrate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder, or an export.")],
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A labelled random sample that it was not trained on.")
    ],
    precision: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="The share of answers that must be right. Leave it out to see the choices."
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="NEW", help="The model folder to write.")] = None,
    per_label: Annotated[
        bool, typer.Option("--per-label", help="Promise it for each label, and give none that falls short.")
    ] = False,
    reject_label: Annotated[
        str | None, typer.Option(metavar="NAME", help="The label of the rows that belong to no class.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model.")] = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Show what precision can be promised, or write a model that answers only where it holds."""
    from lstmix.api.calibrate import calibrate_to_folder, precision_options
    from lstmix.api.sample import read_sample
    from lstmix.model.folder import load_model

    if (precision is None) != (out is None):
        raise LstmixError(
            "Writing a model takes both --precision and --out. Leave out both to see what can be promised."
        )
    classifier = load_model(model, device, whole=True)
    options = classifier.record.completed(reading.options)
    if precision is None or out is None:
        sample = read_sample(classifier, data, options)
        _show_options(precision_options(classifier, sample, reject_label, data, per_label=per_label), as_json)
        return
    result = calibrate_to_folder(
        classifier, data, options, precision, reject_label, out, per_label=per_label, overwrite=overwrite
    )
    terminal.warn(*result.warnings)
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
    else:
        terminal.out.print(f"{result}\nSaved to {out}.")


def _show_options(result: "PrecisionOptions", as_json: bool) -> None:
    terminal.warn(*result.warnings)
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
        return
    terminal.out.print(str(result))
    if result.options:
        headings, *lines = result.table
        table = Table(*headings, box=None, pad_edge=False)
        for line in lines:
            table.add_row(*line)
        terminal.out.print()
        terminal.out.print(table)
        terminal.out.print("\nNothing was written. To choose one, add --precision P --out NEW.")
