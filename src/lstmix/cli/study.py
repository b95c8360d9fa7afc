"""`lstmix study`."""

import math
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from lstmix.api import study as job
from lstmix.api.inputs import read_labeled, read_training_data, with_transductive
from lstmix.cli.allocator import keep_freed_memory
from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.cli.recipe_options import Data, Dev, RecipeOptions, TimeBudget, Unlabeled, resumable
from lstmix.core import terminal
from lstmix.core.errors import LstmixError
from lstmix.core.messages import quoted
from lstmix.core.terminal import Display


def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(job.NAMES)}.")],
    data: Data,
    test: Annotated[Path, typer.Option(metavar="PATH", help="Labelled texts on which each run is scored.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables and plots.")],
    unlabeled: Unlabeled = None,
    dev: Dev = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=1_000, help="Runs for each row.")] = 3,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ROWS", help="Train just these rows or curves, such as ml,mixed. Repeatable."),
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(metavar="NUMBERS", help="The points of the curves, such as 200,1000. Repeatable."),
    ] = None,
    is_transductive: Annotated[
        bool, typer.Option("--transductive", help="Train on the test texts too, without their labels.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the rows, and train nothing.")] = False,
    time_budget: TimeBudget = None,
    device: Device = "auto",
    *,
    reading: Reading,
    recipe: RecipeOptions,
) -> None:
    """Run one of the papers' experiments on your data. The same command resumes it."""
    chosen = job.find_study(name)
    points = [_number(word) for word in _words(values)]
    request = recipe.request(time_budget=time_budget)
    options = reading.options
    display = Display()
    inputs = read_training_data([data], unlabeled or [], dev, options, request, display)
    test_set = read_labeled(test, options, "Test", display, inputs.data.task)
    if is_transductive:
        inputs = with_transductive(inputs, test_set.texts)
    plan = job.plan_study(chosen, inputs, request, only=_words(only), values=points)
    if dry_run:
        for row in plan.wanted:
            differences = (f"{key}={value}" for key, value in row.differences(plan.request).items())
            terminal.out.print(f"{row.name:<24} {' '.join(differences)}".rstrip())
        return

    keep_freed_memory()
    with resumable(), display:
        result = job.study(plan, test_set, out, seeds=seeds, device=device, monitor=display)
    first, *others = result.rows[0]
    table = Table(first, *(Column(title, justify="right") for title in others), box=None, pad_edge=False)
    for cells in result.rows:
        table.add_row(*cells.values())
    terminal.out.print(table)
    terminal.out.print(
        "\n".join([*result.remarks, f"The tables and plots are in {out}. Start with results.md."])
    )
    if result.failed:
        raise LstmixError(
            f"The table lacks the runs that failed, for the reasons above: {'; '.join(result.failed)}. "
            "The same command tries them again."
        )


def _words(lists: list[str] | None) -> list[str]:
    return [word.strip() for text in lists or [] for word in text.split(",")]


def _number(word: str) -> float:
    try:
        if math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    raise LstmixError(f"--values takes numbers, such as 200,1000 or 0.1,0.3, and not {quoted(word)}.")
