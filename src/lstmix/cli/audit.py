"""`lstmix audit`."""

from typing import Annotated

import typer

from lstmix.cli.console import err, out
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.cli.recipe_options import Data, announced
from lstmix.cli.worksheet import OutputFile, show_worksheet, write_worksheet
from lstmix.core.messages import counted
from lstmix.core.terminal import Display
from lstmix.data import read_dataset
from lstmix.data.writing import check_output_path

_N_SHOWN = 20


def audit(
    data: Data,
    count: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="List the N most doubtful rows, and not all that are disputed."
        ),
    ] = None,
    output: OutputFile = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Chooses the folds.")] = 0,
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """List the rows whose label is probably wrong, most doubtful first."""
    if output:
        check_output_path(output, data)
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    dataset = announced(read_dataset(data, options), "Data")
    from lstmix.analysis import audit as review

    with Display() as display:
        result = review.audit(dataset, seed, display)
    n_disputed, is_shown = int((result.doubts > 0.5).sum()), not output and out.is_terminal
    picked = result.ranking[: count or (min(n_disputed, _N_SHOWN) if is_shown else n_disputed)]
    rows = [(dataset.places[i], dataset.labels[i], dataset.texts[i]) for i in picked]
    if not is_shown:
        doubts = result.doubts[picked].astype(float).round(6).tolist()
        cells = [(*row, doubt) for row, doubt in zip(rows, doubts, strict=True)]
        columns = ["row", "label" if result.task.is_exclusive else "labels", "text", "doubt"]
        write_worksheet(output, columns, cells, result.task, result.probabilities[picked])
    elif rows:
        show_worksheet(
            [dataset.unit.title(), "Given", "Text"], rows, result.task, result.probabilities[picked]
        )
    disputed = f"{n_disputed:,} of {counted(len(dataset.texts), 'row')}"
    listed = f"Wrote {len(rows):,} to {output}." if output else f"Listed {len(rows):,}."
    err.print(
        f"Models that did not see them dispute {disputed}. {listed}"
        + " --output FILE writes them all." * (is_shown and len(rows) < n_disputed)
    )
