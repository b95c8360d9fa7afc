"""`lstmix presets`."""

from typing import Annotated

import typer

from lstmix.config.dotted import as_toml
from lstmix.config.files import preset_names, preset_notes
from lstmix.config.request import build_request


def presets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The preset to print.")] = None,
) -> None:
    """List the presets, or print one as a file that --config takes."""
    if name is None:
        width = max(map(len, preset_names()))
        typer.echo("\n".join(f"{name:<{width}}  {preset_notes(name)[0]}" for name in preset_names()))
        return
    settings = build_request(name).spelled_out
    typer.echo("".join(f"# {line}\n" for line in preset_notes(name)) + "\n" + as_toml(settings), nl=False)
