"""`lstmix presets`."""

from typing import Annotated

import typer

from lstmix.config.loading import as_toml, build_config, flatten, preset_names, preset_notes


def presets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The preset to print.")] = None,
) -> None:
    """List the presets, or print one as a file that --config takes."""
    if name is None:
        width = max(map(len, preset_names()))
        typer.echo("\n".join(f"{name:<{width}}  {preset_notes(name)[0]}" for name in preset_names()))
        return
    settings = dict(flatten(build_config(name).to_json()))
    typer.echo("".join(f"# {line}\n" for line in preset_notes(name)) + "\n" + as_toml(settings), nl=False)
