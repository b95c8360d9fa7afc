"""`lstmix inspect`: what would be read from a file, and what looks wrong with it."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from lstmix.api.inspect import Summary, summarize
from lstmix.cli.console import out
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.core.messages import counted, printable
from lstmix.data import read_dataset

_MAX_LABELS_SHOWN = 30


def inspect(
    data: Annotated[Path, typer.Argument(help="A file or folder of labelled text, or - for standard input.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Show what would be read from DATA, and what looks wrong with it."""
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    summary = summarize(read_dataset(data, options))
    if as_json:
        typer.echo(json.dumps(summary))
    else:
        _show(summary)


def _show(summary: Summary) -> None:
    out.print(f"Read as  {summary['format']}")
    out.print(f"Task     {summary['task']}, {counted(len(summary['labels']), 'label')}")
    empty = f" ({summary['empty']:,} as having no labels)" if summary["empty"] else ""
    out.print(f"Rows     {summary['rows']:,} labelled{empty}, {summary['unlabeled']:,} unlabelled")
    if words := summary["words"]:
        out.print(
            f"Words    median {words['median']:,}, 95% up to {words['p95']:,}, "
            f"shortest {words['min']:,}, longest {words['max']:,}"
        )
    out.print(
        f"Texts    {summary['duplicates']:,} duplicate, {summary['conflicts']:,} conflicting, "
        f"{summary['blank']:,} blank\n"
    )
    if summary["rows"] and summary["labels"]:
        out.print(_class_shares(summary), soft_wrap=False)
        out.print()
    for warning in summary["warnings"]:
        out.print(f"Warning: {warning}")
    if not summary["warnings"]:
        out.print("No problems found.")


def _class_shares(summary: Summary) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Label", overflow="fold")
    table.add_column("Rows", justify="right")
    table.add_column("Share", justify="right")
    counts = [(printable(label), count) for label, count in summary["labels"].items()]
    if rest := counts[_MAX_LABELS_SHOWN:]:
        counts[_MAX_LABELS_SHOWN:] = [(f"({len(rest):,} more)", sum(count for _, count in rest))]
    for label, count in counts:
        table.add_row(label, f"{count:,}", f"{count / summary['rows']:.1%}")
    return table
