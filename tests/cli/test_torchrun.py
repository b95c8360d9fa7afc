"""Real processes under torchrun, on the loopback interface."""

import os
import subprocess
import sys
from shutil import copytree

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import lstmix
from lstmix.training import rendezvous
from tests.toy import TINY_FLAGS, toy_rows, write_rows

# The balance term is left out too, as each process takes it over its own slice.
NOISELESS = [
    "network.unknown_word_prob=0",
    "network.input_dropout_prob=0",
    "objective.vat.weight=0",
    "objective.balance=0",
    "training.precision=fp32",
    "training.steps=12",
    "training.dev_share=0",
    "optimizer.kind=sgd",  # Adam would hide a gradient of the wrong scale.
    "optimizer.learning_rate=0.5",
    "optimizer.clip_norm=none",
]
KILLED_AT_STEP_10 = """
import os, signal
from lstmix.cli import main
from lstmix.training.trainer import Trainer
step = Trainer.step
def fatal(self, *args):
    if os.environ["RANK"] == "1" and self.n_steps == 10:
        os.kill(os.getpid(), signal.SIGKILL)
    return step(self, *args)
Trainer.step = fatal
main()
"""
# Each process works in a folder of its own, as on a machine of its own.
APART = """
import os, pathlib
from lstmix.cli import main
os.chdir(pathlib.Path(__file__).with_name(os.environ["RANK"]))
main()
"""
PRELOADED = "import lstmix.api.train, torch._dynamo, torch.distributed.run as run; run.main()"
FORKING = ["--run-path", "--start-method=fork"]


def torchrun(*words):
    """A script's processes are forked, as imports take longer than these runs. A module's start anew."""
    start = ["-m", "torch.distributed.run"] if words[0] == "-m" else ["-c", PRELOADED, *FORKING]
    launch = [sys.executable, *start, "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    command = [*launch, "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", *map(str, words)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "more.txt").write_text("\n".join(toy_rows(200, seed=1)[0]))
    data = write_rows(folder / "rows.jsonl")
    return ["train", data, "--unlabeled", folder / "more.txt", *TINY_FLAGS, "--device", "cpu"]


def test_two_processes_update_as_one_does_and_the_one_with_the_data_leads(arguments, call_cli, tmp_path):
    # Batches of 20 tokens hold from one text to four, so some slices are unequal and some are empty.
    settings = [*NOISELESS, "training.batch_tokens=20"]
    command = [*arguments, *(word for setting in settings for word in ("--set", setting))]
    assert call_cli(*command, "--out", tmp_path / "one").returncode == 0
    (script := tmp_path / "apart.py").write_text(APART)
    (tmp_path / "0").mkdir()
    copytree(arguments[1].parent, tmp_path / "1")
    result = torchrun(script, *(getattr(word, "name", word) for word in command), "--out", "two")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Saved to") == 1
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "1/two"))
    for name, weight in one.items():
        np.testing.assert_allclose(two[name], weight, atol=1e-5, err_msg=name)


def test_a_run_resumes_after_a_worker_is_killed(arguments, tmp_path):
    (script := tmp_path / "killed.py").write_text(KILLED_AT_STEP_10)
    arguments = [*arguments, "--set", "training.steps=14"]
    command = [*arguments, "--out", tmp_path / "model"]
    assert torchrun(script, *command).returncode != 0
    assert not (tmp_path / "model").exists()
    resumed = torchrun("-m", "lstmix", *command, "--resume")
    assert resumed.returncode == 0, resumed.stderr
    assert "Resuming from step" in resumed.stderr
    assert (
        torchrun(lstmix.__path__[0] + "/__main__.py", *arguments, "--out", tmp_path / "unbroken").returncode
        == 0
    )
    weights = [(tmp_path / name / "model.safetensors").read_bytes() for name in ("model", "unbroken")]
    assert weights[0] == weights[1]
    assert lstmix.load(tmp_path / "model").score(*toy_rows(50, seed=2)) > 0.9


@pytest.mark.parametrize(
    ("variable", "n_processes", "expected"), [("1", 2, [4]), ("1", 16, [1]), ("3", 2, []), ("1", 1, [])]
)
def test_processes_share_the_cores_unless_the_user_chose(variable, n_processes, expected, monkeypatch):
    counts = []
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", str(n_processes))
    rendezvous.take_share_of_cores()
    assert counts == expected


def test_all_use_the_cpu_if_one_has_no_gpu_and_the_first_with_the_data_leads(monkeypatch):
    store = torch.distributed.HashStore()
    store.set("lstmix/reports/0", '{"n_missing": 1, "device": "cuda"}')
    store.set("lstmix/reports/2", '{"n_missing": 0, "device": "cpu"}')
    monkeypatch.setattr(torch.distributed, "rendezvous", lambda *_, **__: iter([(store, 1, 3)]))
    monkeypatch.setattr(rendezvous, "choose_device", lambda _: torch.device("cuda"))
    member = rendezvous.rendezvous("auto", n_missing=0)
    assert (member.rank, member.device) == (0, "cpu")
