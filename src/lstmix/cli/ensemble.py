"""`lstmix ensemble`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from lstmix.cli import console
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.cli.recipe_options import Device, announced
from lstmix.core.messages import printable
from lstmix.core.terminal import Display
from lstmix.data import read_dataset


def ensemble(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Models with the same labels.")],
    dev: Annotated[Path, typer.Option(metavar="DATA", help="Labelled texts that none was trained on.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model.")] = False,
    device: Device = "auto",
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Join models into one that averages their probabilities, with weights chosen on dev rows."""
    from lstmix.api.ensemble import build_ensemble, members_of
    from lstmix.model.destination import check_destination
    from lstmix.model.folder import load_model, save_model

    options = read_options(text_columns, label_column, format, encoding, label_separator)
    check_destination(out, overwrite=overwrite)
    members = members_of({str(path): load_model(path, device, whole=True) for path in models})
    dataset = announced(read_dataset(dev, options, next(iter(members.values())).task.name), "Dev")
    with Display() as display:
        joined, candidates = build_ensemble(members, dataset, display)
    check_destination(out, overwrite=overwrite)
    save_model(joined, out)

    if scores := joined.record.summary.comparison:
        columns = (Column(title, justify="right") for title in ("Weight", scores.title))
        table = Table(Column("Model", overflow="fold"), *columns, box=None, pad_edge=False)
        for candidate in candidates:
            table.add_row(printable(candidate.name), f"{candidate.weight:.2f}", f"{candidate.score:.2%}")
        table.add_row("Ensemble", "", f"{scores.model:.2%}")
        console.out.print(table)
    if len(joined.members) == 1:
        console.out.print(
            "No mixture beat the best model on these rows, so the ensemble is that model alone."
        )
    console.out.print(
        f"These rows chose the weights, so they flatter the ensemble. Saved to {out}. Next:\n"
        f"  lstmix evaluate {shlex.quote(str(out))} TEST"
    )
