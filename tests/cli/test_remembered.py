"""What a model remembers of its training file."""

import csv
import json

import pytest

from lstmix.model.overlap import fingerprints, share_seen
from tests.toy import TINY_FLAGS, multi_label_rows, toy_rows, write_rows


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def test_the_columns_and_the_separator_need_not_be_given_again(call_cli, tmp_path):
    def rows(seed):
        pairs = zip(*multi_label_rows(80, seed=seed), strict=True)
        return [["no matter", text, "x", ";".join(labels)] for text, labels in pairs]

    header = ["text", "Request", "label", "Teams"]
    test = write_table(tmp_path / "test.csv", header, rows(1))
    flags = ["--text-column", "2", "--label-column", "teams", "--label-separator", ";"]
    model = tmp_path / "model"
    call_cli(
        "train", write_table(tmp_path / "train.csv", header, rows(0)), "--out", model, *flags, *TINY_FLAGS
    )

    for command in (["evaluate", model, test, "--json"], ["predict", model, test]):
        plain = call_cli(*command)
        assert plain.returncode == 0
        assert plain.stdout == call_cli(*command, *flags).stdout
    assert "text from 'text'" in call_cli("predict", model, test, "--text-column", "text").stderr
    later = tmp_path / "later"
    assert (
        call_cli(
            "train", tmp_path / "train.csv", test, "--from", model, "--out", later, *TINY_FLAGS
        ).returncode
        == 0
    )
    again = call_cli("evaluate", later, tmp_path / "train.csv").stderr
    assert "text from 'Request'" in again
    assert "trained on about 100%" in again
    other = write_table(tmp_path / "other.csv", ["body"], [["garlic soup bread"]])
    assert "food" in json.loads(call_cli("predict", model, other).stdout)["labels"]


def test_scoring_the_training_rows_is_named_as_such(classifier, model_folder, call_cli, tmp_path):
    texts, labels = toy_rows(120)
    assert "trained on about 100%" in " ".join(classifier.evaluate(map(str.upper, texts), labels).warnings)
    assert (
        "trained on about 100%"
        in call_cli("evaluate", model_folder, write_rows(tmp_path / "a.jsonl", 120)).stderr
    )
    assert classifier.evaluate(*toy_rows(60, seed=9)).warnings == []


@pytest.mark.parametrize("n_trained", [500, 130_000])
def test_the_share_is_estimated_from_a_sample_of_fixed_size(n_trained):
    seen = fingerprints(map(str, range(n_trained)))
    assert len(seen) == min(n_trained, 100_000)
    assert share_seen(seen, map(str, range(-n_trained, n_trained))) == pytest.approx(0.5, abs=0.01)
