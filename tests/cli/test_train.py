import json
import subprocess
import sys

import pytest

from tests.toy import TINY_FLAGS, write_rows


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_train_then_evaluate(run_cli, tmp_path):
    data, model = write_rows(tmp_path / "train.jsonl"), tmp_path / "model"
    (tmp_path / "more.txt").write_text("a late goal\nfresh pasta\n")
    trained = run_cli("train", data, "--unlabeled", tmp_path / "more.txt", "--out", model, *TINY_FLAGS)
    assert trained.returncode == 0, trained.stderr
    assert "Plan:" in trained.stderr
    assert all(part in trained.stdout for part in ("Linear baseline", "Commonest label", "lstmix predict"))
    assert {path.name for path in tmp_path.iterdir()} == {"train.jsonl", "more.txt", "model"}
    assert {path.name for path in model.iterdir()} == {
        *("config.json", "model.safetensors", "tokenizer.json"),
        *("history.jsonl", "README.md", "initial_vectors.safetensors"),
    }
    last = json.loads((model / "history.jsonl").read_text().splitlines()[-1])
    assert last.keys() >= {"step", "ml", "at", "em", "vat", "dev_accuracy", "tokens_per_second"}
    scores = json.loads(
        run_cli("evaluate", model, write_rows(tmp_path / "test.jsonl", 50, 5), "--json").stdout
    )
    assert (scores["rows"], scores["per_label"].keys()) == (50, {"food", "sport"})
    assert min(scores["accuracy"], scores["micro_f1"], scores["macro_f1"]) > 0.9


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.csv --out new", "missing.csv"),
        ("train rows.jsonl --out new --label-column kind", "kind"),
        ("train one.csv --out deep/new", "needs two or more"),
        ("train rows.jsonl --out new --set network.hiden_width=3", "Did you mean network.hidden_width"),
        ("train rows.jsonl --out new --set network.hidden_width=0", "network.hidden_width cannot be 0"),
        ("train rows.jsonl --out new --time-budget soon", "such as 90s"),
        ("train rows.jsonl --out new --preset best", "sachan-acl-imdb"),
        ("train rows.jsonl --out new --config missing.toml", "missing.toml"),
        ("train rows.jsonl --out new --vectors missing.vec", "missing.vec"),
        ("train rows.jsonl --out new --device tpu", "tpu"),
        ("train rows.jsonl --out photos --overwrite", "not an lstmix model"),
        ("train rows.jsonl --out one.csv --overwrite", "Name a new folder"),
        ("train rows.jsonl --out . --overwrite", "working folder"),
        ("predict photos --text hello", "not an lstmix model"),
        ("evaluate nowhere rows.jsonl", "no model folder"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_changes_nothing(
    call_cli, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "rows.jsonl")
    (tmp_path / "one.csv").write_text("text,label\na goal,sport\nthe goal,sport\n")
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/config.json").write_text("{}")
    before, result = snapshot(tmp_path), call_cli(*command.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert snapshot(tmp_path) == before


def test_overwrite_replaces_a_model_and_nothing_else(call_cli, classifier, tmp_path):
    model = tmp_path / "model"
    classifier.save(model)
    command = ["train", write_rows(tmp_path / "rows.jsonl"), "--out", model, *TINY_FLAGS, "--max-steps", 2]
    assert "Pass --overwrite" in call_cli(*command).stderr
    (model / "notes.txt").write_text("mine")
    assert "notes.txt" in call_cli(*command, "--overwrite").stderr
    (model / "notes.txt").unlink()
    assert call_cli(*command, "--overwrite").returncode == 0
    assert json.loads((model / "config.json").read_text())["summary"]["n_steps"] == 2


def test_training_and_evaluating_say_how_many_texts_were_cut(call_cli, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl")
    n_long = sum(len(json.loads(line)["text"].split()) > 9 for line in data.read_text().splitlines())
    flags = [*TINY_FLAGS, "--max-steps", 1, "--set", "text.max_tokens=9"]
    assert f"Cut {n_long} texts" in call_cli("train", data, "--out", tmp_path / "model", *flags).stderr
    assert f"Cut {n_long} texts" in call_cli("evaluate", tmp_path / "model", data).stderr


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "lstmix", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "MODEL" in result.stdout
    assert "torch" not in result.stderr.split()
