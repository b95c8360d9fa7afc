"""Other programs that tests run."""

import os
import shutil
import subprocess

import pytest


def needs(program):
    is_missing = not (shutil.which(program) or os.environ.get("LSTMIX_EVERY_PROGRAM"))
    return pytest.mark.skipif(is_missing, reason=f"needs {program}")


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)


def output_of(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
