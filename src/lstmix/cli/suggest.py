"""`lstmix suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli.data_options import Reading
from lstmix.cli.output_options import Overwrite
from lstmix.cli.recipe_options import Device
from lstmix.cli.worksheet import OutputFile, show_worksheet, worksheet_layout, write_worksheet
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted
from lstmix.core.terminal import err, out, warn
from lstmix.data.limits import MAX_SUGGESTIONS
from lstmix.data.predictions import answer_keys
from lstmix.data.unmarked import GIVEN
from lstmix.data.worksheets import MARK
from lstmix.data.writing import check_output_path


def suggest(
    first: Annotated[Path, typer.Argument(metavar="[MODEL]", help="A model folder, if you have one yet.")],
    second: Annotated[
        Path | None, typer.Argument(metavar="POOL", help="Unlabelled texts, or - for standard input.")
    ] = None,
    count: Annotated[
        int, typer.Option(min=1, max=MAX_SUGGESTIONS, metavar="N", help="How many to pick.")
    ] = 100,
    output: OutputFile = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Pick the unlabelled rows most worth labelling next. With no model, a varied first batch."""
    model = first if second else None
    pool = second or first
    if output:
        check_output_path(output, pool, overwrite=overwrite)
    from lstmix.api.suggest import suggest_from_file
    from lstmix.model.destination import RECORD
    from lstmix.model.folder import load_model

    if not model and (pool / RECORD).is_file():
        raise LstmixError(f"{pool} is a model. Give the unlabelled texts after it.")
    classifier = load_model(model, device) if model else None
    options = classifier.record.completed(reading.options) if classifier else reading.options
    found = suggest_from_file(classifier, pool, options, count)
    warn(*found.warnings)
    predictions = [each.prediction for each in found.rows if each.prediction]
    if not output and out.is_terminal:
        show_worksheet(
            [found.unit.title(), "Text"], [(each.row, each.text) for each in found.rows], predictions
        )
        err.print("Pass --output FILE.xlsx for a file to fill in.")
        return
    label, _ = answer_keys(found.is_multi_label)
    own = found.columns
    given = [] if found.given is None else [found.given]
    rows = [
        [each.row, each.text, None, *own.cells(each.cells), *(each.cells[index] for index in given)]
        for each in found.rows
    ]
    before = ["row", "text", label, *own.names]
    layout = worksheet_layout(before, [MARK, *[GIVEN] * len(given)], own, found.choices, found.is_multi_label)
    write_worksheet(output, layout, rows, predictions, overwrite=overwrite)
    if output:
        how = ' with lists such as ["a", "b"]' if found.is_multi_label else ""
        err.print(
            f"Wrote {counted(len(rows), 'row')} to {output}. Fill in its column {label!r}{how}, and give it "
            "to `lstmix train` after your other files."
        )
