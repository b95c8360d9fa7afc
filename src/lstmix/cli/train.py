"""`lstmix train`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lstmix.api import torchrun
from lstmix.api.inputs import read_training_data, read_transductive, with_transductive
from lstmix.cli.allocator import keep_freed_memory
from lstmix.cli.data_options import Reading
from lstmix.cli.recipe_options import Dev, Device, Encoder, Objective, Recipe, TimeBudget, Unlabeled
from lstmix.core import terminal
from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.messages import counted, duration, for_shell
from lstmix.core.terminal import Display
from lstmix.data.label_names import read_label_names

if TYPE_CHECKING:
    from lstmix.model.record import Record


def train(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="Labelled texts: a table, or a folder for each class. In several, a later label wins.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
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
    time_budget: TimeBudget = None,
    device: Device = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model or run.")] = False,
    *,
    reading: Reading,
    recipe: Recipe,
) -> None:
    """Train a classifier and write its model folder."""
    started = time.monotonic()
    keep_freed_memory()
    if torchrun.is_one_of_several():
        files = [*data, *(unlabeled or []), to_label, dev, label_names, earlier]
        is_leader, device = torchrun.meet(device, list(filter(None, files)))
        if not is_leader:
            torchrun.follow(device)
            return
    config = recipe.build(objective, encoder=encoder, time_budget=time_budget)
    from lstmix.model.folder import load_model

    first = load_model(earlier, device, whole=True) if earlier else None
    options = first.record.completed(reading.options) if first else reading.options
    display = Display()
    names = read_label_names(label_names, options) if label_names else None
    inputs = read_training_data(data, unlabeled or [], dev, options, config, display, has_names=bool(names))
    if to_label:
        inputs = with_transductive(inputs, read_transductive(to_label, options, inputs, display))
    from lstmix.api.train import Origin, can_resume, train_to_folder

    origin = Origin(names, first, recipe.given.keys())
    try:
        with display:
            training = train_to_folder(
                inputs,
                config,
                out,
                resume=resume,
                overwrite=overwrite,
                device=device,
                monitor=display,
                started=started,
                origin=origin,
            )
    except KeyboardInterrupt:
        terminal.err.print(f"Stopped. To go on:\n  {_resume_command()}")
        raise typer.Exit(130) from None
    except WriteError as error:
        if can_resume(out):
            raise LstmixError(f"{error} Then go on with:\n  {_resume_command()}") from error
        raise
    _print_summary(training.model.record, out)


def _resume_command() -> str:
    if torchrun.is_one_of_several():
        return "the same torchrun command, with --resume"
    return for_shell("lstmix", *(word for word in sys.argv[1:] if word != "--resume"), "--resume")


def _print_summary(record: "Record", out: Path) -> None:
    from lstmix.model.record import TRANSDUCTIVE

    summary = record.summary
    kept = f", and kept step {summary.kept_step:,}" * (summary.kept_step != summary.n_steps)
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
    lines += [
        f"Saved to {out}. Next:",
        f'  lstmix predict {for_shell(out)} --text "{record.make_task().example}"',
    ]
    terminal.out.print("\n".join(lines))
