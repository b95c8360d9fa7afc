"""Clients that say nothing, clients that leave, and a server that stops."""

import json
import socket
from contextlib import ExitStack

import pytest

from lstmix.server.schemas import Limits
from tests.server.client import read
from tests.server.conftest import serving, serving_here

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


def raw(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


def settle(server):
    """By the time that these are answered, the server has dealt with all that was sent before."""
    for _ in range(3):
        assert server.ask("/health")[0] == 200


@pytest.mark.parametrize("sent", [b"", HEALTH[:20], HEALTH + HEALTH[:20]], ids=["nothing", "half", "second"])
def test_a_connection_without_a_request_is_closed(gate, sent):
    with serving_here(gate.model, Limits(idle_seconds=0.3)) as server, server.connect() as patient:
        patient.request("POST", "/predict", json.dumps({"texts": ["soup"]}))
        assert gate.entered.wait(60)
        with raw(server) as idle:
            idle.sendall(sent)
            while idle.recv(1_000):
                pass
        # This one is older, but it is the server that keeps it waiting.
        gate.is_open.set()
        assert read(patient)[0] == 200


def test_more_idle_connections_than_files_leave_the_server_answering(start):
    resource = pytest.importorskip("resource")

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (160, 160))

    with serving(start("multi-label").folder, {}, preexec_fn=few_files) as server, ExitStack() as stack:
        idle = [stack.enter_context(raw(server)) for _ in range(200)]
        assert server.ask("/health")[0] == 200
        assert idle[0].recv(1) == b""
        # The newest is still open, so it was not the timeout that made room.
        idle[-1].sendall(HEALTH)
        assert b"200 OK" in idle[-1].recv(1_000)


@pytest.mark.parametrize(
    ("path", "body"), [("/predict", {"texts": ["gone"]}), ("/explain", {"text": "gone"})]
)
def test_the_request_of_a_client_who_left_is_not_run(gate, path, body):
    with serving_here(gate.model) as server, server.connect() as first:
        first.request("POST", "/predict", json.dumps({"texts": ["first"]}))
        assert gate.entered.wait(60)
        with server.connect() as leaver:
            leaver.request("POST", path, json.dumps(body))
            settle(server)
        settle(server)
        gate.is_open.set()
        assert server.ask("/predict", {"texts": ["last"]})[0] == 200
    assert gate.seen == ["first", "last"]


def test_requests_that_outlast_a_shutdown_get_503(gate):
    with ExitStack() as stack:
        with serving_here(gate.model, Limits(workers=1, shutdown_seconds=0)) as server:
            running, queued, unsent = (stack.enter_context(server.connect()) for _ in range(3))
            for connection in (running, queued):
                connection.request("POST", "/predict", json.dumps({"texts": ["soup"]}))
            unsent.request("POST", "/predict", b"{", {"Content-Length": "100"})
            settle(server)
        for connection in (running, queued, unsent):
            assert read(connection) == (503, {"detail": "The server is stopping. Try again."})
