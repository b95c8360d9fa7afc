"""`lstmix export`."""

from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli.data_options import Reading
from lstmix.core import terminal
from lstmix.core.messages import counted, for_shell


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    int8: Annotated[
        bool,
        typer.Option("--int8", help="Round the weights to 8 bits, for an export no larger than MODEL."),
    ] = False,
    check: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Compare the two models on these texts, and not on made-up ones."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export.")] = False,
    *,
    reading: Reading,
) -> None:
    """Convert a model to ONNX graphs, for use from other languages."""
    from lstmix.api import export as job
    from lstmix.model.folder import load_model

    source = load_model(model, "cpu", whole=True)
    options = source.record.completed(reading.options)
    texts = job.read_check_texts(check, options, source.task.rows) if check else None
    result = job.export(source, out, int8=int8, overwrite=overwrite, check=texts)

    sample = (
        f"{counted(result.texts, 'text')} from {check}" if check else counted(result.texts, "made-up text")
    )
    terminal.out.print(
        f"Agreement with the source on {sample}: {result.agreement:.2%} get the same labels, and scores "
        f"differ by at most {result.difference:.2g}.\n"
        f"Weights: {result.bytes / 1e6:,.2f} MB, from {result.source_bytes / 1e6:,.2f} MB.\n"
        f"Saved to {out}. Next:\n  lstmix predict {for_shell(out)} FILE"
    )
    terminal.warn(*result.warnings)
