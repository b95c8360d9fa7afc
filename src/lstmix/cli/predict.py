"""`lstmix predict`: a label for each row of a file of any size."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.cli.output_options import Overwrite
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted
from lstmix.data import ReadOptions
from lstmix.data.examples import Examples, given_examples, open_examples
from lstmix.data.source import STDIN
from lstmix.data.writing import Output, Write, check_output_path, file_writer, json_lines_writer


def predict(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    path: Annotated[
        Path | None, typer.Argument(help="A file or folder of texts, or - for standard input.")
    ] = None,
    texts: Annotated[
        list[str] | None, typer.Option("--text", help="A text to label, in place of PATH. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the input's columns and the predictions to a .csv, .xlsx, .parquet or .jsonl file.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    keep_column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Write only this of the input's columns. Repeatable."),
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Also give the N likeliest labels, with scores.")
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, metavar="P", help="Give no label whose score is below P.")
    ] = 0.0,
    device: Device = "auto",
    *,
    reading: Reading,
) -> None:
    """Label texts: one prediction for each row, in order."""
    from lstmix.api.classify import classify_table, output_for
    from lstmix.model.folder import load_model

    classifier = load_model(model, device)
    with _open_input(path, texts, classifier.record.completed(reading.options)) as examples:
        if output:
            check_output_path(output, *([] if texts else [examples.source.path]), overwrite=overwrite)
        _warn(*classifier.speed_warnings)
        layout = output_for(
            classifier, examples, top_k=top_k, min_confidence=min_confidence, keep_columns=keep_column or ()
        )
        with (
            _open_writer(output, layout, examples, overwrite=overwrite) as write,
            _with_progress(write, examples, hidden=not output and sys.stdout.isatty()) as write_and_count,
        ):
            done = classify_table(
                classifier, examples, write_and_count, top_k=layout.top_k, min_confidence=min_confidence
            )

    _warn(*done.warnings, *layout.notes.sentences("row"))
    if not done.rows:
        _warn(f"There are no rows in {examples.source.name}.")
    if done.abstained:
        reason = "" if layout.is_multi_label else f": below {min_confidence:g}"
        if rule := classifier.rule:
            reason = f", to keep {rule.promise}"
        _say(f"Gave no label to {done.abstained:,} of {counted(done.rows, 'row')}{reason}.")
    if output:
        _say(f"Wrote {counted(done.rows, 'prediction')} to {output}, from {examples.description}.")
    elif len(examples.table.columns) > 1 or reading.text_column:
        _say(f"Read {examples.description}.")


def _open_input(
    path: Path | None, texts: list[str] | None, options: ReadOptions
) -> AbstractContextManager[Examples]:
    if texts and path:
        raise LstmixError(
            f"Pass either a file or --text, not both. If {path} is part of a text, quote the text."
        )
    if texts:
        return given_examples(texts, "--text")
    if not path and sys.stdin.isatty():
        raise LstmixError('There is nothing to label. Pass a file, or --text "some text".')
    return open_examples(path or STDIN, options, needs_labels=False)


def _open_writer(
    path: Path | None, output: Output, examples: Examples, *, overwrite: bool
) -> AbstractContextManager[Write]:
    if path:
        return file_writer(path, output, overwrite=overwrite)
    if sys.stdout.isatty():
        from lstmix.cli.predict_display import terminal_writer

        return terminal_writer(output, examples)
    return json_lines_writer(sys.stdout.buffer, output, with_input=bool(output.kept))


def _with_progress(write: Write, examples: Examples, *, hidden: bool) -> AbstractContextManager[Write]:
    if hidden or not sys.stderr.isatty():
        return nullcontext(write)
    from lstmix.cli.predict_display import with_progress

    return with_progress(write, examples)


def _warn(*messages: str) -> None:
    if messages:
        from lstmix.core.terminal import warn  # Only now, as rich is slow to import.

        warn(*messages)


def _say(message: str) -> None:
    from lstmix.core.terminal import err

    err.print(message)
