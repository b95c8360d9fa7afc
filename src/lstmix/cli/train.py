"""`lstmix train`."""

import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lstmix.api import torchrun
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
    TimeBudget,
    Unlabeled,
    Vectors,
    read_recipe,
    read_training_data,
)
from lstmix.core.errors import LstmixError, WriteError
from lstmix.core.terminal import Display

if TYPE_CHECKING:
    from lstmix.model.record import Record

_EXAMPLES = {"relation": "The <e1>storm</e1> caused a <e2>flood</e2>."}


def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    unlabeled: Unlabeled = None,
    dev: Dev = None,
    preset: Preset = None,
    config: ConfigFile = None,
    settings: Settings = None,
    objective: Objective = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    time_budget: TimeBudget = None,
    max_steps: MaxSteps = None,
    seed: Seed = None,
    device: Device = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier model or run.")] = False,
    text_columns: TextColumns = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Train a classifier and write its model folder."""
    started = time.monotonic()
    if torchrun.is_follower():
        torchrun.follow(device)
        return
    recipe = read_recipe(
        preset,
        config,
        settings,
        objective=objective,
        vectors=vectors,
        encoder=encoder,
        time_budget=time_budget,
        max_steps=max_steps,
        seed=seed,
    )
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    dataset, held_out = read_training_data(data, unlabeled, dev, options, recipe)

    from lstmix.model.destination import check_destination
    from lstmix.model.folder import save_model
    from lstmix.training import pipeline as run
    from lstmix.training.workspace import describe_run, open_workspace

    keep_freed_memory()
    description = describe_run(dataset, held_out, recipe)
    with open_workspace(out, description, resume=resume, overwrite=overwrite) as workspace:
        try:
            with torchrun.leading(device) as trainer, Display() as display:
                model = run.train(
                    dataset,
                    held_out,
                    recipe,
                    device=device,
                    monitor=display,
                    workspace=workspace,
                    started=started,
                    trainer=trainer,
                )
            check_destination(out, overwrite=True)  # Files may have been put there while we trained.
            save_model(model, out)
        except (KeyboardInterrupt, LstmixError) as error:
            again = shlex.join(["lstmix", *(word for word in sys.argv[1:] if word != "--resume"), "--resume"])
            again = "the same torchrun command, with --resume" if torchrun.is_one_of_several() else again
            if isinstance(error, KeyboardInterrupt):
                console.err.print(f"Stopped. To go on:\n  {again}")
                raise typer.Exit(130) from None
            if workspace.has_progress and isinstance(error, WriteError):
                raise LstmixError(f"{error} Then go on with:\n  {again}") from error
            raise
    _print_summary(model.record, out)


def _print_summary(record: "Record", out: Path) -> None:
    from lstmix.training.plan import duration

    summary, example = record.summary, _EXAMPLES.get(record.task, "Some text to classify")
    kept = f", and kept step {summary.kept_step:,}" * (summary.kept_step != summary.n_steps)
    lines = [
        f"Trained for {summary.n_steps:,} steps in {duration(summary.seconds)} on {summary.device}{kept}."
    ]
    if scores := summary.comparison:
        lines.append(f"{scores.title}:")
        lines += [f"  {name:<16} {value:6.1%}" for name, value in scores.scores.items()]
        lines.append(scores.verdict)
    else:
        lines.append("No rows were held out, so the model is neither scored nor calibrated.")
    lines += [
        f"Saved to {out}. Next:",
        f'  lstmix predict {shlex.quote(str(out))} --text "{example}"',
    ]
    console.out.print("\n".join(lines))
