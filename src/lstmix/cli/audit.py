"""`lstmix audit`."""

from typing import Annotated

import typer

from lstmix.api.guessed import read_guessed
from lstmix.api.inputs import read_labeled_table
from lstmix.cli.data_options import Reading
from lstmix.cli.output_options import Overwrite
from lstmix.cli.recipe_options import DataFiles, Guessed
from lstmix.cli.worksheet import OutputFile, show_worksheet, worksheet_layout, write_worksheet
from lstmix.core.terminal import Display, err, out
from lstmix.data.predictions import answer_keys
from lstmix.data.unmarked import GIVEN
from lstmix.data.worksheets import OwnColumns
from lstmix.data.writing import check_output_path

_N_SHOWN = 20


def audit(
    data: DataFiles,
    count: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="List the N most doubtful rows, and not all that are disputed."
        ),
    ] = None,
    guessed: Guessed = None,
    output: OutputFile = None,
    overwrite: Overwrite = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Chooses the folds.")] = 0,
    *,
    reading: Reading,
) -> None:
    """List the rows whose label is probably wrong, most doubtful first.

    With --guessed, those labels are checked, and DATA is trusted.
    """
    if output:
        check_output_path(output, *data, *(guessed or []), overwrite=overwrite)
    options = reading.options
    with Display() as display:
        from lstmix.api.audit import audit_dataset

        dataset, own, own_cells = read_labeled_table(data, options, display)
        sources = read_guessed(guessed or [], options, dataset, display)
        # A program wants every row, and a person each text once.
        is_piped = not (output or out.is_terminal)
        found = audit_dataset(dataset, sources, count=count, seed=seed, monitor=display, with_copies=is_piped)
    is_shown = not output and out.is_terminal
    rows = found.rows[:_N_SHOWN] if is_shown and not count else found.rows
    predictions = [each.prediction for each in rows]
    if not is_shown:
        is_multi_label = not found.task.is_exclusive
        label, _ = answer_keys(is_multi_label)
        before = ["row", label, "text", "doubt"]
        if guessed:
            own = OwnColumns.every([])
            own_cells = {each.row: own.cells([]) for each in rows}
        # A guess stays out of the label's column, or one that nobody looked at would come back as trusted.
        cells = [
            (
                each.row,
                None if guessed else each.label,
                each.text,
                each.doubt,
                each.label,
                *own_cells[each.row],
            )
            for each in rows
        ]
        layout = worksheet_layout(before, [GIVEN, *own.header], own, found.task.labels, is_multi_label)
        write_worksheet(output, layout, cells, predictions, overwrite=overwrite)
    elif rows:
        headings = [dataset.unit.title(), "Given", "Text"]
        show_worksheet(headings, [(each.row, each.label, each.text) for each in rows], predictions)
    listed = f"Wrote {len(rows):,} to {output}." if output else f"Listed {len(rows):,}."
    if not count and len(found.rows) < found.disputed:
        listed += " The copies of a text count as one."
    more = " --output FILE writes them all." if is_shown and len(rows) < len(found.rows) else ""
    err.print(f"{found} {listed}{more}")
