"""The wheel works away from the checkout: it has every module, preset, template and page."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.programs import output_of
from tests.toy import TINY_FLAGS, write_rows

ROOT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder into which the wheel was installed. Its dependencies are those of the tests."""
    wheels = tmp_path_factory.mktemp("wheels")
    target = tmp_path_factory.mktemp("installed")
    output_of(*PIP, "wheel", "--no-index", "--no-deps", "--no-build-isolation", "--wheel-dir", wheels, ROOT)
    output_of(
        *PIP, "install", "--no-index", "--no-deps", "--no-compile", "--target", target, *wheels.iterdir()
    )
    return target


def test_the_wheel_has_every_file_of_the_package(installed):
    def files(folder):
        paths = (path.relative_to(folder) for path in folder.rglob("[!.]*.*"))
        return {path for path in paths if "__pycache__" not in path.parts}

    assert files(installed / "lstmix") == files(ROOT / "src/lstmix")


def test_the_installed_command_trains_predicts_and_reports(installed, tmp_path):
    def run(*command):
        # PYTHONPATH is searched before the editable install of the checkout.
        return output_of(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)})

    source = run(sys.executable, "-c", "import lstmix; print(lstmix.__file__)")
    assert Path(source.strip()).is_relative_to(installed)

    lstmix = installed / "bin/lstmix"
    write_rows(tmp_path / "train.jsonl")
    write_rows(tmp_path / "test.jsonl", 20, seed=2)
    recipe = ["--preset", "sachan-acl-imdb", "--objective", "ml", *TINY_FLAGS]
    run(lstmix, "train", "train.jsonl", "--out", "model", *recipe)
    assert json.loads((tmp_path / "model/config.json").read_text())["settings"]["text"]["split"] == "sachan"

    lines = run(lstmix, "predict", "model", "--text", "garlic soup bread", "--text", "goal team coach")
    assert [json.loads(line)["label"] for line in lines.splitlines()] == ["food", "sport"]

    run(lstmix, "evaluate", "model", "test.jsonl", "--report", "report.html")
    assert "sport" in (tmp_path / "report.html").read_text(encoding="utf-8")
