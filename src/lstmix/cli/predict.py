"""`lstmix predict`: a label for each row of a file of any size."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.cells import cell_len
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from lstmix.cli.data_options import Reading
from lstmix.cli.output_options import Overwrite
from lstmix.cli.recipe_options import Device
from lstmix.core.errors import LstmixError
from lstmix.core.messages import counted, printable
from lstmix.core.terminal import err, out, warn
from lstmix.data import ReadOptions
from lstmix.data.examples import Examples, given_examples, open_examples
from lstmix.data.predictions import Prediction, Score
from lstmix.data.source import STDIN
from lstmix.data.table import cell_text
from lstmix.data.writing import Output, Write, check_output_path, file_writer, json_lines_writer

_ABSTAINED = "(unsure)"
_UNFAMILIAR = "(unfamiliar) "
_NO_LABELS = "(none)"
_MAX_LABEL_WIDTH = 40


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
        warn(*classifier.speed_warnings)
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

    warn(*done.warnings, *layout.notes.sentences("row"))
    if not done.rows:
        warn(f"There are no rows in {examples.source.name}.")
    if done.abstained:
        reason = "" if layout.is_multi_label else f": below {min_confidence:g}"
        if rule := classifier.rule:
            reason = f", to keep {rule.promise}"
        err.print(f"Gave no label to {done.abstained:,} of {counted(done.rows, 'row')}{reason}.")
    if output:
        err.print(f"Wrote {counted(done.rows, 'prediction')} to {output}, from {examples.description}.")
    elif len(examples.table.columns) > 1 or reading.text_column:
        err.print(f"Read {examples.description}.")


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
        return _terminal_writer(output, examples)
    return json_lines_writer(sys.stdout.buffer, output, with_input=bool(output.kept))


@contextmanager
def _with_progress(write: Write, examples: Examples, *, hidden: bool) -> Iterator[Write]:
    bar = Progress(
        TextColumn("{task.fields[n_rows]:,} rows"),
        BarColumn(),
        TimeRemainingColumn(),
        console=err,
        transient=True,
        redirect_stdout=False,
        disable=hidden or not err.is_terminal,
    )
    task = bar.add_task("", total=None, n_rows=0)
    n_rows = 0

    def write_and_count(rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction]) -> None:
        nonlocal n_rows
        write(rows, predictions)
        n_rows += len(rows)
        share = examples.share_read(n_rows)
        bar.update(task, total=share and 1, completed=share, n_rows=n_rows)

    with bar:
        yield write_and_count


@contextmanager
def _terminal_writer(output: Output, examples: Examples) -> Iterator[Write]:
    """A table whose widths follow from the labels, so that no row waits for the last."""
    widest = max(cell_len(printable(label)) for label in [*output.labels, _ABSTAINED])
    width = min(widest, _MAX_LABEL_WIDTH)

    def line(label: object, score: str, text: str = "") -> Text:
        name = Text(printable(label))
        name.truncate(width, overflow="ellipsis", pad=True)
        whole = Text.assemble(name, f"  {score:>6}  ", printable(" ".join(text.split())[: out.width]))
        whole.truncate(out.width, overflow="ellipsis")
        return whole

    def write(rows: Sequence[Sequence[Any]], predictions: Sequence[Prediction]) -> None:
        lines = []
        for cells, prediction in zip(rows, predictions, strict=True):
            chosen = list(zip(prediction.labels, prediction.scores, strict=True))
            given = [(label, f"{score:.1%}") for label, score in chosen]
            nothing = (_NO_LABELS, "") if output.is_multi_label else (_ABSTAINED, f"{prediction.score:.1%}")
            first, *more = given or [nothing]
            shown = map(cell_text, output.narrowed(cells)) if output.kept else [examples.text((0, cells))]
            text = _UNFAMILIAR * prediction.unfamiliar + " | ".join(shown)
            lines += [line(*first, text), *(line(*pair) for pair in more)]
            others = [pair for pair in prediction.top if pair not in chosen]
            if not (given or others or output.is_multi_label):
                others = [Score(str(prediction.best_guess), prediction.score)]
            lines += [Text(line(other, f"{score:.1%}").plain, style="dim") for other, score in others]
        out.print(Text("\n").join(lines))

    heading = " | ".join(output.narrowed(output.table.columns)) if output.kept else "Text"
    out.print(line("Label", "Score", heading), style="bold")
    yield write
