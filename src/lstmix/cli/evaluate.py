"""`lstmix evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.cli.output_options import Overwrite
from lstmix.core.messages import quoted
from lstmix.core.terminal import err, out, warn
from lstmix.data.row_ids import read_with_ids

if TYPE_CHECKING:
    from lstmix.api.evaluate import Evaluation


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder, or an export.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled texts that it was not trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report, with plots and mistakes.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that names the report's mistakes.")
    ] = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Score a model on labelled texts."""
    from lstmix.api import evaluate as job
    from lstmix.model.folder import load_model

    if report:
        job.check_report(report, overwrite=overwrite)
    classifier = load_model(model, device, whole=bool(report))
    options = classifier.record.completed(reading.options)
    dataset, ids = read_with_ids(data, options, classifier.task.rows, id_column)
    err.print(f"Read {dataset.description}.")
    evaluation = job.evaluate(classifier, dataset, data, ids)
    warn(*evaluation.warnings)
    if as_json:
        typer.echo(json.dumps(evaluation.to_dict()))
    else:
        _print_tables(evaluation)
    if report:
        evaluation.save_report(report, overwrite=overwrite)
        err.print(f"Wrote the report to {report}.")


def _print_tables(evaluation: "Evaluation") -> None:
    def table(first: str, *others: str) -> Table:
        return Table(first, *(Column(name, justify="right") for name in others), box=None, pad_edge=False)

    per_label = table("Label", "Precision", "Recall", "F1", "Rows")
    for label, row in evaluation.per_label.items():
        shares = (f"{row[key]:.1%}" for key in ("precision", "recall", "f1"))
        per_label.add_row(label if label.isprintable() else quoted(label), *shares, f"{row['support']:,}")
    coverage = table("--min-confidence", "Rows answered", "Accuracy on those")
    for row in evaluation.coverage:
        coverage.add_row(f"{row['min_confidence']:g}", f"{row['coverage']:.1%}", f"{row['accuracy']:.1%}")
    out.print(f"{evaluation}\n{evaluation.comparison}".strip())
    # With several labels, --min-confidence drops labels, not rows.
    for part in [per_label, coverage] if evaluation.exact_match is None else [per_label]:
        out.print()
        out.print(part)
