"""`lstmix calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli.data_options import Reading
from lstmix.cli.recipe_options import Device
from lstmix.core import terminal


def calibrate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder, or an export.")],
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A labelled random sample that it was not trained on.")
    ],
    precision: Annotated[
        float, typer.Option(metavar="P", help="The share of answers that must be right, such as 0.95.")
    ],
    out: Annotated[Path, typer.Option(metavar="NEW", help="The model folder to write.")],
    reject_label: Annotated[
        str | None, typer.Option(metavar="NAME", help="The label of the rows that belong to no class.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model.")] = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Write a model that answers only where a promised precision holds."""
    from lstmix.api.calibrate import calibrate_to_folder
    from lstmix.model.folder import load_model

    classifier = load_model(model, device, whole=True)
    options = classifier.record.completed(reading.options)
    result = calibrate_to_folder(classifier, data, options, precision, reject_label, out, overwrite=overwrite)
    terminal.warn(*result.warnings)
    terminal.out.print(f"{result}\nSaved to {out}.")
