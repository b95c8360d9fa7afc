"""The default recipe from end to end, with a tiny real transformer, and with no other change but a limit."""

import json
import os
import subprocess
import sys

import pytest

from lstmix import RelationClassifier, TextClassifier, load
from lstmix.config.dotted import flatten
from lstmix.config.request import SIZES, Request
from lstmix.pretrained.defaults import MULTILINGUAL
from tests.toy import TOPICS, german_rows, multi_label_rows, relation_rows, toy_rows, write_rows


@pytest.mark.parametrize(
    ("kind", "make"),
    [(TextClassifier, toy_rows), (TextClassifier, multi_label_rows), (RelationClassifier, relation_rows)],
)
def test_it_learns_each_task_within_the_limit_and_refits(kind, make, encoder_folder):
    model = kind(encoder=encoder_folder, max_steps=100).fit(*make(100), unlabeled=make(50, seed=1)[0])
    assert model.score(*make(100, seed=2)) > 0.9
    assert model.history_[-1]["step"] < model.summary_["n_steps"] <= 100
    assert set().union(*model.history_) >= {"ml", "teacher"}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"text.min_count": 1},
        {"text.vocabulary_size": 100},
        {"text.lowercase": False},
        {"text.split": "whitespace"},
        {"text.pieces": False},
    ],
    ids=str,
)
def test_a_setting_of_the_vocabulary_keeps_what_the_encoder_knows(settings, encoder_folder):
    rows = [(f"The {word} was good", label) for label, words in TOPICS.items() for word in words[:2]] * 5
    settings = settings | {"teacher.made_up_tokens": 500}
    model = TextClassifier(encoder=encoder_folder, max_steps=40, settings=settings)
    unseen = [(f"The {word} was good", label) for label, words in TOPICS.items() for word in words[2:]]
    assert model.fit(*zip(*rows, strict=True)).score(*zip(*unseen, strict=True)) == 1


def test_a_run_starts_with_the_plan_of_its_dry_run_and_keeps_to_it(encoder_folder, call_cli, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl")
    command = ["train", data, "--encoder", encoder_folder, "--max-steps", 20, "--out", tmp_path / "model"]
    command += ["--set", "training.patience=20"]
    words = call_cli(*command, "--dry-run").stdout
    plan = json.loads(call_cli(*command, "--dry-run", "--json").stdout)
    assert list(tmp_path.iterdir()) == [data]

    _, after_the_data = call_cli(*command).stderr.split("\n", 1)
    assert after_the_data.startswith(words)
    record = json.loads((tmp_path / "model/config.json").read_text())
    planned = flatten(plan["settings"]) | {"teacher.encoder": encoder_folder.name}
    assert planned.keys() == Request().spelled_out.keys()
    for key, value in flatten(record["settings"]).items():
        assert planned[key] == (pytest.approx(value, rel=0.2) if key in SIZES else value), key
    assert plan["n_steps"] == record["summary"]["n_steps"]


def test_a_dry_run_needs_no_network_and_names_the_encoder_for_the_language(tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", 500, make=german_rows)
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}

    def train(*flags):
        command = [sys.executable, "-m", "lstmix", "train", data, *flags]
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    plan = json.loads(train("--dry-run", "--json").stdout)
    assert (plan["recipe"], plan["encoder"], plan["refit"]) == ("encoder-small", MULTILINGUAL, True)
    assert plan["losses"] == ["ml"]
    assert plan["n_steps"] > plan["settings"]["training"]["steps"]
    assert plan["estimated_seconds"] > 0

    # The run itself needs the encoder, and does not go on without it.
    failed = train("--out", tmp_path / "model")
    assert failed.returncode == 2
    assert "--encoder none" in failed.stderr
    assert not list(tmp_path.glob("model*"))


def test_a_dry_run_with_no_encoder_still_has_the_key(call_cli, tmp_path):
    result = call_cli(
        "train", write_rows(tmp_path / "rows.jsonl"), "--encoder", "none", "--dry-run", "--json"
    )
    assert json.loads(result.stdout)["encoder"] is None


def test_a_loaded_model_asks_a_new_fit_for_what_its_own_run_was_asked(encoder_folder, tmp_path):
    TextClassifier(encoder=encoder_folder, max_steps=4).fit(*toy_rows(40)).save(tmp_path / "model")
    again = flatten(load(tmp_path / "model").settings)
    assert again == Request({"teacher.encoder": encoder_folder.name, "training.max_steps": 4}).spelled_out
