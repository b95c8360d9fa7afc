import inspect
import json
import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

import lstmix
from lstmix.api.audit import Audit
from lstmix.api.calibrate import PrecisionOptions
from lstmix.api.compare import ModelComparison
from lstmix.api.drift import Drift
from lstmix.api.evaluate import Evaluation
from lstmix.api.explain import Explanation
from lstmix.api.export import Export
from lstmix.api.inspect import Inspection
from lstmix.api.merge import Merge
from lstmix.api.neighbors import Neighbors
from lstmix.config.request import Request
from lstmix.data.predictions import Prediction
from lstmix.pretrained.defaults import ENGLISH

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
REFERENCE = ROOT / "docs/python.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
# The examples run with this many steps, and the Python ones with no encoder, so that they train in seconds.
MAX_STEPS = 30
QUICK = ["--max-steps", MAX_STEPS, "--set", "teacher.made_up_tokens=0"]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [code for name, code in _BLOCK.findall(read(page)) if name == language]


def prose(page):
    return _BLOCK.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    targets = [target.partition("#") for target in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def run_python(code):
    quick, n_changed = re.subn(
        r"TextClassifier\(", f"TextClassifier(max_steps={MAX_STEPS}, encoder='none', ", code
    )
    assert n_changed
    exec(quick, {})


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("clone")
def test_the_readmes_commands_run(call_cli):
    install, example = blocks(README, "sh")[:2]
    assert install == "pip install .\n"
    printed = {}
    for line in example.splitlines():
        program, command, *args = shlex.split(line)
        assert program == "lstmix"
        result = call_cli(command, *args, *(QUICK if command == "train" else []))
        assert result.returncode == 0, result.stderr
        printed[command] = result.stdout
    # This is the one test of the real default encoder, which it downloads if it must.
    assert json.loads(read(Path("model/config.json")))["settings"]["teacher"]["encoder"] == ENGLISH
    assert float(re.match(r"Accuracy ([\d.]+)%", printed["evaluate"])[1]) > 80
    assert '"label": "delivery"' in printed["predict"]


@pytest.mark.usefixtures("clone")
def test_the_readmes_python_prints_what_its_comment_says(capsys):
    code = blocks(README, "python")[0]
    run_python(code)
    assert capsys.readouterr().out == code.rpartition("  # ")[2]


@pytest.mark.usefixtures("clone")
def test_the_python_references_examples_run():
    run_python("\n".join(blocks(REFERENCE, "python")))


@pytest.mark.usefixtures("clone")
def test_the_weekly_loop_runs_as_written(call_cli):
    printed = []
    for line in "".join(blocks(ROOT / "docs/weekly.md", "sh")).splitlines():
        program, command, *args = shlex.split(line)
        assert program == "lstmix"
        result = call_cli(command, *args, *(QUICK if command == "train" else []))
        assert result.returncode == 0, result.stderr
        printed.append(result.stdout)
    for promised in ("unmeasured", "Accuracy went from", "95% confidence", "The traffic has moved", "job"):
        assert promised in "".join(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


def test_every_page_and_image_is_linked():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert {path.resolve() for path in (ROOT / "docs").rglob("*.*")} <= linked


def test_the_python_reference_names_every_export():
    assert [name for name in lstmix.__all__ if f"`{name}`" not in prose(REFERENCE)] == []


def test_the_python_reference_gives_every_call_with_its_parameters():
    calls = dict(re.findall(r"`(?:lstmix\.)?(\w+)\((.*?)\)`", prose(REFERENCE)))
    owners = (lstmix.TextClassifier, lstmix.RelationClassifier, Evaluation)
    members = [member for owner in owners for member in vars(owner).values()]
    members += [getattr(lstmix, name) for name in lstmix.__all__]
    for function in filter(inspect.isfunction, members):
        if function.__module__.startswith("lstmix") and not function.__name__.startswith("_"):
            documented = re.findall(r"(?:^|, )\*?(\w+)", calls[function.__name__])
            assert documented == [name for name in inspect.signature(function).parameters if name != "self"]
    for name in lstmix.TextClassifier().get_params():
        assert f"| `{name}` |" in prose(REFERENCE)


@pytest.mark.parametrize(
    "kind",
    [
        Audit,
        Drift,
        Evaluation,
        Explanation,
        Merge,
        Export,
        Inspection,
        ModelComparison,
        Neighbors,
        PrecisionOptions,
        Prediction,
    ],
)
def test_the_python_reference_names_every_attribute_of_a_result(kind):
    names = [kind.__name__, *(field.name for field in fields(kind) if field.repr)]
    assert [name for name in names if f"`{name}`" not in prose(REFERENCE)] == []


def test_the_settings_page_gives_every_default():
    rows = re.findall(r"^\| `(\w+\.[\w.]+)` \| (.+?) \|", read(ROOT / "docs/settings.md"), re.MULTILINE)
    defaults = {key: json.dumps(value).strip('"') for key, value in Request().spelled_out.items()}
    assert {key: "null" if value in ("none", "chosen", "sized") else value for key, value in rows} == defaults
