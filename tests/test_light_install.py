"""lstmix-runtime, installed by pip into new environments."""

import json
import os
import shutil
import sys
import tomllib
import venv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lstmix import __version__, load
from tests.programs import needs, output_of, run
from tests.toy import toy_rows

ROOT = Path(__file__).parent.parent
MODELS = Path(__file__).parent / "model"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
PREDICT = """
import importlib.util, inspect, json, pathlib, sys
import lstmix

assert not any(map(importlib.util.find_spec, ["torch", "sklearn", "scipy", "onnx"]))
assert "Predictor" in dict(inspect.getmembers(lstmix))
folder = pathlib.Path(sys.argv[1])
for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
    if name != "int8":
        predictor = lstmix.Predictor(folder / name)
        for found, scores in zip(predictor.classify(expected["texts"], top_k=99), expected["scores"]):
            wanted = dict(zip(predictor.labels, scores))
            print(max(abs(score - wanted[label]) for label, score in found.top))
"""


def environment(folder, requirement):
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    output_of(*PIP, "--python", python, "install", "--no-compile", requirement)
    assert "No broken requirements" in output_of(*PIP, "--python", python, "check")
    return folder / "bin"


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    repository = tmp_path_factory.mktemp("repository")
    for name in ("runtime", "src"):
        shutil.copytree(ROOT / name, repository / name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Source"]):
        output_of("git", *step, cwd=repository)
    url = f"lstmix-runtime[formats] @ git+file://localhost{repository}#subdirectory=runtime"
    return environment(tmp_path_factory.mktemp("compiled"), url)


@pytest.fixture(scope="module")
def without_compiler(tmp_path_factory):
    wheels = tmp_path_factory.mktemp("wheels")
    build = ["wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", wheels, ROOT / "runtime"]
    output_of(*PIP, *build, env=os.environ | {"CC": "no-such-compiler"})
    (wheel,) = wheels.glob("*-none-any.whl")
    return environment(tmp_path_factory.mktemp("plain"), wheel)


@pytest.mark.parametrize("install", ["from_git", "without_compiler"])
@pytest.mark.parametrize("version", ["format_1", "format_2", "format_3"])
def test_stored_models_keep_their_scores(request, install, version):
    result = run(request.getfixturevalue(install) / "python", "-c", PREDICT, MODELS / version)
    assert result.returncode == 0, result.stderr
    # Processors differ in how they round the int8 products of format 3's encoder.
    assert np.array(result.stdout.split(), float).max() < (0.02 if version == "format_3" else 1e-4)
    assert ("much slower" in result.stderr) == (install == "without_compiler")


def test_the_command_predicts_and_names_what_more_a_job_needs(without_compiler, model_folder, tmp_path):
    lstmix = without_compiler / "lstmix"
    (tmp_path / "in.csv").write_text("id,text\n1,garlic soup\n")
    result = run(lstmix, "predict", model_folder, tmp_path / "in.csv")
    assert json.loads(result.stdout)["label"] == "food"
    assert "much slower" in result.stderr

    for install, arguments in [
        ("./runtime[formats]", ["predict", model_folder, "--text", "soup", "--output", tmp_path / "o.xlsx"]),
        ("./runtime[serve]", ["serve", model_folder]),
        (".", ["evaluate", model_folder, tmp_path / "in.csv"]),
    ]:
        result = run(lstmix, *arguments)
        assert result.returncode == 2
        assert f'pip install "{install}"' in result.stderr


def test_the_light_install_has_the_same_version(without_compiler):
    code = "import importlib.metadata; print(importlib.metadata.version('lstmix-runtime'))"
    assert output_of(without_compiler / "python", "-c", code) == f"{__version__}\n"
    assert output_of(without_compiler / "lstmix", "--version") == f"lstmix {__version__}\n"


def test_the_two_distributions_ask_for_the_same_versions():
    def requirements(folder):
        own = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        return {*own["dependencies"]}.union(*own["optional-dependencies"].values())

    assert requirements(ROOT / "runtime") < requirements(ROOT)


@needs("java")
def test_the_spark_job_labels_on_light_workers(from_git, paired_folders, tmp_path):
    model_folder = paired_folders["single-label"]
    texts = [None, "", *toy_rows(200, seed=4)[0]]
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_parquet(tmp_path / "in.parquet")
    local = {"PYSPARK_PYTHON": str(from_git / "python"), "SPARK_LOCAL_IP": "127.0.0.1"}
    # A job this short is over before the optimising compiler, or a web page, is of any use.
    local["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -Dspark.ui.enabled=false -Dspark.master=local[1]"
    job = [ROOT / "examples/spark_predict.py", model_folder, tmp_path / "in.parquet", tmp_path / "out"]
    output_of(sys.executable, *job, env=os.environ | local, cwd=tmp_path)

    labels = pd.read_parquet(tmp_path / "out").sort_values("id")["predicted_label"].tolist()
    assert labels == load(model_folder).predict(texts).tolist()
    assert set(labels) == {"food", "sport"}
