"""The command's flags. Those that a release's docs show may not go."""

import subprocess
import sys

import pytest
import typer

import lstmix
from lstmix.cli import build_app

READING = "--encoding --format --label-column --label-separator --text-column"
TRAINING = (
    "--config --dev --device --max-steps --out --preset --seed --set --time-budget --unlabeled --vectors"
)
RELEASED = {
    "train": f"{READING} {TRAINING} --encoder --objective --overwrite --resume",
    "predict": f"{READING} --device --min-confidence --output --text --top-k",
    "evaluate": f"{READING} --device --json --report",
    "inspect": f"{READING} --json",
    "explain": f"{READING} --device --json --label --text",
    "neighbors": "--count --json",
    "audit": f"{READING} --count --output --seed",
    "suggest": f"{READING} --count --device --output",
    "export": f"{READING} --check --int8 --out --overwrite",
    "tune": f"{READING} {TRAINING} --encoder --objective",
    "ensemble": f"{READING} --dev --device --out --overwrite",
    "study": f"{READING} {TRAINING} --dry-run --only --seeds --test --values",
    "presets": "",
    "serve": "--device --host --port",
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_command_keeps_its_released_flags(name):
    command = typer.main.get_command(build_app()).commands[name]
    flags = {flag for parameter in command.params for flag in parameter.opts}
    assert set(RELEASED[name].split()) <= flags


def test_the_command_gives_the_packages_version(call_cli):
    result = call_cli("--version")
    assert (result.returncode, result.stdout) == (0, f"lstmix {lstmix.__version__}\n")


@pytest.mark.parametrize("words", ["train", "train rows.csv", "predict"])
def test_a_missing_argument_is_named(words, call_cli):
    # Typer before 0.18 lets some through as None, beside a newer Click.
    result = call_cli(*words.split())
    assert (result.returncode, "Missing" in result.stderr) == (2, True)


def test_the_flags_are_known_without_the_slow_libraries():
    code = "import sys, lstmix.cli; print(*{'scipy', 'sklearn', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
