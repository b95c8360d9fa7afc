"""Real processes are killed, interrupted and starved of disk."""

import json
import signal
import subprocess
import sys

import pytest

from lstmix.training.workspace import Workspace
from tests.toy import SMALL, TINY_FLAGS, as_flags, toy_rows, write_rows

# Sends the process a signal when a function is called for the nth time, so that no test races the clock.
SIGNALLED = """
import importlib, os, sys
from lstmix.cli import main
place, calls, number = sys.argv.pop(1), int(sys.argv.pop(1)), int(sys.argv.pop(1))
module, _, path = place.partition(":")
*owners, name = path.split(".")
owner = importlib.import_module(module)
for part in owners:
    owner = getattr(owner, part)
original = getattr(owner, name)
def signalled(*args, **options):
    global calls
    calls -= 1
    if not calls:
        os.kill(os.getpid(), number)
    return original(*args, **options)
setattr(owner, name, signalled)
main()
"""
FULL_AT_STEP_40 = """
import resource
from lstmix.cli import main
from lstmix.training.trainer import Trainer
step = Trainer.step
def filling(self, *args):
    if self.n_steps == 40:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    return step(self, *args)
Trainer.step = filling
main()
"""
STEP = "lstmix.training.trainer:Trainer.step"


def run_signalled(command, place, calls, number):
    words = [sys.executable, "-c", SIGNALLED, place, calls, int(number), *command]
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "more.txt").write_text("\n".join(toy_rows(200, seed=1)[0]))
    data = write_rows(folder / "rows.jsonl")
    return ["train", data, "--unlabeled", folder / "more.txt", *TINY_FLAGS, "--seed", 3, "--device", "cpu"]


@pytest.fixture(scope="module")
def unbroken(arguments, run_cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert run_cli(*arguments, "--out", folder).returncode == 0
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("place", "calls"),
    [
        pytest.param("lstmix.text.skip_gram:SkipGram.learn", 4, id="word vectors"),
        pytest.param("lstmix.linear.svm:Svm.fit", 2, id="teacher"),
        pytest.param("os:fsync", 3, id="writing a checkpoint"),
        pytest.param(STEP, 40, id="training"),
        pytest.param("lstmix.training.assessment:calibrate", 1, id="calibration"),
        pytest.param("lstmix.model.folder:model_card", 1, id="writing the model"),
    ],
)
def test_a_killed_run_resumes_to_the_same_weights(arguments, unbroken, call_cli, tmp_path, place, calls):
    command = [*arguments, "--out", tmp_path / "model"]
    assert run_signalled(command, place, calls, signal.SIGKILL).returncode == -signal.SIGKILL
    assert not (tmp_path / "model").exists()
    assert call_cli(*command, "--resume").returncode == 0
    assert (tmp_path / "model/model.safetensors").read_bytes() == unbroken
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_ctrl_c_saves_and_only_the_same_run_resumes(arguments, unbroken, call_cli, tmp_path):
    command = [*arguments, "--out", tmp_path / "model"]
    stopped = run_signalled(command, STEP, 31, signal.SIGINT)
    assert stopped.returncode == 130
    assert stopped.stderr.endswith("model --resume\n")
    assert "Pass --resume" in call_cli(*command).stderr
    assert "training.seed was 3 and is now 4" in call_cli(*command, "--resume", "--seed", 4).stderr
    assert call_cli(*command, "--overwrite", "--vectors", "no-such.vec").returncode == 2
    other = ["train", write_rows(tmp_path / "other.jsonl", seed=7), *command[2:]]
    assert "the labelled data changed" in call_cli(*other, "--resume").stderr
    assert "the labelled data changed" in call_cli(*other, "--resume", "--dry-run").stderr
    assert call_cli(*command, "--resume", "--dry-run", "--seed", 4).returncode == 2
    assert call_cli(*command, "--resume", "--dry-run").returncode == 0
    assert "Resuming from step 31" in call_cli(*command, "--resume").stderr
    assert (tmp_path / "model/model.safetensors").read_bytes() == unbroken


def test_a_resumed_run_takes_a_new_precision(arguments, call_cli, tmp_path):
    command = [*arguments, "--out", tmp_path / "model"]
    run_signalled(command, STEP, 55, signal.SIGINT)
    resumed = call_cli(*command, "--resume", "--set", "training.precision=fp32")
    assert "Resuming from step 55" in resumed.stderr
    assert resumed.returncode == 0


def test_a_resumed_run_counts_its_earlier_time(arguments, call_cli, tmp_path):
    command, workspace = [*arguments, "--out", tmp_path / "model"], Workspace(tmp_path / "model.partial")
    run_signalled(command, STEP, 31, signal.SIGINT)
    tensors, state = workspace.load("checkpoint")
    workspace.save("checkpoint", tensors, json.dumps(json.loads(state) | {"seconds": 36_000}))
    assert "in 10.0 h" in call_cli(*command, "--resume").stdout


