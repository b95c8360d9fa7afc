import json
import pickle
import shutil

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from lstmix import LstmixError, TextClassifier, load
from lstmix.analysis.metrics import Outcome, score
from lstmix.tasks.multi_label import MultiLabel
from tests.toy import TINY, TINY_FLAGS, multi_label_rows, write_rows

TEXTS, LABELS = multi_label_rows(80, seed=2)


def test_lists_go_in_and_lists_come_out(multi_label_classifier, tmp_path):
    multi_label_classifier.save(tmp_path / "model")
    for model in (multi_label_classifier, load(tmp_path / "model")):
        predicted = model.predict(["goal team the soup pasta", "very tennis match was", "it was really good"])
        assert predicted.tolist() == [["food", "sport"], ["sport"], []]
        assert model.score(TEXTS, LABELS) > 0.95


def test_a_matrix_goes_in_and_a_matrix_comes_out():
    binarizer = MultiLabelBinarizer().fit(LABELS)
    texts, labels = multi_label_rows(200)
    model = pickle.loads(pickle.dumps(TextClassifier(settings=TINY).fit(texts, binarizer.transform(labels))))
    f1 = f1_score(binarizer.transform(LABELS), model.predict(TEXTS), average="micro")
    assert model.score(TEXTS, binarizer.transform(LABELS)) == pytest.approx(f1)
    assert f1 > 0.95


@pytest.mark.parametrize("at_least_one", [None, False])
def test_a_text_gets_a_label_if_every_training_row_had_one(at_least_one):
    settings = TINY | {"labels.at_least_one": at_least_one, "labels.tune_thresholds": False}
    labels = [[f"label {row % 10}"] for row in range(100)]
    model = TextClassifier(settings=settings, max_steps=1).fit(["no clue here"] * 100, labels)
    assert len(model.predict(["no clue here"])[0]) == (at_least_one is None)


def test_scores_equal_scikit_learns_and_an_unknown_label_is_missed():
    random = np.random.default_rng(0)
    probabilities, truth = random.random((50, 3)).astype(np.float32), random.random((50, 4)) < 0.4
    answers = [tuple(np.array(list("abcd"))[row].tolist()) for row in truth]
    scores = score(Outcome.of(MultiLabel(list("abc"), [0.3, 0.5, 0.7]), probabilities, answers))
    chosen = np.pad(probabilities >= [0.3, 0.5, 0.7], ((0, 0), (0, 1)))
    assert scores["exact_match"] == accuracy_score(truth, chosen)
    for average in ("micro", "macro"):
        assert scores[f"{average}_f1"] == pytest.approx(f1_score(truth, chosen, average=average))
    assert [row["f1"] for row in scores["per_label"].values()] == pytest.approx(
        f1_score(truth, chosen, average=None)
    )


def test_common_labels_get_their_own_thresholds_and_rare_ones_share():
    random = np.random.default_rng(0)
    truth = random.random((4_000, 4)) < [0.4, 0.4, 0.002, 0.001]
    probabilities = np.array([0.2, 0.7, 0.5, 0.3]) + np.where(truth, 0.1, -0.1)
    low, high, rare, rarer = (
        MultiLabel(list("abcd")).tuned(probabilities, truth, np.ones(len(truth))).thresholds
    )
    assert (0.1 < low < 0.3, 0.6 < high < 0.8, rare) == (True, True, rarer)


def test_the_commands_train_evaluate_and_predict(call_cli, tmp_path):
    data, model = write_rows(tmp_path / "rows.jsonl", 200, make=multi_label_rows), tmp_path / "model"
    assert "Micro F1 on" in call_cli("train", data, "--out", model, *TINY_FLAGS).stdout
    assert len(json.loads((model / "config.json").read_text())["thresholds"]) == 2
    assert "exact match" in call_cli("evaluate", model, data).stdout
    assert json.loads(call_cli("evaluate", model, data, "--json").stdout)["micro_f1"] > 0.95


def test_contextual_features_are_mixed_named_and_checked(encoder_folder, tmp_path):
    borrowed = shutil.copytree(encoder_folder, tmp_path / "borrowed")
    # With a vocabulary of one word, only the features can tell the topics.
    settings = TINY | {"vectors.contextual": str(borrowed), "text.vocabulary_size": 1, "teacher.blend": False}
    model = TextClassifier(vectors="random", objective="at", settings=settings).fit(*multi_label_rows(200))
    assert model.score(TEXTS, LABELS) > 0.9
    assert model._model.network.extras.layer_weights.abs().min() > 0
    model.save(tmp_path / "model")
    np.testing.assert_allclose(
        load(tmp_path / "model").predict_proba(TEXTS), model.predict_proba(TEXTS), atol=5e-3
    )

    weights = borrowed / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-5000] + bytes(5000))
    with pytest.raises(LstmixError, match="not those that it learned from"):
        load(tmp_path / "model")
    shutil.rmtree(borrowed)
    with pytest.raises(LstmixError, match=r"needs the contextual features of .*borrowed"):
        load(tmp_path / "model")
