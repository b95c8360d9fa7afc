"""Downloading, from a small hub of our own. The client reads its address once, so each run is a process."""

import hashlib
import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from transformers import AutoModel

from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL, default_encoder
from lstmix.pretrained.hub import REVISIONS
from tests.programs import run
from tests.toy import SMALL, as_flags, write_rows

MAIN = "a" * 40
TOKEN = "hf_made_up"
USAGE_FILES = ("sentence_bert_config.json", "1_Pooling/config.json")
FETCH = """
import sys
from lstmix import LstmixError
from lstmix.core.progress import Monitor
from lstmix.pretrained.hub import local_copy

try:
    print(local_copy(sys.argv[1], Monitor()))
except LstmixError as error:
    sys.exit(f"Refused: {error}")
"""


class Handler(BaseHTTPRequestHandler):
    """Serves the server's `folder` under any name. Its `refusal` may give a request a status instead."""

    def do_HEAD(self):
        self.server.requests.append(f"{self.requestline} {self.headers}")
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        content = self.listing() if "/tree/" in self.path else self.server.files().get(name, b"")
        self.send_response(self.server.refusal(self) or (200 if content else 404))
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Repo-Commit", MAIN if revision == "main" else revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Retry-After", "0")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def listing(self):
        files = self.server.files().items()
        entries = [{"type": "file", "path": name, "size": len(data), "oid": MAIN} for name, data in files]
        return json.dumps(entries).encode()

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, folder, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        self.home = home
        self.requests = []
        self.refusal = lambda request: None

    def files(self):
        return {
            path.relative_to(self.folder).as_posix(): path.read_bytes() for path in self.folder.rglob("*.*")
        }

    def python(self, *arguments):
        kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        own = {"HF_HOME": str(self.home), "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}"}
        self.requests.clear()
        return run(sys.executable, *arguments, env=kept | own | {"HF_TOKEN": TOKEN})

    def fetch(self, name):
        result = self.python("-c", FETCH, name)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip())

    def cache_main(self, name, commit):
        """Leaves the folder in the cache, as a program would that asks for each file of `main` by name."""
        stored = self.home / "hub" / f"models--{name.replace('/', '--')}"
        (stored / "refs").mkdir(parents=True)
        (stored / "refs/main").write_text(commit)
        return shutil.copytree(self.folder, stored / "snapshots" / commit)


@pytest.fixture
def hub(encoder_folder, tmp_path):
    with Hub(shutil.copytree(encoder_folder, tmp_path / "published"), tmp_path / "cache") as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def add_usage_files(folder):
    for name in USAGE_FILES:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("{}")


def test_training_says_what_it_downloads_and_sends_neither_text_nor_token(hub, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", 40)
    flags = as_flags(SMALL | {"training.steps": 5, "training.dev_share": 0.1})
    result = hub.python("-m", "lstmix", "train", rows, "--out", tmp_path / "model", *flags)
    assert result.returncode == 0, result.stderr
    assert f"Downloading the encoder {ENGLISH} (0 MB)" in result.stderr
    assert "Downloading the encoder..." in result.stderr
    assert all(REVISIONS[ENGLISH] in request for request in hub.requests if ENGLISH in request)
    assert not any(word in request for request in hub.requests for word in ("garlic", "striker", TOKEN))


def test_one_format_of_the_weights_is_downloaded_once(hub):
    expected = set(hub.files())
    (hub.folder / "pytorch_model.bin").write_text("The same weights again")
    folder = hub.fetch("some/encoder")
    assert {path.name for path in folder.iterdir()} == expected
    assert (hub.fetch("some/encoder"), hub.requests) == (folder, [])


def test_shards_are_finished_after_a_break_and_then_need_no_network(hub, encoder_folder):
    (hub.folder / "model.safetensors").unlink()
    AutoModel.from_pretrained(encoder_folder).save_pretrained(hub.folder, max_shard_size="10KB")
    last = max(hub.folder.glob("model-*")).name
    hub.refusal = lambda request: 400 if last in request.path else None
    assert "Refused" in hub.python("-c", FETCH, "some/encoder").stderr

    hub.refusal = lambda request: None
    folder = hub.fetch("some/encoder")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == hub.files()
    assert (hub.fetch("some/encoder"), hub.requests) == (folder, [])


def test_a_cache_of_the_main_branch_serves_a_pinned_encoder(hub):
    add_usage_files(hub.folder)
    cached = hub.cache_main(ENGLISH, REVISIONS[ENGLISH])
    assert (hub.fetch(ENGLISH), hub.requests) == (cached, [])


def test_another_commit_serves_only_while_the_pinned_one_cannot_be_had(hub):
    add_usage_files(hub.folder)
    cached = hub.cache_main(ENGLISH, MAIN)
    hub.refusal = lambda request: 400
    assert hub.fetch(ENGLISH) == cached
    hub.refusal = lambda request: None
    assert hub.fetch(ENGLISH).name == REVISIONS[ENGLISH]


def test_a_cache_that_transformers_filled_gets_the_pooling_too(hub):
    hub.cache_main("some/encoder", MAIN)
    add_usage_files(hub.folder)
    assert (hub.fetch("some/encoder") / "1_Pooling/config.json").exists()


def test_a_busy_hub_is_asked_again(hub):
    statuses = {"config.json": [429, 429], "/tree/": [503], "model.safetensors": [503, 429]}

    def refusal(request):
        return next((left.pop() for part, left in statuses.items() if left and part in request.path), None)

    hub.refusal = refusal
    assert (hub.fetch("some/encoder") / "model.safetensors").exists()
    assert not any(statuses.values())


def test_a_hub_that_stays_down_is_an_error(hub):
    hub.refusal = lambda request: 503
    said = hub.python("-c", FETCH, ENGLISH).stderr.splitlines()[-1]
    assert said.startswith(f"Refused: Cannot download the encoder {ENGLISH!r}")
    assert "503" in said


def test_a_private_encoder_gets_the_token(hub):
    hub.refusal = lambda request: None if request.headers["Authorization"] == f"Bearer {TOKEN}" else 401
    assert (hub.fetch("our/encoder") / "model.safetensors").exists()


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
