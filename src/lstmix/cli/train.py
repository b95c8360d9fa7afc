"""`lstmix train`."""

import shlex
import sys
import time
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lstmix.cli import console
from lstmix.cli.allocator import keep_freed_memory
from lstmix.cli.data_options import Encoding, Format, LabelColumn, LabelSeparator, TextColumns, read_options
from lstmix.cli.progress import Display
from lstmix.config import Config
from lstmix.data import Dataset, ReadOptions, read_dataset, read_unlabeled
from lstmix.errors import LstmixError
from lstmix.presets import build_config, preset_names

if TYPE_CHECKING:
    from lstmix.model.record import Record

# About 30 million tokens, which is more than a default run reads even once.
_MAX_UNLABELED_CHARACTERS = 150_000_000
_UNLABELED_CHARACTERS_PER_SECOND = 170_000
_EXAMPLES = {"relation": "The <e1>storm</e1> caused a <e2>flood</e2>."}


def _recipe(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Recipe", show_default=False)


def train(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Labelled texts: a table, or a folder for each class.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    unlabeled: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Texts without labels. Repeatable.")
    ] = None,
    dev: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Labelled texts to score on, in place of held-out rows."),
    ] = None,
    preset: Annotated[str | None, _recipe("NAME", f"One of {', '.join(preset_names())}.")] = None,
    config: Annotated[Path | None, _recipe("FILE.toml", "Settings to lay over the preset.")] = None,
    settings: Annotated[list[str] | None, _recipe("KEY=VALUE", "One setting. Repeatable.", "--set")] = None,
    objective: Annotated[str | None, _recipe("NAME", "ml, at, em, vat or mixed (the default).")] = None,
    vectors: Annotated[
        str | None, _recipe("SOURCE", "word2vec (the default), random, or a file of vectors.")
    ] = None,
    encoder: Annotated[
        str | None,
        _recipe("NAME", "A Hugging Face sentence encoder, by name or folder, to join the teacher."),
    ] = None,
    time_budget: Annotated[
        str | None, _recipe("DURATION", "Fit the whole run into, say, 90s or 10m.")
    ] = None,
    max_steps: Annotated[int | None, _recipe("N", "Take at most this many steps.")] = None,
    seed: Annotated[int | None, _recipe("N", "The same seed gives the same model.")] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or mps.")] = "auto",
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
    named = {
        "vectors.source": vectors,
        "teacher.encoder": encoder,
        "training.time_budget": time_budget,
        "training.max_steps": max_steps,
        "training.seed": seed,
    }
    given = dict(map(_setting, settings or [])) | {
        key: value for key, value in named.items() if value is not None
    }
    recipe = build_config(preset, config, given, objective)
    options = read_options(text_columns, label_column, format, encoding, label_separator)
    dataset = _read(data, unlabeled or [], options, recipe)
    held_out = _announced(read_dataset(dev, options, dataset.task), "Dev") if dev else None

    from lstmix.model.destination import check_destination
    from lstmix.model.folder import save_model
    from lstmix.training import run
    from lstmix.training.workspace import describe_run, open_workspace

    keep_freed_memory()
    description = describe_run(dataset, held_out, recipe)
    with open_workspace(out, description, resume=resume, overwrite=overwrite) as workspace:
        try:
            with Display() as display:
                model = run.train(
                    dataset,
                    held_out,
                    recipe,
                    device=device,
                    monitor=display,
                    workspace=workspace,
                    started=started,
                )
            check_destination(out, overwrite=True)  # Files may have been put there while we trained.
            save_model(model, out)
        except (KeyboardInterrupt, LstmixError) as error:
            again = shlex.join(["lstmix", *(word for word in sys.argv[1:] if word != "--resume"), "--resume"])
            if isinstance(error, KeyboardInterrupt):
                console.err.print(f"Stopped. To go on:\n  {again}")
                raise typer.Exit(130) from None
            if workspace.has_progress and isinstance(error.__cause__, OSError):
                raise LstmixError(f"{error} Then go on with:\n  {again}") from error
            raise
    _print_summary(model.record, out)


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise LstmixError(f"--set takes KEY=VALUE, such as network.hidden_width=256, and not {text!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def _read(data: Path, unlabeled: list[Path], options: ReadOptions, config: Config) -> Dataset:
    dataset = _announced(read_dataset(data, options), "Data")
    if not unlabeled:
        return dataset
    budget = config.training.time_budget
    limit = round(budget * _UNLABELED_CHARACTERS_PER_SECOND) if budget else _MAX_UNLABELED_CHARACTERS
    # --format describes the labelled file; the unlabelled ones are often plain text.
    more = read_unlabeled(
        unlabeled,
        replace(options, format=None),
        max_characters=limit,
        seed=config.training.seed,
        task=dataset.task,
    )
    return replace(dataset, unlabeled=dataset.unlabeled + _announced(more, "Unlabelled").unlabeled)


def _announced(dataset: Dataset, role: str) -> Dataset:
    counts = {"labelled": len(dataset.texts), "unlabelled": len(dataset.unlabeled)}
    rows = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count) or "no"
    console.err.print(f"{role}: {rows} texts ({dataset.description}).")
    for warning in dataset.warnings:
        console.warn(warning)
    return dataset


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
