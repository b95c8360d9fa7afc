"""`lstmix compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.core.messages import listed, printable, quoted
from lstmix.core.terminal import err, out, warn
from lstmix.data.reading import read_dataset

if TYPE_CHECKING:
    from lstmix.api.compare import ModelComparison

_N_LABELS_SHOWN = 20
_N_EXAMPLES_SHOWN = 5


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A model folder, or an export.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Another.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled texts that neither was trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Show what a new model fixes and breaks, and whether the gap is chance."""
    from lstmix.api import compare as job
    from lstmix.model.folder import load_model

    old_model = load_model(old, device)
    new_model = load_model(new, device)
    job.check_comparable(old_model, new_model)
    dataset = read_dataset(data, new_model.record.completed(reading.options), new_model.task.rows)
    err.print(f"Read {dataset.description}.")
    result = job.compare(old_model, new_model, dataset, data)
    warn(*result.warnings)
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
    else:
        _show(result, dataset.unit)


def _show(result: "ModelComparison", unit: str) -> None:
    out.print(str(result))
    changed = [(label, row) for label, row in result.per_label.items() if row["fixed"] or row["broken"]]
    changed.sort(key=lambda item: -abs(item[1]["fixed"] - item[1]["broken"]))
    figures = (Column(name, justify="right") for name in ("Old F1", "New F1", "Fixed", "Broken", "Rows"))
    table = Table("Label", *figures, box=None, pad_edge=False)
    for label, row in changed[:_N_LABELS_SHOWN]:
        counts = (f"{row[key]:,}" for key in ("fixed", "broken", "support"))
        table.add_row(printable(label), f"{row['old']:.1%}", f"{row['new']:.1%}", *counts)
    if changed:
        out.print()
        out.print(table)
    if len(changed) > _N_LABELS_SHOWN:
        out.print(f"--json has the other {len(changed) - _N_LABELS_SHOWN:,} labels that changed.")
    for title, examples in (("Fixed", result.fixed_examples), ("Broken", result.broken_examples)):
        if examples:
            out.print(f"\n{title}, for example:")
        for each in examples[:_N_EXAMPLES_SHOWN]:
            change = f"{listed(each.old) or 'no label'} became {listed(each.new) or 'no label'}"
            out.print(f"  {unit} {quoted(each.row)}, {quoted(each.text)}: {change}")
