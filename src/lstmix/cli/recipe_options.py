"""The options that every command that trains shares."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from lstmix.config.request import Request, build_request
from lstmix.core import terminal
from lstmix.core.errors import LstmixError

_PAPERS = "The papers' methods"


def recipe_option(metavar: str, help: str, *names: str, panel: str = "Recipe") -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="Labelled texts: a table, or a folder for each class.")
]
DataFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...",
        help="Labelled texts: a table, or a folder for each class. In several, a later label wins.",
    ),
]
Guessed = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Labels that a program or a language model gave. Repeatable."),
]
Unlabeled = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Texts without labels. Repeatable.")
]
Dev = Annotated[
    Path | None, typer.Option(metavar="PATH", help="Labelled texts to score on, in place of held-out rows.")
]

Objective = Annotated[
    str | None,
    recipe_option(
        "NAME",
        "The losses: ml (cross-entropy alone), that with at (adversarial), em (entropy) or vat "
        "(virtual adversarial), or mixed (all four).",
        panel=_PAPERS,
    ),
]
Encoder = Annotated[
    str | None,
    recipe_option(
        "NAME",
        "The sentence encoder to learn from: auto (the default, which downloads one), none, "
        "a Hugging Face name or a folder.",
    ),
]
Prefer = Annotated[
    str | None,
    recipe_option(
        "AIM", "accuracy (the default) may save the encoder too, for second opinions. speed never does."
    ),
]
TimeBudget = Annotated[str | None, recipe_option("DURATION", "Fit each training run into, say, 90s or 10m.")]


@dataclass(frozen=True)
class RecipeOptions:
    preset: Annotated[
        str | None, recipe_option("NAME", "A paper's recipe. `lstmix presets` lists them.", panel=_PAPERS)
    ] = None
    config: Annotated[Path | None, recipe_option("FILE.toml", "Settings to lay over the recipe.")] = None
    settings: Annotated[list[str] | None, recipe_option("KEY=VALUE", "One setting. Repeatable.", "--set")] = (
        None
    )
    vectors: Annotated[
        str | None,
        recipe_option(
            "SOURCE",
            "Word vectors in place of the encoder's: word2vec, learned from your text; random; or a file.",
        ),
    ] = None
    max_steps: Annotated[int | None, recipe_option("N", "Take at most this many steps.")] = None
    seed: Annotated[int | None, recipe_option("N", "The same seed gives the same model.")] = None

    @property
    def given(self) -> dict[str, Any]:
        """What `--set` gave, by key."""
        return dict(map(_setting, self.settings or []))

    def request(self, objective: str | None = None, **more: Any) -> Request:
        shortcuts = {"vectors": self.vectors, "max_steps": self.max_steps, "seed": self.seed}
        return build_request(self.preset, self.config, self.given, objective, **shortcuts, **more)


@contextmanager
def resumable() -> Iterator[None]:
    """Around work that keeps what it has done."""
    try:
        yield
    except KeyboardInterrupt:
        terminal.err.print("Stopped. The same command goes on from here.")
        raise typer.Exit(130) from None


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise LstmixError(f"--set takes KEY=VALUE, such as network.hidden_width=256, and not {text!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()
