"""`lstmix evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from lstmix.cli.console import err, out, warn
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.cli.recipe_options import Device
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.files import write_file
from lstmix.core.messages import counted, listed, quoted
from lstmix.data import Dataset, Label, labels_in, match_labels, read_dataset
from lstmix.data.writing import check_writable


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder, or an export.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled texts that it was not trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report, with plots and mistakes.")
    ] = None,
    device: Device = "auto",
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Score a model on labelled texts."""
    from lstmix.analysis.metrics import Outcome, score
    from lstmix.model.folder import load_model

    if report:
        _check_report_path(report)
        with extra_needed("report"):
            from lstmix.analysis.report import render_report

    classifier = load_model(model, device, whole=bool(report))
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    dataset = read_dataset(data, options, classifier.task.name)
    err.print(f"Read {dataset.description}.")
    warnings = _check(dataset, classifier.labels, data)
    probabilities = classifier.probabilities(dataset.texts)
    scores = score(Outcome.of(classifier.task, probabilities, dataset.labels))
    warnings += classifier.cut_warnings
    for warning in warnings:
        warn(warning)
    if as_json:
        typer.echo(json.dumps(scores))
    else:
        _print_tables(scores)
    if report:
        names = {"model_name": model.resolve().name, "data_name": data.resolve().name}
        write_file(report, render_report(classifier, dataset, probabilities, warnings=warnings, **names))
        err.print(f"Wrote the report to {report}.")


def _check_report_path(path: Path) -> None:
    """The suffix keeps a slip of the hand from replacing data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise LstmixError(
            f"The report is a web page, but {path} is not named as one. End its name with .html."
        )
    check_writable(path, "--report")


def _check(dataset: Dataset, labels: list[Label], path: Path) -> list[str]:
    """Refuses data that cannot be scored, and returns the warnings about any other."""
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
    warnings = list(dataset.warnings)
    if unknown:
        warnings.append(f"Counted {counted(len(unknown), 'label')} as missed: the model lacks {lacking}.")
    if dataset.unlabeled:
        warnings.append(f"Left out {counted(len(dataset.unlabeled), 'row')} with no label.")
    return warnings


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
