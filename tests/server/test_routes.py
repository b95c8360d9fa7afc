import json
import socket
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from lstmix.api.explain import explain
from lstmix.model.folder import load_model
from lstmix.text.sequences import UNKNOWN_ID
from lstmix.text.words import WordTokenizer
from tests.toy import multi_label_rows, relation_rows, toy_rows

FORMAT_1 = Path(__file__).parents[1] / "model/format_1"
ODD = ["", " \n", "null\x00byte", "汤 🍲 é\u2028", "goal " * 5_000]
TEXTS = {
    "single-label": toy_rows(20, seed=5)[0] + ODD,
    "multi-label": multi_label_rows(20, seed=5)[0] + ODD,
    "relation": relation_rows(20, seed=5)[0],
}


@pytest.mark.parametrize("task", TEXTS)
@pytest.mark.parametrize("options", [{}, {"top_k": 5, "min_confidence": 0.99}])
def test_predict_gives_the_commands_rows(start, call_cli, task, options):
    server = start(task)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    printed = call_cli("predict", server.folder, *flags, *(f"--text={text}" for text in TEXTS[task])).stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    assert len(rows) == len(TEXTS[task])
    assert server.ask("/predict", {"texts": TEXTS[task], **options})[1]["predictions"] == rows


def test_a_request_is_warned_of_its_own_blank_and_cut_texts(server):
    for _ in range(2):
        blank, cut = server.ask("/predict", {"texts": ["soup", "", "goal " * 5_000]})[1]["warnings"]
        assert blank.startswith("Blank text in text 2")
        assert cut.startswith("Cut 1 text ")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("这部电影很好看!", "most of the text's words ('这', '部',"),
        ("soup zzz qqq ! ! ! !", "most of the text's words ('zzz', 'qqq')"),
        ("goal " * 5_000, "Cut 1 text"),
        ("soup and zzz ! ? ; :", None),
    ],
    ids=["Chinese", "mostly unknown", "long", "mostly known"],
)
def test_an_earlier_formats_explanation_has_its_warnings(text, warning):
    found = explain(load_model(FORMAT_1 / "single-label"), text)
    assert [warning in each for each in found.warnings] == [True] * bool(warning)
    assert not found.unfamiliar


def test_an_explanation_has_its_warnings(server):
    cut, unfamiliar = server.ask("/explain", {"text": "很好看" * 2_000})[1]["warnings"]
    assert cut.startswith("Cut 1 text")
    assert "may mean little" in unfamiliar
    assert "warnings" not in server.ask("/explain", {"text": "garlic soup and spicy pasta salad"})[1]


def test_entity_markers_do_not_count_as_known_words():
    (warning,) = explain(load_model(FORMAT_1 / "relation"), "<e1>zzz</e1> <e2>qqq</e2>").warnings
    assert "('zzz', 'qqq')" in warning


def test_pieces_that_spell_a_script_never_seen_do_not_make_it_known(model_folder):
    model = load_model(model_folder)
    config = replace(model.record.settings.text, pieces=True)
    settings = replace(model.record.settings, text=config)
    model.record = replace(model.record, settings=settings, novelty=None)
    model.tokenizer = WordTokenizer.fit(["hot soup", "cold soup"], config, spare=["好", "看"])
    assert UNKNOWN_ID not in model.tokenizer.encode(["好看"]).sequences.ids
    assert "does not know" in explain(model, "好看").warnings[0]
    assert not explain(model, "soup").warnings


def test_an_emoji_is_one_token_with_the_weight_of_its_parts(server):
    family, burning = "👨\u200d👩\u200d👧", "❤\ufe0f\u200d🔥"
    tokens = ["soup", family, "👍🏽", "👍", "🇫🇷", "🇩🇪", burning, "goal"]
    text = " ".join(tokens).replace("🇷 🇩", "🇷🇩")
    answer = server.ask("/explain", {"text": text})[1]
    assert answer["tokens"] == tokens
    model = load_model(server.folder)
    column = model.labels.index(answer["label"])
    parts = model.task.log_odds_weights(model.contributions(text)[1], model.probabilities([text])[0], column)
    assert answer["weights"][1] == pytest.approx(sum(parts[1:6]), abs=1e-5)


def version(server):
    return {"model_version": server.ask("/model")[1]["version"]}


def test_no_texts_get_no_predictions(server):
    assert server.ask("/predict", {"texts": []}) == (200, {"predictions": []} | version(server))


@pytest.mark.parametrize("task", TEXTS)
def test_explain_gives_the_weights_of_any_label(start, task):
    server, text = start(task), TEXTS[task][0]
    model = load_model(server.folder)
    for label in [None, *model.labels]:
        expected = replace(explain(model, text, label), others=None)
        status, found = server.ask("/explain", {"text": text, "label": label})
        assert found.pop("warnings", []) == expected.warnings
        assert (status, found) == (200, expected.to_dict() | version(server))
    status, problem = server.ask("/explain", {"text": text, "label": "weather"})
    assert status == 422
    assert "no label 'weather'" in problem["detail"]


@pytest.mark.parametrize("text", ["", "no markers", "<e1>a <e2>b</e1></e2>", "<e1></e1> <e2>b</e2>"])
def test_bad_markers_are_refused_with_their_place(start, text):
    server = start("relation")
    status, problem = server.ask("/predict", {"texts": [TEXTS["relation"][0], text]})
    assert status == 422
    assert "text 2" in problem["detail"]
    assert "Mark two separate entities" in problem["detail"]
    assert server.ask("/explain", {"text": text})[0] == 422


@pytest.mark.parametrize("task", TEXTS)
def test_half_a_surrogate_pair_is_read_as_predict_reads_it(start, call_cli, tmp_path, task):
    server, text = start(task), TEXTS[task][0] + " \ud83d"
    (tmp_path / "texts.jsonl").write_text(json.dumps({"text": text}))
    row = json.loads(call_cli("predict", server.folder, tmp_path / "texts.jsonl").stdout)
    assert server.ask("/predict", {"texts": [text]}) == (200, {"predictions": [row]} | version(server))
    assert server.ask("/explain", {"text": text})[0] == 200


def test_the_server_describes_itself(start):
    server = start("multi-label")
    assert server.ask("/health") == (200, {"status": "ok"})
    details = server.ask("/model")[1]
    assert (details["task"], details["labels"], details["export"]) == (
        "multi-label",
        ["food", "sport"],
        "fp32",
    )
    assert str(server.folder.parent) not in json.dumps(details)
    schema = server.ask("/openapi.json")[1]
    assert set(schema["paths"]) == {"/predict", "/explain", "/health", "/model", "/metrics"}
    texts = schema["components"]["schemas"]["PredictRequest"]["properties"]["texts"]
    assert texts["maxItems"] == details["limits"]["texts"]


@pytest.mark.parametrize("path", ["/docs", "/redoc"])
def test_the_pages_that_would_load_from_the_network_are_off(server, path):
    assert server.ask(path)[0] == 404


def test_only_this_machine_is_served_by_default(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_a_port_in_use_exits_2(call_cli, model_folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = call_cli("serve", model_folder, "--port", taken.getsockname()[1])
    assert result.returncode == 2
    assert "is in use. Choose another with --port" in result.stderr


def test_a_missing_extra_exits_2(call_cli, model_folder, monkeypatch):
    for name in ("lstmix.server.app", "lstmix.server.connections"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    result = call_cli("serve", model_folder, "--port", 0)
    assert result.returncode == 2
    assert "lstmix[serve]" in result.stderr
