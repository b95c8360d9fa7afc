import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from lstmix.export.conversion import export
from lstmix.model.folder import load_model, save_model
from lstmix.server.app import create_app
from lstmix.server.connections import http_server
from lstmix.server.schemas import Limits
from lstmix.server.workers import Workers
from tests.server.client import Server

# With one worker, a request that is held up keeps the next in the queue.
ONE_WORKER = Limits(workers=1)


@contextmanager
def serving(folder, environment, *flags, **options):
    command = [sys.executable, "-m", "lstmix", "serve", folder, "--port", "0", *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment, **options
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


@contextmanager
def serving_here(model, limits=ONE_WORKER, name="toy", port=0):
    """In a thread, where a test can hold the model up. Leaving stops the server as a signal does."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        server = http_server(create_app(model, name, limits), listener, limits)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield Server(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join(60)


class Gate:
    """Keeps a model from scoring while `is_open` is not set. `seen` has the texts that it was given."""

    def __init__(self, model):
        self.model = model
        self.seen = []
        self.is_open = threading.Event()
        self.entered = threading.Event()
        self._score = model.score
        model.score = self

    def __call__(self, texts):
        self.seen += texts
        self.entered.set()
        assert self.is_open.wait(60)
        return self._score(texts)


@pytest.fixture
def gate(model_folder, monkeypatch):
    monkeypatch.setattr(Workers, "is_brief", lambda *_: False)  # A short text stands for a long job.
    gate = Gate(load_model(model_folder))
    yield gate
    gate.is_open.set()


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
        paths = os.pathsep.join(filter(None, [str(scratch), os.environ.get("PYTHONPATH")]))
        return servers.enter_context(serving(scratch / kind, {"PYTHONPATH": paths}))

    with ExitStack() as servers:
        yield start


@pytest.fixture(scope="session")
def server(start):
    return start("single-label")
