"""`lstmix tune`."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lstmix.api.inputs import read_training_data
from lstmix.cli.allocator import keep_freed_memory
from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.cli.recipe_options import (
    Data,
    Dev,
    Encoder,
    Objective,
    Prefer,
    RecipeOptions,
    Unlabeled,
    resumable,
)
from lstmix.config.request import build_request
from lstmix.core import terminal
from lstmix.core.errors import extra_needed
from lstmix.core.messages import counted, for_shell
from lstmix.core.terminal import Display

if TYPE_CHECKING:
    from lstmix.api.tune import Findings


def tune(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the best model and its settings.")],
    time_budget: Annotated[str, typer.Option(metavar="DURATION", help="How long to search.")] = "1h",
    trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop once the search has this many trials.")
    ] = None,
    unlabeled: Unlabeled = None,
    dev: Dev = None,
    objective: Objective = None,
    encoder: Encoder = None,
    prefer: Prefer = None,
    device: Device = "auto",
    *,
    reading: Reading,
    recipe: RecipeOptions,
) -> None:
    """Search for better settings, and keep the best model. The same command searches on."""
    started = time.monotonic()
    seconds = build_request(time_budget=time_budget).said["training.time_budget"] or math.inf
    request = recipe.request(objective, encoder=encoder, prefer=prefer)
    with extra_needed("tune"):
        import optuna
    from lstmix.api import tune as job

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    keep_freed_memory()
    options = reading.options
    with resumable(), Display() as display:
        inputs = read_training_data([data], unlabeled or [], dev, options, request, display)
        findings = job.tune(
            inputs,
            request,
            out,
            seconds=seconds,
            max_trials=trials,
            fixed=recipe.given,
            device=device,
            monitor=display,
            started=started,
        )
    _print_findings(findings)
    terminal.out.print(
        f"Saved to {out}. Next:\n"
        f"  lstmix evaluate {for_shell(findings.model)} TEST\n"
        f"  lstmix train DATA --config {for_shell(findings.config)} --out MODEL"
    )


def _print_findings(findings: "Findings") -> None:
    from lstmix.tasks.base import metric_name

    lines = [
        f"{counted(findings.n_trials, 'trial')}, {findings.n_pruned:,} stopped early. "
        f"{metric_name(findings.metric)} on {findings.n_dev_rows:,} held-out rows:",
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
    terminal.out.print("\n".join(lines))
