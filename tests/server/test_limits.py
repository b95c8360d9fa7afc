import json
import random
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from pydantic import ValidationError

from lstmix.model.folder import load_model
from lstmix.server.schemas import LIMITS, ExplainRequest, Limits, PredictRequest
from tests.server.client import read
from tests.server.conftest import serving_here
from tests.toy import toy_rows

N_CLIENTS = 32
OVERSIZED = json.dumps({"texts": ["a" * LIMITS.body_bytes]}).encode()
# The body, its status, and a part of the reason given.
BAD = {
    "empty": (b"", 422, "JSON object"),
    "cut short": (b'{"texts": ["a', 422, "not JSON"),
    "not UTF-8": (b'{"texts": ["\xff"]}', 400, "parsing"),
    "a list": (b'["a"]', 422, '{"texts"'),
    "no texts": ({}, 422, "texts: Field required"),
    "one string": ({"texts": "a"}, 422, "valid list"),
    "a number": ({"texts": ["a", 1]}, 422, "texts[1]"),
    "unknown key": ({"texts": [], "k" * 100_000: 1}, 422, "kkk"),
    "surrogate key": ({"texts": [], "\ud800": 1}, 422, ""),
    "NaN": (b'{"texts": ["a"], "min_confidence": NaN}', 422, "min_confidence"),
    "endless number": (b'{"texts": [], "top_k": %b}' % (b"9" * 10_000), 400, "parsing"),
    "deep": (b'{"texts": %b%b}' % (b"[" * 100_000, b"]" * 100_000), 400, "parsing"),
    "rather deep": (b'{"texts": %b%b}' % (b"[" * 800, b"]" * 800), 422, "texts[0]"),
    "large top_k": ({"texts": ["a"], "top_k": LIMITS.top_k + 1}, 422, "top_k"),
    "many texts": ({"texts": ["a"] * (LIMITS.texts + 1)}, 422, "at most 1000"),
    "oversized": (OVERSIZED, 413, "2,000,000 bytes"),
    "oversized chunks": ([b" " * 65_536] * 40, 413, "2,000,000 bytes"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_body_gets_a_short_reason(server, case):
    body, expected, reason = BAD[case]
    status, problem = server.ask("/predict", body)
    assert status == expected
    assert reason in problem["detail"]
    assert len(problem["detail"]) < 200
    assert 400 <= server.ask("/explain", body)[0] < 500


@pytest.mark.parametrize("label", ["\ud800", float("nan"), float("inf"), 10**400, [], {}, True, ""])
def test_an_odd_label_is_refused(server, label):
    assert server.ask("/explain", {"text": "soup", "label": label})[0] == 422


def test_the_limits_themselves_are_allowed(server):
    body = json.dumps({"texts": ["soup"] * LIMITS.texts}).encode().ljust(LIMITS.body_bytes)
    for sent in (body, [body[:100], body[100:]]):
        assert len(server.ask("/predict", sent)[1]["predictions"]) == LIMITS.texts


@pytest.mark.parametrize(
    ("headers", "opening"),
    [
        ({"Content-Length": str(10**12)}, b""),
        ({"Transfer-Encoding": "chunked"}, b"%x\r\n%b\r\n" % (len(OVERSIZED), OVERSIZED)),
    ],
    ids=["declared", "chunked"],
)
def test_an_oversized_body_is_refused_before_its_end(server, headers, opening):
    with server.connect() as connection:
        connection.request("POST", "/predict", headers=headers)
        connection.send(opening)
        assert read(connection)[0] == 413


def test_a_client_that_hangs_up_does_no_harm(server):
    with server.connect() as connection:
        connection.request("POST", "/predict", b'{"texts"', {"Content-Length": "100"})
    assert server.ask("/predict", {"texts": ["soup"]})[0] == 200


@pytest.mark.parametrize("task", ["single-label", "multi-label"], ids=["torch", "export"])
def test_many_clients_get_their_own_answers_and_memory_stays_flat(start, call_cli, task):
    server, texts = start(task), toy_rows(100, seed=7)[0]
    printed = call_cli("predict", server.folder, *(f"--text={text}" for text in texts)).stdout
    expected = [json.loads(line) for line in printed.splitlines()]

    def client(seed):
        rng = random.Random(seed)
        rows = rng.sample(range(len(texts)), rng.randint(1, 8))
        # The padding makes a body that is kept by mistake show in the memory.
        body = json.dumps({"texts": [texts[row] for row in rows]}).ljust(1_000_000)
        status, answer = server.ask("/predict", body)
        assert status == 200
        for row, prediction in zip(rows, answer["predictions"], strict=True):
            assert prediction == {key: pytest.approx(value, abs=1e-5) for key, value in expected[row].items()}
        bad, expected_status, _ = rng.choice(list(BAD.values()))
        assert server.ask("/predict", bad)[0] == expected_status
        assert server.ask("/explain", {"text": texts[rows[0]]})[0] == 200

    megabytes = []
    with ThreadPoolExecutor(N_CLIENTS) as pool:
        for first in range(0, 6 * N_CLIENTS, N_CLIENTS):
            list(pool.map(client, range(first, first + N_CLIENTS)))
            megabytes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    # At least 96 MB are sent between these readings.
    assert min(megabytes[-2:]) < max(megabytes[:2]) + 40


@pytest.mark.parametrize(
    ("schema", "body"), [(PredictRequest, {"texts": []}), (ExplainRequest, {"text": ""})]
)
def test_many_unknown_keys_make_one_error(schema, body):
    with pytest.raises(ValidationError) as refusal:
        schema.model_validate({f"key {number}": 1 for number in range(1_000)} | body)
    assert [error["loc"] for error in refusal.value.errors()] == [("key 0",)]


def test_a_busy_model_leaves_the_server_answering(gate):
    with serving_here(gate.model, Limits(requests=1)) as server, ThreadPoolExecutor(1) as pool:
        first = pool.submit(server.ask, "/predict", {"texts": ["soup"]})
        try:
            assert gate.entered.wait(60)
            assert server.ask("/health")[0] == 200
            assert server.ask("/predict", {"texts": ["goal"]})[0] == 429
        finally:
            gate.is_open.set()
        assert first.result()[0] == 200
        assert server.ask("/predict", {"texts": ["goal"]})[0] == 200


def test_a_body_that_stalls_is_given_up(model_folder):
    limits = Limits(body_seconds=0.05)
    with serving_here(load_model(model_folder), limits) as server, server.connect() as connection:
        connection.request("POST", "/predict", b"{", {"Content-Length": "100"})
        assert read(connection)[0] == 408
