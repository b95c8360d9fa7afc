"""The `lstmix` command. Each command imports its heavy parts when it runs, so that `--help` is quick."""

import errno
import os
import sys
from contextlib import nullcontext

import typer

from lstmix.api.torchrun import is_one_of_several
from lstmix.cli.audit import audit
from lstmix.cli.calibrate import calibrate
from lstmix.cli.compare import compare
from lstmix.cli.drift import drift
from lstmix.cli.ensemble import ensemble
from lstmix.cli.evaluate import evaluate
from lstmix.cli.explain import explain
from lstmix.cli.export import export
from lstmix.cli.groups import with_groups
from lstmix.cli.inspect import inspect
from lstmix.cli.neighbors import neighbors
from lstmix.cli.predict import predict
from lstmix.cli.presets import presets
from lstmix.cli.serve import serve
from lstmix.cli.signals import terminating_tidily
from lstmix.cli.study import study
from lstmix.cli.suggest import suggest
from lstmix.cli.train import train
from lstmix.cli.tune import tune
from lstmix.cli.windows import with_expanded_paths
from lstmix.core.errors import LstmixError, extra_needed
from lstmix.core.messages import command_terms
from lstmix.core.terminal import fail, prepare_stdout

_NO_ROOM = {
    errno.ENOSPC: "the disk is full. Free some space",
    errno.EDQUOT: "your quota on the disk is used up. Free some space",
    errno.EFBIG: "the file is as large as the system allows. Write it elsewhere",
}

app = typer.Typer(
    help="Train a small text classifier from a few labels and plenty of unlabelled text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    train,
    predict,
    evaluate,
    inspect,
    explain,
    neighbors,
    audit,
    suggest,
    calibrate,
    compare,
    drift,
    export,
    tune,
    ensemble,
    study,
    presets,
    serve,
):
    app.command()(with_expanded_paths(with_groups(command)))


@app.callback()
def _speak_of_flags(context: typer.Context) -> None:
    context.with_resource(command_terms())


def main() -> None:
    prepare_stdout()
    try:
        try:
            # One of torchrun's processes may be waiting for another, where no handler can run.
            with extra_needed(), nullcontext() if is_one_of_several() else terminating_tidily():
                app(prog_name="lstmix", windows_expand_args=False)
        finally:
            sys.stdout.flush()
    except LstmixError as error:
        fail(str(error))
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.EPIPE, *_NO_ROOM):
            raise
        # Python flushes stdout once more on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno in _NO_ROOM:
            fail(f"Cannot write the output: {_NO_ROOM[error.errno]}, and run the command again.")
            sys.exit(2)
