"""`lstmix suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.cli.output_options import Overwrite
from lstmix.cli.worksheet import OutputFile, show_worksheet, worksheet_layout, write_worksheet
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted
from lstmix.core.terminal import err, out, warn
from lstmix.data.limits import MAX_SUGGESTIONS
from lstmix.data.predictions import answer_keys
from lstmix.data.source import STDIN
from lstmix.data.unmarked import GIVEN
from lstmix.data.worksheets import MARK
from lstmix.data.writing import check_output_path


def suggest(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] POOL...",
            help="A model folder, if you have one yet. Then the texts, and any worksheets that label some.",
        ),
    ],
    count: Annotated[
        int, typer.Option(min=1, max=MAX_SUGGESTIONS, metavar="N", help="How many to pick.")
    ] = 100,
    at_random: Annotated[
        bool, typer.Option("--random", help="Draw a random sample, to label for `calibrate` and `compare`.")
    ] = False,
    rest: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --random: write the other rows here, to train on."),
    ] = None,
    output: OutputFile = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Pick the unlabelled rows most worth labelling next. With no model, a varied first batch."""
    model, pools = _model_and_pools(paths)
    if rest and not at_random:
        raise LstmixError("--rest holds the rows that --random does not draw. Pass both, or neither.")
    if output:
        check_output_path(output, *pools, overwrite=overwrite)
    elif at_random:
        raise LstmixError("--random writes a file to fill in. Name it with --output FILE.xlsx.")
    from lstmix.api.sample import draw_sample
    from lstmix.api.suggest import suggest_from_files
    from lstmix.model.folder import load_model

    classifier = load_model(model, device) if model else None
    options = classifier.record.completed(reading.options) if classifier else reading.options
    if at_random and output:
        n_rows, problems = draw_sample(
            classifier, pools, options, count, output, rest=rest, overwrite=overwrite
        )
        warn(*problems)
        err.print(
            f"Wrote {counted(n_rows, 'random row')} to {output}. Label every one, and give the file to "
            "`lstmix calibrate`. Never train on it."
        )
        if rest:
            err.print(f"Wrote the other rows to {rest}, which takes the export's place.")
        return
    found = suggest_from_files(classifier, pools, options, count)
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


def _model_and_pools(paths: list[Path]) -> tuple[Path | None, list[Path]]:
    from lstmix.model.destination import RECORD

    first, *others = paths
    for path in others or paths:
        if (path / RECORD).is_file():
            raise LstmixError(f"{path} is a model. Give the unlabelled texts after it.")
    # A name that is not there, and has no suffix, is more likely a model's than a file's.
    is_mistyped = not (first.exists() or first.suffix or first == STDIN)
    is_model = bool(others) and (is_mistyped or (first / RECORD).is_file())
    return (first, others) if is_model else (None, paths)
