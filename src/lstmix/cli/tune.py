"""`lstmix tune`."""

import math
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lstmix.cli import console
from lstmix.cli.allocator import keep_freed_memory
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.cli.recipe_options import (
    ConfigFile,
    Data,
    Dev,
    Device,
    Encoder,
    MaxSteps,
    Objective,
    Preset,
    Seed,
    Settings,
    Unlabeled,
    Vectors,
    parse_settings,
    read_recipe,
    read_training_data,
    resumable,
)
from lstmix.config.loading import flatten
from lstmix.core.errors import extra_needed
from lstmix.core.messages import counted
from lstmix.core.terminal import Display

if TYPE_CHECKING:
    from lstmix.experiments.trials import Findings


def tune(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the best model and its settings.")],
    time_budget: Annotated[str, typer.Option(metavar="DURATION", help="How long to search.")] = "1h",
    trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop once the search has this many trials.")
    ] = None,
    unlabeled: Unlabeled = None,
    dev: Dev = None,
    preset: Preset = None,
    config: ConfigFile = None,
    settings: Settings = None,
    objective: Objective = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    max_steps: MaxSteps = None,
    seed: Seed = None,
    device: Device = "auto",
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Search for better settings, and keep the best model. The same command searches on."""
    started = time.monotonic()
    seconds = read_recipe(None, None, None, time_budget=time_budget).training.time_budget or math.inf
    recipe = read_recipe(
        preset,
        config,
        settings,
        objective=objective,
        vectors=vectors,
        encoder=encoder,
        max_steps=max_steps,
        seed=seed,
    )
    with extra_needed("tune"):
        import optuna
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    dataset, held_out = read_training_data(data, unlabeled, dev, options, recipe)

    from lstmix.experiments import trials as search

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    keep_freed_memory()
    with resumable(), Display() as display:
        findings = search.tune(
            dataset,
            held_out,
            recipe,
            out,
            seconds=seconds,
            started=started,
            max_trials=trials,
            fixed={key for key, _ in flatten(parse_settings(settings))},
            device=device,
            monitor=display,
        )
    _print_findings(findings)
    console.out.print(
        f"Saved to {out}. Next:\n"
        f"  lstmix evaluate {shlex.quote(str(out / search.MODEL))} TEST\n"
        f"  lstmix train DATA --config {shlex.quote(str(out / search.BEST))} --out MODEL"
    )


def _print_findings(findings: "Findings") -> None:
    from lstmix.tasks.base import METRIC_NAMES

    lines = [
        f"{counted(findings.n_trials, 'trial')}, {findings.n_pruned:,} stopped early. "
        f"{METRIC_NAMES[findings.metric]} on {findings.n_dev_rows:,} held-out rows:",
        f"  First trial {findings.first:7.2%}",
        f"  Best trial  {findings.best:7.2%}",
    ]
    if findings.settings:
        lines += ["The best trial has:", *(f"  {key} = {value}" for key, value in findings.settings.items())]
        error = math.sqrt(findings.first * (1 - findings.first) / findings.n_dev_rows)
        lines.append(
            f"Chance alone moves a score on so many rows by about {100 * error:.1f} points, and the best of "
            "many trials is partly luck. Check the gain on rows that the search never saw."
        )
    else:
        lines.append("No trial beat the recipe that the search started from.")
    console.out.print("\n".join(lines))
