"""What `lstmix predict` shows on a terminal. A pipe needs none of it, and rich is slow to import."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from lstmix.core.messages import printable
from lstmix.core.terminal import err, out
from lstmix.data.examples import Examples
from lstmix.data.predictions import Prediction, Score
from lstmix.data.table import cell_text
from lstmix.data.writing import Output, Write

_ABSTAINED = "(unsure)"
_UNFAMILIAR = "(unfamiliar) "
_NO_LABELS = "(none)"
_MAX_LABEL_WIDTH = 40


@contextmanager
def with_progress(write: Write, examples: Examples) -> Iterator[Write]:
    bar = Progress(
        TextColumn("{task.fields[n_rows]:,} rows"),
        BarColumn(),
        TimeRemainingColumn(),
        console=err,
        transient=True,
        redirect_stdout=False,
        disable=not err.is_terminal,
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
def terminal_writer(output: Output, examples: Examples) -> Iterator[Write]:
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