def test_two_runs_cannot_write_one_folder(arguments, call_cli, tmp_path):
    command = [*arguments, "--out", tmp_path / "model", "--set", "training.steps=1000000"]
    words = [sys.executable, "-m", "lstmix", *map(str, command)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as first:
        try:
            assert any(line.startswith("Plan:") for line in first.stderr)
            assert "Another run is writing" in call_cli(*command, "--overwrite").stderr
        finally:
            first.kill()


def test_a_failed_write_keeps_the_earlier_model_and_can_resume(
    arguments, unbroken, classifier, call_cli, tmp_path
):
    model = tmp_path / "model"
    classifier.save(model)
    before, command = (model / "model.safetensors").read_bytes(), [*arguments, "--out", model, "--overwrite"]
    failed = subprocess.run(
        [sys.executable, "-Bc", FULL_AT_STEP_40, *map(str, command)], capture_output=True, text=True
    )
    assert failed.returncode == 2
    assert all(part in failed.stderr for part in ("Cannot write", "free space", "--resume"))
    assert (model / "model.safetensors").read_bytes() == before
    assert "Resuming from step" in call_cli(*command, "--resume").stderr
    assert (model / "model.safetensors").read_bytes() == unbroken


def test_a_loss_that_is_not_finite_keeps_the_earlier_model(arguments, classifier, call_cli, tmp_path):
    classifier.save(tmp_path / "model")
    result = call_cli(
        *arguments, "--out", tmp_path / "model", "--overwrite", "--set", "objective.ml.weight=1e38"
    )
    assert result.returncode == 2
    assert "stopped being finite" in result.stderr
    assert json.loads((tmp_path / "model/config.json").read_text())["settings"]["training"]["seed"] == 0


def test_overwrite_starts_an_unfinished_run_again(arguments, unbroken, call_cli, tmp_path):
    command = [*arguments, "--out", tmp_path / "model"]
    assert run_signalled([*command, "--seed", 4], STEP, 31, signal.SIGINT).returncode == 130
    assert call_cli(*command, "--overwrite").returncode == 0
    assert (tmp_path / "model/model.safetensors").read_bytes() == unbroken


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_killed_command_with_overwrite_goes_on_when_it_is_repeated(
    arguments, unbroken, call_cli, tmp_path, is_damaged
):
    command = [*arguments, "--out", tmp_path / "model", "--overwrite"]
    run_signalled(command, STEP, 40, signal.SIGKILL)
    if is_damaged:
        (tmp_path / "model.partial/checkpoint.safetensors").write_bytes(b"cut")
    assert ("Resuming from step" in call_cli(*command).stderr) != is_damaged
    assert (tmp_path / "model/model.safetensors").read_bytes() == unbroken


def test_a_workspace_keeps_the_tokenizer_that_its_first_work_was_done_with(tmp_path):
    for tokenizer, works in (("first", False), ("second", True), ("third", True)):
        workspace = Workspace(tmp_path)
        workspace.tokenizer_as_begun(tokenizer)
        if works:
            workspace.save("checkpoint", {})
    assert Workspace(tmp_path).tokenizer_as_begun("fourth") == "second"


def test_sigterm_saves_as_ctrl_c_does(arguments, unbroken, call_cli, tmp_path):
    command = [*arguments, "--out", tmp_path / "model"]
    stopped = run_signalled(command, STEP, 31, signal.SIGTERM)
    assert stopped.returncode == -signal.SIGTERM
    assert "Resuming from step 31" in call_cli(*command, "--resume").stderr
    assert (tmp_path / "model/model.safetensors").read_bytes() == unbroken


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_prediction_leaves_nothing_for_good(model_folder, call_cli, tmp_path, number):
    command = ["predict", model_folder, "--text", "soup", "--output", tmp_path / "out.csv"]
    assert run_signalled(command, "os:fsync", 1, number).returncode == -number
    assert any(tmp_path.iterdir()) == (number == signal.SIGKILL)
    assert call_cli(*command).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


def test_a_run_that_is_killed_after_its_loop_repeats_neither_steps_nor_teachers(
    arguments, unbroken, call_cli, tmp_path, monkeypatch
):
    command = [*arguments, "--out", tmp_path / "model"]
    run_signalled(command, "lstmix.training.assessment:calibrate", 1, signal.SIGKILL)
    monkeypatch.setattr("lstmix.training.trainer.Trainer.step", None)
    monkeypatch.setattr("lstmix.linear.svm.Svm.cross_validate", None)
    assert call_cli(*command, "--resume", "--time-budget", "1h").returncode == 0
    assert (tmp_path / "model/model.safetensors").read_bytes() == unbroken


def test_a_resumed_run_has_its_encoder_read_no_text_again(encoder_folder, call_cli, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    data = write_rows(tmp_path / "rows.jsonl")
    settings = SMALL | {"teacher.made_up_tokens": 500}
    command = ["train", data, "--encoder", encoder_folder, *as_flags(settings), "--out"]
    assert "% encoder" in call_cli(*command, tmp_path / "whole").stderr
    with monkeypatch.context() as patch:
        patch.setattr("lstmix.training.trainer.Trainer.step", interrupt)
        assert call_cli(*command, tmp_path / "resumed").returncode == 130

    monkeypatch.setattr("lstmix.pretrained.encodings.Encodings.read", None)
    assert call_cli(*command, tmp_path / "resumed", "--resume").returncode == 0
    whole, resumed = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "resumed"))
    assert resumed == whole
