"""`lstmix study`."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from lstmix.cli import console
from lstmix.cli.allocator import keep_freed_memory
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.cli.recipe_options import (
    ConfigFile,
    Data,
    Dev,
    Device,
    MaxSteps,
    Preset,
    Settings,
    TimeBudget,
    Unlabeled,
    Vectors,
    announced,
    read_recipe,
    read_training_data,
    recipe_option,
    resumable,
)
from lstmix.config.loading import updated
from lstmix.config.schema import Config, TrainingConfig
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import quoted
from lstmix.core.terminal import Display
from lstmix.data import Dataset, read_dataset
from lstmix.experiments.grid import Setup, picked
from lstmix.experiments.studies import STUDIES


def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(STUDIES)}.")],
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
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the rows, and train nothing.")] = False,
    preset: Preset = None,
    config: ConfigFile = None,
    settings: Settings = None,
    vectors: Vectors = None,
    time_budget: TimeBudget = None,
    max_steps: MaxSteps = None,
    seed: Annotated[int | None, recipe_option("N", "The first seed.")] = None,
    device: Device = "auto",
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Run one of the papers' experiments on your data. The same command resumes it."""
    if name not in STUDIES:
        raise LstmixError(f"There is no study {quoted(name)}. Choose one of: {', '.join(STUDIES)}.")
    points = [_number(word) for word in _words(values)]
    recipe = read_recipe(
        preset, config, settings, vectors=vectors, time_budget=time_budget, max_steps=max_steps, seed=seed
    )
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    dataset, held_out = read_training_data(data, unlabeled, dev, options, recipe)
    test_set = announced(read_dataset(test, options, dataset.task), "Test")
    sized = _sizer(recipe, dataset, held_out)
    rows = STUDIES[name].grid(Setup(recipe, sized, len(dataset.texts), len(dataset.unlabeled), points))
    wanted = picked(rows, _words(only))
    if dry_run:
        for row in wanted:
            differences = (f"{key}={value}" for key, value in row.differences(recipe).items())
            console.out.print(f"{row.name:<24} {' '.join(differences)}".rstrip())
        return

    with extra_needed("report"):
        from lstmix.experiments.report import gains, shown
        from lstmix.experiments.study import run_study

    keep_freed_memory()
    with resumable(), Display() as display:
        lines, failed = run_study(
            STUDIES[name], rows, wanted, dataset, held_out, test_set, recipe, out,
            n_seeds=seeds, device=device, monitor=display,
        )  # fmt: skip
    first, *others = shown(lines[0])
    table = Table(first, *(Column(title, justify="right") for title in others), box=None, pad_edge=False)
    for line in lines:
        table.add_row(*shown(line).values())
    console.out.print(table)
    console.out.print(
        "\n".join([*gains(lines), f"The tables and plots are in {out}. Start with results.md."])
    )
    if failed:
        raise LstmixError(
            f"The table lacks the runs that failed, for the reasons above: {'; '.join(failed)}. "
            "The same command tries them again."
        )


def _sizer(
    recipe: Config, data: Dataset, dev: Dataset | None
) -> Callable[[Mapping[str, Any]], TrainingConfig]:
    from lstmix.core.progress import Monitor
    from lstmix.training.corpus import build_corpus
    from lstmix.training.plan import make_plan

    corpus = cache(lambda: build_corpus(data, dev, recipe, Monitor()))
    return lambda settings: make_plan(updated(recipe, settings), corpus()).config.training


def _words(lists: list[str] | None) -> list[str]:
    return [word.strip() for text in lists or [] for word in text.split(",")]


def _number(word: str) -> float:
    try:
        if math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    raise LstmixError(f"--values takes numbers, such as 200,1000 or 0.1,0.3, and not {quoted(word)}.")
