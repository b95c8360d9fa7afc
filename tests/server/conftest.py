import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from lstmix.export.conversion import export
from lstmix.model.folder import load_model, save_model
from tests.server.client import Server


@contextmanager
def serving(folder, environment, *flags):
    command = [sys.executable, "-m", "lstmix", "serve", folder, "--port", "0", *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            line = process.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:(\d+)", line)
            assert address, line
            yield Server(int(address[1]), folder, process.pid)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.fixture(scope="session")
def start(request, tmp_path_factory):
    """The command, in a process of its own. All but "single-label" serve exports, and cannot import torch."""
    scratch = tmp_path_factory.mktemp("served")
    (scratch / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")

    @cache
    def start(kind):
        if kind == "single-label":
            return servers.enter_context(serving(request.getfixturevalue("model_folder"), {}))
        if kind == "markup":
            source = request.getfixturevalue("markup_folder")
        else:
            source = scratch / f"{kind}-source"
            request.getfixturevalue(f"{kind.replace('-', '_')}_classifier").save(source)
        save_model(export(load_model(source), int8=False), scratch / kind)
        return servers.enter_context(serving(scratch / kind, {"PYTHONPATH": str(scratch)}))

    with ExitStack() as servers:
        yield start


@pytest.fixture(scope="session")
def server(start):
    return start("single-label")
