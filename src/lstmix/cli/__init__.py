"""The `lstmix` command. Each command imports its heavy parts when it runs, so that `--help` is quick."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from lstmix.api.torchrun import is_one_of_several
from lstmix.cli.groups import with_groups
from lstmix.cli.signals import terminating_tidily
from lstmix.cli.stdout import prepare_stdout
from lstmix.cli.windows import with_expanded_paths
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import command_terms
from lstmix.core.version import VERSION

# Each is a function, in a module of the same name.
_COMMANDS = (
    *("train", "predict", "evaluate", "inspect", "explain", "neighbors", "audit", "suggest", "merge"),
    *("calibrate", "compare", "drift", "export", "tune", "ensemble", "study", "presets", "serve"),
)
_NO_ROOM = {
    errno.ENOSPC: "the disk is full. Free some space",
    errno.EDQUOT: "your quota on the disk is used up. Free some space",
    errno.EFBIG: "the file is as large as the system allows. Write it elsewhere",
}


def build_app(commands: Iterable[str] = _COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Train a small text classifier from a few labels and plenty of unlabelled text.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        callback=_before_any_command,
    )
    for name in commands:
        command = getattr(import_module(f"lstmix.cli.{name}"), name)
        app.command()(with_expanded_paths(with_groups(command)))
    return app


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"lstmix {VERSION}")
        raise typer.Exit


def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.with_resource(command_terms())


def main() -> None:
    prepare_stdout()
    try:
        try:
            # One of torchrun's processes may be waiting for another, where no handler can run.
            with extra_needed(), nullcontext() if is_one_of_several() else terminating_tidily():
                _run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except LstmixError as error:
        _fail(str(error))
    except OSError as error:
        if error.errno not in (errno.EPIPE, *_NO_ROOM):
            raise
        # Python flushes stdout once more on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno in _NO_ROOM:
            _fail(f"Cannot write the output: {_NO_ROOM[error.errno]}, and run the command again.")


def _run(words: list[str]) -> None:
    match words:
        case ["predict", model, *rest] if _are_texts(rest) and not model.startswith("-"):
            _predict_texts(Path(model), rest[1::2])
            sys.exit(0)  # As Typer does.
        case _:
            # Building the other commands would take a tenth of a prediction's start-up.
            with _uncollected():
                app = build_app([word for word in words[:1] if word in _COMMANDS] or _COMMANDS)
            app(prog_name="lstmix", windows_expand_args=False)


def _are_texts(words: list[str]) -> bool:
    return len(words) % 2 == 0 and set(words[::2]) == {"--text"}


def _predict_texts(model: Path, texts: list[str]) -> None:
    """Here the start-up is the whole wait. Typer's checks would add a third to it, as they need pydantic."""
    try:
        with _uncollected(), command_terms():
            from lstmix.cli.data_options import Reading
            from lstmix.cli.predict import predict

            with_expanded_paths(predict)(model=model, texts=texts, reading=Reading())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


@contextmanager
def _uncollected() -> Iterator[None]:
    """What imports make is never garbage, yet the collector would walk through it again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _fail(message: str) -> NoReturn:
    from lstmix.core.terminal import fail  # Only now, as rich is slow to import.

    fail(message)
    sys.exit(2)
