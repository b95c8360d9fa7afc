"""The estimators inside scikit-learn's scorers, searches and cross-validation."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.metrics import accuracy_score, f1_score, get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from lstmix import LstmixError, Predictor, TextClassifier, load
from tests.toy import TINY, multi_label_rows, relation_rows, toy_rows

TEXTS, LABELS = toy_rows(20)
MORE = toy_rows(20, seed=1)[0]
WEIGHTS = np.arange(20.0)


def quick():
    return TextClassifier(settings=TINY, vectors="random", objective="ml", max_steps=1, device="cpu")


def test_a_weighted_accuracy_passes_over_rows_with_no_label(classifier):
    labels = [None, "weather", *LABELS[3:9], *LABELS[8:]]
    expected = accuracy_score(labels[1:], classifier.predict(TEXTS[1:]), sample_weight=WEIGHTS[1:])
    assert classifier.score(iter(TEXTS), labels, WEIGHTS) == pytest.approx(expected)
    assert classifier.score(TEXTS, labels) != pytest.approx(expected)


def test_a_weighted_micro_f1(multi_label_classifier):
    texts, labels = multi_label_rows(20, seed=5)
    labels[:6] = [["food"]] * 6
    marks = MultiLabelBinarizer().fit(labels).transform
    predicted = multi_label_classifier.predict(texts)
    expected = f1_score(marks(labels), marks(predicted), average="micro", sample_weight=WEIGHTS)
    assert multi_label_classifier.score(texts, labels, WEIGHTS) == pytest.approx(expected)
    assert multi_label_classifier.score(texts, labels) != pytest.approx(expected)


@pytest.mark.parametrize("weights", [WEIGHTS[1:], -WEIGHTS, WEIGHTS * np.nan, WEIGHTS * 0, ["a"] * 20])
def test_bad_weights_are_refused(classifier, weights):
    with pytest.raises(LstmixError, match="weight"):
        classifier.score(TEXTS, LABELS, weights)


def test_the_official_f1_takes_no_weights(relation_classifier):
    with pytest.raises(LstmixError, match="Leave out sample_weight"):
        relation_classifier.score(*relation_rows(20), WEIGHTS)


def test_a_pipeline_routes_metadata():
    with sklearn.config_context(enable_metadata_routing=True):
        model = quick().set_fit_request(unlabeled=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(model).fit(TEXTS, LABELS, unlabeled=MORE)
        assert model.summary_["n_unlabeled"] == len(MORE)
        labels = ["weather", *model.predict(TEXTS[1:])]
        assert pipeline.score(TEXTS, labels) == 0.95
        assert pipeline.score(TEXTS, labels, sample_weight=WEIGHTS) == 1


@pytest.mark.parametrize("table", [np.array, lambda marks: pd.DataFrame(marks, columns=["soup", "goal"])])
def test_roc_auc_of_two_multi_label_columns(table):
    texts, labels = multi_label_rows(40)
    marks = MultiLabelBinarizer().fit_transform(labels)
    model = quick().fit(texts, table(marks))
    marks[:5] = 1 - marks[:5]
    expected = roc_auc_score(marks, model.predict_proba(texts))
    assert get_scorer("roc_auc")(model, texts, table(marks)) == pytest.approx(expected)


def test_roc_auc_of_two_classes(classifier):
    assert get_scorer("roc_auc")(classifier, TEXTS, LABELS) == 1


def test_a_setting_can_be_searched():
    grid = {"textclassifier__settings__network.hidden_width": [4]}
    search = GridSearchCV(make_pipeline(quick()), grid, cv=2, error_score="raise").fit(TEXTS, LABELS)
    assert search.best_estimator_[0]._model.record.settings.network.hidden_width == 4


def test_a_changed_setting_keeps_the_others_and_the_callers_dictionary():
    given = {"network": {"hidden_width": 8, "n_layers": 2}}
    model = TextClassifier().set_params(settings__network__hidden_width=4, settings=given, seed=3)
    assert clone(model).settings == {"network.hidden_width": 4, "network.n_layers": 2}
    assert given == {"network": {"hidden_width": 8, "n_layers": 2}}
    assert model.seed == 3


def folds(**params):
    return cross_validate(quick(), TEXTS, LABELS, cv=2, params=params, return_estimator=True)["estimator"]


@pytest.mark.parametrize("name", ["unlabeled", "transductive"])
def test_cross_validation_warns_of_texts_that_it_cut_and_the_advice_works(name):
    for model in folds(**{name: MORE}):
        assert model.summary_["n_unlabeled"] == 10
        assert f"{name}=lambda: texts" in " ".join(model.warnings_)
    for model in folds(**{name: lambda: MORE}):
        assert model.summary_["n_unlabeled"] == 20
        assert "lambda" not in " ".join(model.warnings_)


def test_cross_validation_warns_of_an_iterator_and_a_plain_fit_of_nothing():
    assert "only the first fold" in " ".join(folds(unlabeled=iter(MORE))[1].warnings_)
    model = quick().fit(TEXTS, LABELS, unlabeled=MORE, transductive=iter(MORE))
    assert "fold" not in " ".join(model.warnings_)


@pytest.mark.parametrize("missing", [None, np.nan])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_missing_label_never_becomes_a_class_in_cross_val_predict(missing, n_jobs):
    labels = [*LABELS[:-4], *[missing] * 4]
    with pytest.raises(LstmixError, match="lambda: texts"):
        cross_val_predict(
            make_pipeline(quick()), TEXTS, labels, cv=KFold(2), method="predict_proba", n_jobs=n_jobs
        )


def test_cross_val_predict_follows_that_advice():
    params = {"unlabeled": lambda: MORE}
    assert cross_val_predict(quick(), TEXTS, LABELS, cv=2, method="predict_proba", params=params).shape == (
        20,
        2,
    )


def test_a_frames_columns_are_remembered_and_checked(tmp_path):
    frame = pd.DataFrame({"subject": MORE, "body": TEXTS})
    model = quick().fit(frame, LABELS)
    model.save(tmp_path / "model")
    estimators = [model, load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    assert [list(each.feature_names_in_) for each in estimators] == [["subject", "body"]] * 3
    joined = list(frame["subject"] + " " + frame["body"])
    for each in [*estimators, Predictor(tmp_path / "model")]:
        assert each.classify(frame) == each.classify(joined)
        for wrong in (frame[["body", "subject"]], frame[["body"]], frame["body"], frame.assign(id="7")):
            with pytest.raises(ValueError, match="feature names should match"):
                each.classify(wrong)
    with pytest.raises(ValueError, match="feature names should match"):
        model.score(frame[["body", "subject"]], LABELS)
    assert not hasattr(model.fit(TEXTS, LABELS), "feature_names_in_")


FORKING = """
import multiprocessing
from lstmix import TextClassifier
from tests.toy import TINY, toy_rows

def work():
    # A table that is large enough for PyTorch to share its copying among threads.
    settings = TINY | {"vectors.width": 2048}
    model = TextClassifier(settings=settings, vectors="random", objective="ml", max_steps=1, device="cpu")
    return len(model.fit(*toy_rows(20)).suggest(toy_rows(1000, seed=1)[0], 60))

work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work).get(timeout=120))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork")
def test_a_forked_worker_can_do_what_its_parent_did():
    two_threads = os.environ | {"OMP_NUM_THREADS": "2"}
    result = subprocess.run([sys.executable, "-c", FORKING], env=two_threads, capture_output=True, text=True)
    assert result.stdout == "60\n", result.stderr


def test_lists_of_labels_are_cross_validated_with_kfold():
    scores = cross_val_score(quick(), *multi_label_rows(60), cv=KFold(2), error_score="raise")
    assert scores.min() > 0.5
