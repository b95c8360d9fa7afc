"""`lstmix evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from lstmix.cli.console import out, warn
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.data import Dataset, Label, labels_in, match_labels, read_dataset
from lstmix.data.messages import counted, listed, quoted
from lstmix.errors import LstmixError


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled texts that it was not trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or mps.")] = "auto",
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Score a model on labelled texts."""
    from lstmix.analysis.metrics import Outcome, score
    from lstmix.model.folder import load_model

    classifier = load_model(model, device)
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    dataset = read_dataset(data, options, classifier.task.name)
    _check(dataset, classifier.labels, data)
    outcome = Outcome.of(classifier.task, classifier.probabilities(dataset.texts), dataset.labels)
    scores = score(outcome)
    if classifier.n_cut:
        warn(f"Cut {counted(classifier.n_cut, 'text')} to {classifier.max_tokens:,} tokens.")
    if as_json:
        typer.echo(json.dumps(scores))
    else:
        _print_tables(scores)


def _check(dataset: Dataset, labels: list[Label], path: Path) -> None:
    if not dataset.texts:
        raise LstmixError(f"No row of {path} has a label. Check the label column, or use `lstmix predict`.")
    known, given = set(labels), list(labels_in(match_labels(dataset.labels, labels)))
    unknown = [label for label in given if label not in known]
    lacking = listed(dict.fromkeys(unknown)) if unknown else ""
    if unknown and len(unknown) == len(given):
        raise LstmixError(
            f"The labels of {path} ({lacking}) are not the model's ({listed(labels)}). "
            "Check the label column."
        )
    for warning in dataset.warnings:
        warn(warning)
    if unknown:
        warn(f"Counted {counted(len(unknown), 'label')} as missed: the model lacks {lacking}.")
    if dataset.unlabeled:
        warn(f"Left out {counted(len(dataset.unlabeled), 'row')} with no label.")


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
    headline = "Accuracy {accuracy:.2%} and macro F1 {macro_f1:.2%}"
    parts = [per_label, coverage]
    if "exact_match" in scores:
        headline, parts = (
            "Micro F1 {micro_f1:.2%}, macro F1 {macro_f1:.2%} and exact match {exact_match:.2%}",
            [per_label],
        )
    elif "official_f1" in scores:
        headline = (
            "Official F1 {official_f1:.2%} (precision {official_precision:.2%}, recall {official_recall:.2%})"
        )
    out.print(
        f"{headline.format(**scores)} on "
        f"{counted(scores['rows'], 'row')}. Calibration error {scores['calibration_error']:.3f}."
    )
    for part in parts:
        out.print()
        out.print(part)
