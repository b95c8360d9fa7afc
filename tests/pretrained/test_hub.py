"""Downloading, from a small hub of our own. The client reads its address once, so each run is a process."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL, default_encoder
from tests.toy import SMALL, as_flags, write_rows


@pytest.fixture
def hub(encoder_folder):
    """Serves the tiny encoder under any name, and keeps the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(f"{self.requestline} {self.headers}")
            file = encoder_folder / self.path.partition("/resolve/")[2].partition("/")[2]
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            if content or server.explains_404:
                self.send_header("X-Repo-Commit", "a" * 40)
                self.send_header("ETag", hashlib.sha256(content).hexdigest())
            if not content and server.explains_404:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.explains_404 = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def train(tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", 40)
    flags = as_flags(SMALL | {"training.steps": 5, "training.dev_share": 0.1})

    def run(port, *more):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        own = {"HF_HOME": str(tmp_path / "cache"), "HF_ENDPOINT": f"http://127.0.0.1:{port}"}
        command = [sys.executable, "-m", "lstmix", "train", rows, "--out", tmp_path / "model", "--overwrite"]
        return subprocess.run(
            [*command, *flags, *more], env=kept | own, capture_output=True, text=True, timeout=120
        )

    return run


def encoder_of(folder):
    return json.loads((folder / "model/config.json").read_text())["settings"]["teacher"]["encoder"]


def test_the_first_run_says_what_it_downloads_and_the_second_needs_no_network(train, hub, tmp_path):
    first = train(hub.server_port)
    assert first.returncode == 0, first.stderr
    name = encoder_of(tmp_path)
    assert f"Downloading the encoder {name} (0 MB)" in first.stderr
    assert "Downloading the encoder..." in first.stderr
    assert not any(word in request for request in hub.requests for word in ("garlic", "striker"))

    hub.requests.clear()
    second = train(hub.server_port)
    assert "Downloading" not in second.stderr
    assert encoder_of(tmp_path) == name
    assert not hub.requests


def test_a_mirrors_bare_404_for_an_optional_file_does_not_stop_the_download(train, hub, tmp_path):
    hub.explains_404 = False
    result = train(hub.server_port)
    assert result.returncode == 0, result.stderr
    assert "Cannot download" not in result.stderr
    assert encoder_of(tmp_path) == ENGLISH


def test_with_no_network_the_default_goes_on_with_one_warning(train, closed_port, tmp_path):
    result = train(closed_port)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Warning: Cannot download the encoder") == 1
    assert "Retrying" not in result.stderr
    assert encoder_of(tmp_path) is None


def test_with_no_network_a_named_encoder_is_an_error(train, closed_port, tmp_path):
    result = train(closed_port, "--encoder", "some/encoder")
    assert result.returncode == 2
    assert "Cannot download the encoder 'some/encoder'" in result.stderr
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["where is my parcel", "i want my money back", "the lid came off in the wash"], ENGLISH),
        (["Wo bleibt mein Paket?", "Ich möchte mein Geld zurück.", "Der Deckel ist kaputt."], MULTILINGUAL),
        (["我的包裹在哪里", "我想退款"], MULTILINGUAL),
    ],
)
def test_the_language_chooses_the_encoder(texts, expected):
    assert default_encoder(texts * 10) == expected
