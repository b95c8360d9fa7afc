"""`lstmix suggest`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli.console import err, out, warn
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.cli.recipe_options import Device
from lstmix.cli.worksheet import OutputFile, show_worksheet, write_worksheet
from lstmix.config.schema import TaskName
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted
from lstmix.data.columns import count_known_names
from lstmix.data.examples import Examples, open_examples
from lstmix.data.table import Row, is_blank
from lstmix.data.writing import check_output_path

_MAX_COUNT = 5_000


def suggest(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    pool: Annotated[Path, typer.Argument(metavar="POOL", help="Unlabelled texts, or - for standard input.")],
    count: Annotated[int, typer.Option(min=1, max=_MAX_COUNT, metavar="N", help="How many to pick.")] = 100,
    output: OutputFile = None,
    device: Device = "auto",
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Pick the unlabelled rows most worth labelling next."""
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    with open_examples(pool, options, needs_labels=False) as examples:
        if output:
            check_output_path(output, examples.source.path)
        import numpy as np

        from lstmix.analysis import suggest as selection
        from lstmix.model.folder import load_model

        classifier = load_model(model, device)
        task = classifier.task
        labels = examples.label_columns()
        picks = selection.suggest(classifier, _unlabeled(examples, labels, task.name), count)
    if labels and not picks and pool.is_file():
        with open_examples(pool, options, needs_labels=False) as examples:
            if picks := selection.suggest(classifier, _unlabeled(examples, [], task.name), count):
                warn(f"Every row of {pool} has a label already. Picked as if none had.")
    for warning in examples.warnings:
        warn(warning)
    if not picks:
        raise LstmixError(f"{examples.source.name} holds no text that lacks a label. Check its columns.")
    if len(picks) < count:
        warn(f"There are only {counted(len(picks), 'different text')} to pick from.")

    probabilities = np.array([pick.probabilities for pick in picks])
    if not output and out.is_terminal:
        headings = [examples.table.unit.title(), "Text"]
        show_worksheet(headings, [(pick.key[0], pick.text) for pick in picks], task, probabilities)
        err.print("Pass --output FILE.csv for a file to fill in.")
        return
    kept, label = _kept_columns(examples, labels), "label" if task.is_exclusive else "labels"
    rows = [[pick.key[0], pick.text, None, *(pick.key[1][index] for index in kept)] for pick in picks]
    columns = ["row", "text", label, *(examples.table.columns[index] for index in kept)]
    write_worksheet(output, columns, rows, task, probabilities)
    if output:
        how = "" if task.is_exclusive else ' with lists such as ["a", "b"]'
        err.print(
            f"Wrote {counted(len(rows), 'row')} to {output}. Fill in its column {label!r}{how}, add the rows "
            "to your labelled ones, and train again."
        )


def _unlabeled(examples: Examples, labels: list[int], task: TaskName) -> Iterator[tuple[Row, str]]:
    for row in examples.table.rows:
        if not examples.text(row).strip():
            examples.source.notes.count("Skipped {}: no text.", row[0])
        elif all(is_blank(row[1][index]) for index in labels):
            yield row, examples.text(row, task)


def _kept_columns(examples: Examples, labels: list[int]) -> list[int]:
    """Columns such as an id, which `train` will take for neither text nor labels."""
    table, options = examples.table, examples.source.options
    if table.layout or table.apparent_layout:
        return []
    return [
        index
        for index, name in enumerate(table.columns)
        if index not in (*examples.layout.text, *labels) and not count_known_names([name], options)
    ]
