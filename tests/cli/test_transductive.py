import json

import pytest

from lstmix import TextClassifier, load
from tests.toy import TINY, TINY_FLAGS, toy_rows, write_rows


@pytest.fixture
def files(tmp_path):
    """Only the test texts have the word "quokka"."""
    texts, labels = toy_rows(20, seed=3)
    rows = [{"text": f"{text} quokka", "label": label} for text, label in zip(texts, labels, strict=True)]
    (tmp_path / "test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return write_rows(tmp_path / "train.jsonl", 60), tmp_path / "test.jsonl"


def test_the_texts_are_learned_from_and_every_output_says_so(call_cli, files, tmp_path):
    train, test = files
    out = tmp_path / "model"
    trained = call_cli("train", train, "--transductive", test, "--out", out, *TINY_FLAGS)

    summary = load(out).summary_
    assert (summary["n_labeled"], summary["n_unlabeled"], summary["transductive"]) == (60, 20, True)
    assert "quokka" in (out / "tokenizer.json").read_text()
    assert "is transductive" in trained.stdout
    assert "is transductive" in (out / "README.md").read_text()
    assert "is transductive" in call_cli("evaluate", out, test).stderr


def test_python_has_the_mode_and_other_runs_are_not_named_so(classifier, model_folder):
    model = TextClassifier(settings=TINY).fit(*toy_rows(60), transductive=toy_rows(20, seed=3)[0])
    assert (model.summary_["n_unlabeled"], model.summary_["transductive"]) == (20, True)
    assert not classifier.summary_["transductive"]
    assert "transductive" not in (model_folder / "README.md").read_text()


def test_a_study_names_it_in_every_table(call_cli, files, tmp_path):
    train, test = files
    out = tmp_path / "study"
    options = ["--only", "em", "--seeds", "1", "--transductive", *TINY_FLAGS]
    result = call_cli("study", "objectives", train, "--test", test, "--out", out, *options)

    assert "transductive" in result.stdout
    assert "20 unlabelled" in (out / "results.md").read_text()
    for name in ("results.md", "results.csv", "runs.csv"):
        assert "transductive" in (out / name).read_text()
