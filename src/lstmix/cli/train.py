"""`lstmix train`."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lstmix.api import torchrun
from lstmix.api.guessed import read_guessed, with_guessed
from lstmix.api.inputs import read_training_data, read_transductive, with_earlier, with_transductive
from lstmix.cli.allocator import keep_freed_memory
from lstmix.cli.data_options import Reading
from lstmix.cli.device_option import Device
from lstmix.cli.recipe_options import (
    Dev,
    Encoder,
    Guessed,
    Objective,
    Prefer,
    RecipeOptions,
    TimeBudget,
    Unlabeled,
)
from lstmix.core import terminal
from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.messages import counted, duration, for_shell
from lstmix.core.terminal import Display
from lstmix.data.label_names import read_label_names

if TYPE_CHECKING:
    from lstmix.api.train import Destination, Training


def train(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="Labelled texts: a table, or a folder for each class. In several, a later label wins.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="The model folder to write. Required, but for a dry run."),
    ] = None,
    unlabeled: Unlabeled = None,
    to_label: Annotated[
        Path | None,
        typer.Option(
            "--transductive",
            metavar="PATH",
            help="The texts that the model is to label, to learn from too. Their labels are not read.",
        ),
    ] = None,
    dev: Dev = None,
    weight_column: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="The column that says how much each row's label counts, from 0 up."
        ),
    ] = None,
    guessed: Guessed = None,
    label_names: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Learn from the labels' names: one on each line, then optionally a tab and a description.",
        ),
    ] = None,
    earlier: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Go on from this model.")
    ] = None,
    objective: Objective = None,
    encoder: Encoder = None,
    prefer: Prefer = None,
    time_budget: TimeBudget = None,
    device: Device = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model or run.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan, and train, download and write nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With --dry-run, print the plan as JSON.")] = False,
    *,
    reading: Reading,
    recipe: RecipeOptions,
) -> None:
    """Train a classifier and write its model folder."""
    started = time.monotonic()
    if not (out or dry_run):
        raise LstmixError("Missing option '--out'. Name the model folder to write, or pass --dry-run.")
    if as_json and not dry_run:
        raise LstmixError("--json prints the plan of a dry run. Pass --dry-run too.")
    keep_freed_memory()
    member = None
    if torchrun.is_one_of_several() and not dry_run:
        files = [*data, *(unlabeled or []), *(guessed or []), to_label, dev, label_names, earlier]
        member = torchrun.join(device, list(filter(None, files)))
        device = member.device
        if member.rank:
            torchrun.follow(member)
            return
    request = recipe.request(objective, encoder=encoder, prefer=prefer, time_budget=time_budget)
    from lstmix.model.folder import load_model

    first = load_model(earlier, device, whole=True) if earlier else None
    options = first.record.completed(reading.options) if first else reading.options
    options = replace(options, weight_column=weight_column)
    display = Display()
    names = read_label_names(label_names, options) if label_names else None
    inputs = read_training_data(data, unlabeled or [], dev, options, request, display, has_names=bool(names))
    inputs = replace(inputs, names=names)
    if to_label:
        inputs = with_transductive(inputs, read_transductive(to_label, options, inputs, display))
    if guessed:
        inputs = with_guessed(inputs, read_guessed(guessed, options, inputs.data, display), display)
    if first:
        inputs = with_earlier(inputs, first)
    from lstmix.api import train as job

    destination = job.Destination(out, resume, overwrite) if out else None
    if dry_run or not destination:
        plan = job.plan(inputs, request, device=device, destination=destination)
        terminal.warn(*plan.warnings)
        terminal.out.print(json.dumps(plan.to_dict(), indent=2) if as_json else str(plan))
        return
    with _resumable(destination), display:
        training = job.train_to_folder(
            inputs, request, destination, device=device, monitor=display, started=started, leader=member
        )
    _print_summary(training, destination.out)


@contextmanager
def _resumable(destination: "Destination") -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        terminal.err.print(f"Stopped. To go on:\n  {_resume_command()}")
        raise typer.Exit(130) from None
    except WriteError as error:
        if destination.can_resume:
            raise LstmixError(f"{error} Then go on with:\n  {_resume_command()}") from error
        raise


def _resume_command() -> str:
    if torchrun.is_one_of_several():
        return "the same torchrun command, with --resume"
    return for_shell("lstmix", *(word for word in sys.argv[1:] if word != "--resume"), "--resume")


def _print_summary(training: "Training", out: Path) -> None:
    from lstmix.model.record import TRANSDUCTIVE

    model = training.model
    summary = model.record.summary
    kept = f", and kept step {summary.kept_step:,}" * (summary.kept_step != model.history[-1]["step"])
    steps = counted(summary.n_steps, "step")
    lines = [f"Trained for {steps} in {duration(summary.seconds)} on {summary.device}{kept}."]
    if summary.transductive:
        lines.append(TRANSDUCTIVE)
    if scores := summary.comparison:
        lines.append(f"{scores.title}:")
        lines += [f"  {name:<16} {value:6.1%}" for name, value in scores.scores.items()]
        lines += [scores.uncertainty, scores.verdict]
    else:
        lines.append(
            summary.unmeasured or "No rows were held out, so the model is neither scored nor calibrated."
        )
    lines += _second_opinion_lines(training)
    lines += [
        f"Saved to {out}. Next:",
        f'  lstmix predict {for_shell(out)} --text "{model.task.example}"',
    ]
    terminal.out.print("\n".join(lines))


def _second_opinion_lines(training: "Training") -> list[str]:
    summary = training.model.record.summary
    if not (summary.second_opinion and summary.comparison and training.speeds):
        return []
    second = summary.second_opinion
    speeds = training.speeds
    return [
        f"The encoder gives a second opinion on about {second.share:.0%} of texts:",
        f"  With it     {summary.comparison.model:6.1%}, at about {speeds.paired:,.0f} texts a second",
        f"  Without it  {second.small_score:6.1%}, at about {speeds.small:,.0f}",
        "--prefer speed trains a model that needs none.",
    ]
