"""The wheel works away from the checkout: it has every module, preset, template and page."""

import json
import os
import sys
import venv
from pathlib import Path

import pytest

from tests.programs import output_of, run
from tests.toy import TINY_FLAGS, write_rows

ROOT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
INSTALL = ["install", "--no-index", "--no-deps", "--no-compile"]


def built(project, folder, **options):
    flags = ["--no-index", "--no-deps", "--no-build-isolation", "--wheel-dir", folder]
    output_of(*PIP, "wheel", *flags, project, **options)
    (wheel,) = folder.iterdir()
    return wheel


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return built(ROOT, tmp_path_factory.mktemp("wheels"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The folder into which the wheel was installed. Its dependencies are those of the tests."""
    target = tmp_path_factory.mktemp("installed")
    output_of(*PIP, *INSTALL, "--target", target, wheel)
    return target


def test_neither_distribution_installs_beside_the_other(wheel, tmp_path):
    light = built(ROOT / "runtime", tmp_path / "wheels", env=os.environ | {"CC": "no-such-compiler"})
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    pip = [*PIP, "--python", environment / "bin/python"]

    def files():
        return {path: path.stat().st_mtime_ns for path in environment.rglob("*") if path.is_file()}

    for name, first, second in [("lstmix-runtime", light, wheel), ("lstmix", wheel, light)]:
        output_of(*pip, *INSTALL, first)
        before = files()
        refusal = run(*pip, *INSTALL, second)
        assert refusal.returncode == 1
        assert "uninstall-one-first" in refusal.stderr
        assert files() == before
        output_of(*pip, "uninstall", "--yes", name)


def test_the_wheel_has_every_file_of_the_package(installed):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("[!.]*.*")}

    sources = {path for path in files(ROOT / "src/lstmix") if "__pycache__" not in path.parts}
    assert files(installed / "lstmix") == sources


def test_the_installed_command_trains_predicts_and_reports(installed, tmp_path):
    def run_installed(*command):
        # PYTHONPATH is searched before the editable install of the checkout.
        return output_of(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)})

    source = run_installed(sys.executable, "-c", "import lstmix; print(lstmix.__file__)")
    assert Path(source.strip()).is_relative_to(installed)

    lstmix = installed / "bin/lstmix"
    write_rows(tmp_path / "train.jsonl")
    write_rows(tmp_path / "test.jsonl", 20, seed=2)
    recipe = ["--preset", "sachan-acl-imdb", "--objective", "ml", *TINY_FLAGS]
    run_installed(lstmix, "train", "train.jsonl", "--out", "model", *recipe)
    assert json.loads((tmp_path / "model/config.json").read_text())["settings"]["text"]["split"] == "sachan"

    lines = run_installed(
        lstmix, "predict", "model", "--text", "garlic soup bread", "--text", "goal team coach"
    )
    assert [json.loads(line)["label"] for line in lines.splitlines()] == ["food", "sport"]

    run_installed(lstmix, "evaluate", "model", "test.jsonl", "--report", "report.html")
    assert "sport" in (tmp_path / "report.html").read_text(encoding="utf-8")
