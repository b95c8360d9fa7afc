"""`lstmix evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from lstmix.cli.console import out, warn
from lstmix.cli.data_options import Encoding, Format, LabelColumn, TextColumns, read_options
from lstmix.data import match_labels, read_dataset
from lstmix.data.messages import counted, listed, quoted
from lstmix.errors import LstmixError


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled texts that it was not trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or mps.")] = "auto",
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Score a model on labelled texts."""
    dataset = read_dataset(data, read_options(text_columns, label_column, format, encoding))
    if not dataset.texts:
        raise LstmixError(f"No row of {data} has a label. Check the label column, or use `lstmix predict`.")

    from lstmix.analysis.metrics import score
    from lstmix.model.folder import load_model

    classifier = load_model(model, device)
    known = set(classifier.labels)
    unknown = [label for label in match_labels(dataset.labels, classifier.labels) if label not in known]
    if len(unknown) == len(dataset.labels):
        raise LstmixError(
            f"The labels of {data} ({listed(dict.fromkeys(unknown))}) are not the model's "
            f"({listed(classifier.labels)}). Check the label column."
        )
    for warning in dataset.warnings:
        warn(warning)
    if unknown:
        lacking = listed(dict.fromkeys(unknown))
        warn(f"Counted {counted(len(unknown), 'row')} as wrong: the model lacks {lacking}.")
    if dataset.unlabeled:
        warn(f"Left out {counted(len(dataset.unlabeled), 'row')} with no label.")
    scores = score(classifier.probabilities(dataset.texts), classifier.labels, dataset.labels)
    if classifier.n_cut:
        warn(f"Cut {counted(classifier.n_cut, 'text')} to the first {classifier.max_tokens:,} tokens.")
    if as_json:
        typer.echo(json.dumps(scores))
    else:
        _print_tables(scores)


def _print_tables(scores: dict[str, Any]) -> None:
    def table(first: str, *others: str) -> Table:
        return Table(first, *(Column(name, justify="right") for name in others), box=None, pad_edge=False)

    per_label = table("Label", "Precision", "Recall", "F1", "Rows")
    for label, row in scores["per_label"].items():
        shares = (f"{row[key]:.1%}" for key in ("precision", "recall", "f1"))
        per_label.add_row(label if label.isprintable() else quoted(label), *shares, f"{row['support']:,}")
    coverage = table("--min-confidence", "Rows answered", "Accuracy on those")
    for row in scores["coverage"]:
        coverage.add_row(f"{row['min_confidence']:g}", f"{row['coverage']:.1%}", f"{row['accuracy']:.1%}")
    out.print(
        f"Accuracy {scores['accuracy']:.2%} and macro F1 {scores['macro_f1']:.2%} on "
        f"{counted(scores['rows'], 'row')}. Calibration error {scores['calibration_error']:.3f}."
    )
    for part in (per_label, coverage):
        out.print()
        out.print(part)
