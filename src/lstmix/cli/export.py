"""`lstmix export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli import console
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted
from lstmix.data import read_unlabeled
from lstmix.model.destination import GRAPH, WEIGHTS, check_destination

_MAX_CHECKED_CHARACTERS = 5_000_000
_USUAL_AGREEMENT = 0.98


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    int8: Annotated[bool, typer.Option("--int8", help="Round the weights: smaller and faster.")] = False,
    check: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Compare the two models on these texts, and not on made-up ones."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export.")] = False,
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Convert a model to ONNX, which predicts faster and needs no PyTorch."""
    from lstmix.export import conversion as conversion
    from lstmix.model.folder import load_model, save_model

    if out.resolve().is_relative_to(model.resolve()):
        raise LstmixError(f"--out is, or is inside, the model {model}. Name a new folder beside it.")
    check_destination(out, overwrite=overwrite)
    source = load_model(model, "cpu", whole=True)
    exported = conversion.export(source, int8=int8)
    if check:
        options = read_options(text_columns, label_column, format, encoding, label_separator)
        texts = read_unlabeled(
            [check], options, max_characters=_MAX_CHECKED_CHARACTERS, seed=0, task=source.task.name
        ).unlabeled
        if not texts:
            raise LstmixError(f"{check} holds no text to compare the models on. Check the text column.")
        sample = f"{counted(len(texts), 'text')} from {check}"
    else:
        texts = conversion.trial_texts(source)
        sample = counted(len(texts), "made-up text")
    agreement = conversion.agreement(source, exported, texts)
    save_model(exported, out)

    console.out.print(
        f"Agreement with the source on {sample}: {agreement.labels:.2%} get the same labels, and scores "
        f"differ by at most {agreement.difference:.2g}.\n"
        f"Weights: {weight_bytes(out) / 1e6:,.2f} MB, from {weight_bytes(model) / 1e6:,.2f} MB.\n"
        f"Saved to {out}. Next:\n  lstmix predict {shlex.quote(str(out))} FILE"
    )
    if agreement.labels < _USUAL_AGREEMENT:
        advice = "Export without --int8" if check else "Pass --check FILE to compare on real texts"
        console.warn(f"Rounding changed more than {1 - _USUAL_AGREEMENT:.0%} of the labels. {advice}.")


def weight_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for name in (WEIGHTS, GRAPH) for path in folder.rglob(name))
