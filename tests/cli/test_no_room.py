"""Output that the system has no room for. `test_predict.py` has a full disk."""

import subprocess
import sys

import pytest


def test_output_past_the_limit_on_a_files_size_is_named(tmp_path):
    """Unbuffered, as in many containers, where the system takes part of a write and reports no error."""
    resource = pytest.importorskip("resource")
    with (tmp_path / "out.txt").open("wb") as file:
        result = subprocess.run(
            [sys.executable, "-B", "-u", "-m", "lstmix", "presets"],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    assert result.returncode == 2
    assert result.stderr.startswith("Error: Cannot write the output: the file is as large")
    assert result.stderr.count("\n") == 1
