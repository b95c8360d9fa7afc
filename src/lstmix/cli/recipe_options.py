"""The options that every command that trains shares, and the recipe and data that they describe."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from lstmix.cli import console
from lstmix.config.loading import build_config
from lstmix.config.schema import Config
from lstmix.core.errors import LstmixError
from lstmix.data import Dataset, ReadOptions, read_dataset, read_unlabeled

# About 30 million tokens, which is more than a default run reads even once.
_MAX_UNLABELED_CHARACTERS = 150_000_000
_UNLABELED_CHARACTERS_PER_SECOND = 170_000


def recipe_option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Recipe", show_default=False)


Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="Labelled texts: a table, or a folder for each class.")
]
Unlabeled = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Texts without labels. Repeatable.")
]
Dev = Annotated[
    Path | None, typer.Option(metavar="PATH", help="Labelled texts to score on, in place of held-out rows.")
]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or mps.")]

Preset = Annotated[str | None, recipe_option("NAME", "A paper's recipe. `lstmix presets` lists them.")]
ConfigFile = Annotated[Path | None, recipe_option("FILE.toml", "Settings to lay over the preset.")]
Settings = Annotated[list[str] | None, recipe_option("KEY=VALUE", "One setting. Repeatable.", "--set")]
Objective = Annotated[str | None, recipe_option("NAME", "ml, at, em, vat or mixed (the default).")]
Vectors = Annotated[
    str | None, recipe_option("SOURCE", "word2vec (the default), random, or a file of vectors.")
]
Encoder = Annotated[
    str | None,
    recipe_option("NAME", "A Hugging Face sentence encoder, by name or folder, to join the teacher."),
]
TimeBudget = Annotated[str | None, recipe_option("DURATION", "Fit each training run into, say, 90s or 10m.")]
MaxSteps = Annotated[int | None, recipe_option("N", "Take at most this many steps.")]
Seed = Annotated[int | None, recipe_option("N", "The same seed gives the same model.")]


def read_recipe(
    preset: str | None,
    file: Path | None,
    settings: list[str] | None,
    *,
    objective: str | None = None,
    vectors: str | None = None,
    encoder: str | None = None,
    time_budget: str | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
) -> Config:
    named = {
        "vectors.source": vectors,
        "teacher.encoder": encoder,
        "training.time_budget": time_budget,
        "training.max_steps": max_steps,
        "training.seed": seed,
    }
    given = {key: value for key, value in named.items() if value is not None}
    return build_config(preset, file, parse_settings(settings) | given, objective)


def read_training_data(
    data: Path, unlabeled: list[Path] | None, dev: Path | None, options: ReadOptions, config: Config
) -> tuple[Dataset, Dataset | None]:
    """The data with as much of the unlabelled text as the run can use, and the dev set."""
    dataset = announced(read_dataset(data, options), "Data")
    if unlabeled:
        budget = config.training.time_budget
        usual = round(budget * _UNLABELED_CHARACTERS_PER_SECOND) if budget else _MAX_UNLABELED_CHARACTERS
        # --format describes the labelled file; the unlabelled ones are often plain text.
        is_alike = data.suffix in (".csv", ".tsv") and all(path.suffix == data.suffix for path in unlabeled)
        more = read_unlabeled(
            unlabeled,
            options if is_alike else replace(options, format=None),
            max_characters=config.text.unlabeled_characters or usual,
            seed=config.training.seed,
            task=dataset.task,
        )
        dataset = replace(dataset, unlabeled=dataset.unlabeled + announced(more, "Unlabelled").unlabeled)
    return dataset, announced(read_dataset(dev, options, dataset.task), "Dev") if dev else None


def announced(dataset: Dataset, role: str) -> Dataset:
    counts = {"labelled": len(dataset.texts), "unlabelled": len(dataset.unlabeled)}
    rows = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count) or "no"
    console.err.print(f"{role}: {rows} texts ({dataset.description}).")
    for warning in dataset.warnings:
        console.warn(warning)
    return dataset


@contextmanager
def resumable() -> Iterator[None]:
    """Around work that keeps what it has done."""
    try:
        yield
    except KeyboardInterrupt:
        console.err.print("Stopped. The same command goes on from here.")
        raise typer.Exit(130) from None


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    return dict(map(_setting, settings or []))


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise LstmixError(f"--set takes KEY=VALUE, such as network.hidden_width=256, and not {text!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()
