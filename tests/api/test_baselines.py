"""`evaluate`'s baselines, on the rows that it scores."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from lstmix import TextClassifier, load
from lstmix.model.folder import load_model, save_model
from lstmix.model.record import Calibration
from tests.toy import NETWORK_ALONE, multi_label_rows, sparse_rows, toy_rows, write_rows


def linear_alone(folder, out):
    """The same model, with no say for its network."""
    model = load_model(folder).small()
    model.record = replace(model.record, calibration=Calibration(network=0.0, linear=1.0), novelty=None)
    save_model(model, out)
    return load(out)


def test_the_linear_baseline_is_the_linear_part_alone(paired_folders, call_cli, tmp_path):
    folder = paired_folders["single-label"]
    texts, labels = sparse_rows(200, 5)
    expected = accuracy_score(labels, linear_alone(folder, tmp_path / "linear").predict(texts))
    data = write_rows(tmp_path / "rows.jsonl", 200, 5, sparse_rows)
    scores = json.loads(call_cli("evaluate", folder, data, "--json").stdout)
    assert scores["baselines"] == {"linear": expected, "majority": 0.5}
    assert expected < scores["accuracy"]
    assert (
        f"linear baseline {expected:.2%}, commonest label 50.00%" in call_cli("evaluate", folder, data).stdout
    )

    load(folder).export(tmp_path / "export", check=texts[:2])
    ruled = load(folder).calibrate(*sparse_rows(400, 4), 0.7)
    for model in (ruled, load(tmp_path / "export")):
        assert model.evaluate(texts, labels).baselines == scores["baselines"]


def test_the_linear_baseline_reads_mail_as_the_model_does(classifier):
    texts, labels = toy_rows(20, 5)
    quoted = "\n\nOn Monday, Ann <ann@example.org> wrote:\n" + "> garlic soup and spicy pasta salad\n" * 9
    mails = [text + quoted for text in texts]
    assert classifier.evaluate(mails, labels).baselines["linear"] == 1


def test_several_labels_are_scored_by_micro_f1(multi_label_classifier, tmp_path):
    copy.copy(multi_label_classifier).save(tmp_path / "model")
    texts, labels = multi_label_rows(80, 5)
    labels = [*labels[1:11], *labels[10:]]
    marks = MultiLabelBinarizer(classes=["food", "sport"]).fit_transform
    trained_on = multi_label_rows(200)[1]
    guesses = {
        "linear": linear_alone(tmp_path / "model", tmp_path / "linear").predict(texts),
        "majority": [max(trained_on, key=trained_on.count)] * 80,
    }
    expected = {name: f1_score(marks(labels), marks(each), average="micro") for name, each in guesses.items()}
    assert multi_label_classifier.evaluate(texts, labels).baselines == pytest.approx(expected)


def test_the_majority_is_the_training_rows_and_a_missing_baseline_is_null():
    texts, labels = toy_rows(41)
    model = TextClassifier(settings=NETWORK_ALONE, device="cpu").fit(texts, labels)
    test = ["goal", "soup", "pasta", "song"], ["sport", "food", "food", "music"]
    expected = DummyClassifier().fit(texts, labels).score(*test)
    assert model.evaluate(*test).to_dict()["baselines"] == {"linear": None, "majority": expected}
    assert expected == 0.25


@pytest.mark.parametrize("name", ["single-label", "ensemble"])
def test_an_earlier_releases_model_does_not_know_its_majority(name):
    model = load(Path(__file__).parents[1] / "model/format_2" / name)
    found = model.evaluate(*toy_rows(40, 5)).baselines
    assert (found["linear"] > 0.9, found["majority"]) == (True, None)
