"""`lstmix suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli.data_options import Reading
from lstmix.cli.recipe_options import Device
from lstmix.cli.worksheet import OutputFile, show_worksheet, write_worksheet
from lstmix.core.messages import counted
from lstmix.core.terminal import err, out, warn
from lstmix.data.limits import MAX_SUGGESTIONS
from lstmix.data.predictions import answer_keys
from lstmix.data.writing import check_output_path


def suggest(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    pool: Annotated[Path, typer.Argument(metavar="POOL", help="Unlabelled texts, or - for standard input.")],
    count: Annotated[
        int, typer.Option(min=1, max=MAX_SUGGESTIONS, metavar="N", help="How many to pick.")
    ] = 100,
    output: OutputFile = None,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Pick the unlabelled rows most worth labelling next."""
    options = reading.options
    if output:
        check_output_path(output, pool)
    from lstmix.api.suggest import suggest_from_file
    from lstmix.model.folder import load_model

    classifier = load_model(model, device)
    found = suggest_from_file(classifier, pool, options, count)
    warn(*found.warnings)
    predictions = [each.prediction for each in found.rows]
    if not output and out.is_terminal:
        show_worksheet(
            [found.unit.title(), "Text"], [(each.row, each.text) for each in found.rows], predictions
        )
        err.print("Pass --output FILE.csv for a file to fill in.")
        return
    is_multi_label = predictions[0].is_multi_label
    label, _ = answer_keys(is_multi_label)
    rows = [[each.row, each.text, None, *each.cells] for each in found.rows]
    write_worksheet(output, ["row", "text", label, *found.columns], rows, classifier.task, predictions)
    if output:
        how = ' with lists such as ["a", "b"]' if is_multi_label else ""
        err.print(
            f"Wrote {counted(len(rows), 'row')} to {output}. Fill in its column {label!r}{how}, add the rows "
            "to your labelled ones, and train again."
        )
