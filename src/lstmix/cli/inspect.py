"""`lstmix inspect`: what would be read from a file, and what looks wrong with it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from lstmix.api import inspect as job
from lstmix.cli.data_options import Reading
from lstmix.core.messages import counted, printable
from lstmix.core.terminal import out

_MAX_LABELS_SHOWN = 30


def inspect(
    data: Annotated[list[Path], typer.Argument(help="Files or folders of text, or - for standard input.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    *,
    reading: Reading,
) -> None:
    """Show what would be read from DATA, and what looks wrong with it."""
    inspection = job.inspect(*data, **asdict(reading))
    if as_json:
        typer.echo(json.dumps(inspection.to_dict()))
    else:
        _show(inspection)


def _show(inspection: job.Inspection) -> None:
    out.print(f"Read as  {inspection.format}")
    out.print(f"Task     {inspection.task}, {counted(len(inspection.labels), 'label')}")
    empty = f" ({inspection.empty:,} as having no labels)" if inspection.empty else ""
    out.print(f"Rows     {inspection.rows:,} labelled{empty}, {inspection.unlabeled:,} unlabelled")
    if words := inspection.words:
        out.print(
            f"Words    median {words['median']:,}, 95% up to {words['p95']:,}, "
            f"shortest {words['min']:,}, longest {words['max']:,}"
        )
    out.print(
        f"Texts    {inspection.duplicates:,} duplicate, {inspection.conflicts:,} conflicting, "
        f"{inspection.blank:,} blank"
    )
    out.print(
        f"Mail     {counted(inspection.mail, 'text')} with HTML, a quotation or a signature to take out"
    )
    out.print(f"Cut      {counted(inspection.cut, 'text')} too long to be read whole\n")
    if inspection.rows and inspection.labels:
        out.print(_class_shares(inspection), soft_wrap=False)
        out.print()
    for warning in inspection.warnings:
        out.print(f"Warning: {warning}")
    if not inspection.warnings:
        out.print("No problems found.")


def _class_shares(inspection: job.Inspection) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Label", overflow="fold")
    table.add_column("Rows", justify="right")
    table.add_column("Share", justify="right")
    counts = [(printable(label), count) for label, count in inspection.labels.items()]
    if rest := counts[_MAX_LABELS_SHOWN:]:
        counts[_MAX_LABELS_SHOWN:] = [(f"({len(rest):,} more)", sum(count for _, count in rest))]
    for label, count in counts:
        table.add_row(label, f"{count:,}", f"{count / inspection.rows:.1%}")
    return table
