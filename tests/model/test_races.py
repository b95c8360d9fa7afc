"""Saves, loads and kills, in real processes."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lstmix import LstmixError, Predictor
from lstmix.model.folder import load_model, save_model

STORED = Path(__file__).parent / "format_1"
FIRST = STORED / "single-label"
SECOND = STORED / "multi-label"
SAVER = """
import os, pathlib, sys
from lstmix.model.folder import load_model, save_model

source, target, n_saves, n_calls, can_swap = sys.argv[1:]
model = load_model(pathlib.Path(source))
left = [int(n_calls)]

def die(event, arguments):
    if event == "ctypes.dlsym" and can_swap == "False":
        raise AttributeError(f"This system has no {arguments[1]}")
    if event in ("os.rename", "os.mkdir", "shutil.rmtree", "ctypes.dlsym"):
        left[0] -= 1
        if left[0] == 0:
            os.kill(os.getpid(), 9)

sys.addaudithook(die)
for _ in range(int(n_saves)):
    save_model(model, pathlib.Path(target), overwrite=True)
"""


def saver(source, target, *, n_saves=1, killed_at=-1, can_swap=True):
    arguments = map(str, [source, target, n_saves, killed_at, can_swap])
    return subprocess.Popen([sys.executable, "-c", SAVER, *arguments])


def answer(folder):
    return Predictor(folder).classify(["garlic soup"])[0]


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_reader_beside_two_writers_always_gets_one_of_their_models(tmp_path, can_swap):
    target = shutil.copytree(FIRST, tmp_path / "model")
    expected = [answer(FIRST), answer(SECOND)]
    writers = [saver(source, target, n_saves=30, can_swap=can_swap) for source in (FIRST, SECOND)]
    while any(writer.poll() is None for writer in writers):
        assert answer(target) in expected

    assert [writer.returncode for writer in writers] == [0, 0]
    assert answer(target) in expected
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_kill_at_each_step_leaves_a_whole_model_and_the_next_save_tidies(tmp_path, can_swap):
    target = tmp_path / "model"
    first = load_model(FIRST)
    answers = []
    for step in range(8, 16):
        save_model(first, target, overwrite=True)
        assert list(tmp_path.iterdir()) == [target]
        assert saver(SECOND, target, killed_at=step, can_swap=can_swap).wait() in (0, -signal.SIGKILL)
        answers.append(answer(target))

    old, new = answer(FIRST), answer(SECOND)
    assert answers == [old] * answers.count(old) + [new] * answers.count(new)
    assert (answers[0], answers[-1]) == (old, new)


def test_a_private_model_stays_private_when_it_is_replaced(tmp_path):
    target = shutil.copytree(STORED / "ensemble", tmp_path / "model")
    modes = {target: 0o700, target / "member-1": 0o750, target / "member-2/tokenizer.json": 0o600}
    for path, mode in modes.items():
        path.chmod(mode)
    save_model(load_model(STORED / "ensemble"), target, overwrite=True)
    assert {path: path.stat().st_mode & 0o777 for path in modes} == modes


def test_of_two_saves_to_a_new_path_one_is_refused(tmp_path):
    model = load_model(FIRST)
    with ThreadPoolExecutor(2) as pool:
        saves = [pool.submit(save_model, model, tmp_path / "model") for _ in range(2)]
    (error,) = filter(None, (save.exception() for save in saves))
    assert isinstance(error, LstmixError)
    assert "already holds a model" in str(error)
