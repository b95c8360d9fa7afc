"""`lstmix drift`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.core.messages import counted, listed, quoted
from lstmix.core.terminal import out, warn

if TYPE_CHECKING:
    from lstmix.api.drift import Drift

_N_SHIFTS_SHOWN = 10
_N_EXAMPLES_SHOWN = 3


def drift(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder, or an export.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="New texts. They need no labels.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Tell whether new texts differ from those that a model saw, and group the unfamiliar ones."""
    from lstmix.api.drift import drift_of_file
    from lstmix.model.folder import load_model

    classifier = load_model(model, device)
    result = drift_of_file(classifier, data, classifier.record.completed(reading.options))
    warn(*result.warnings)
    if as_json:
        typer.echo(json.dumps(result.to_dict()))
    else:
        _show(result)


def _show(result: "Drift") -> None:
    out.print(str(result))
    for shift in result.shifts[:_N_SHIFTS_SHOWN]:
        out.print(f"  {quoted(shift.label)} went from {shift.expected:.1%} to {shift.share:.1%}.")
    for group in result.groups:
        out.print(f"\n{counted(group.rows, 'unfamiliar text')} with words such as {listed(group.words)}:")
        for example in group.examples[:_N_EXAMPLES_SHOWN]:
            out.print(f"  {quoted(example)}")
