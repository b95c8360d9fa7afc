"""Memory with many classes, and budgets that are too short. No clock decides a result here."""

import numpy as np
import pytest

from lstmix import RelationClassifier, TextClassifier
from lstmix.core.progress import Monitor
from lstmix.corpus.building import build_corpus
from lstmix.data import dataset_from
from lstmix.linear.svm import Svm
from lstmix.training.run import Run
from lstmix.training.teaching import prepare_teaching
from tests.memory import with_peak_memory
from tests.runs import CPU, recipe_for
from tests.toy import TINY, multi_label_rows, relation_rows, toy_rows


def test_the_teachers_labels_take_no_memory_for_each_text_and_class():
    n_classes = 200
    n_unlabeled = 30_000
    texts = [f"w{row % n_classes}" for row in range(max(n_unlabeled, 3 * n_classes))]
    labeled = texts[: 3 * n_classes]
    data = dataset_from(labeled, labeled, texts)
    config = recipe_for(data, vectors="random").settings
    corpus = build_corpus(data, None, config, Monitor())
    teaching = prepare_teaching([], corpus, np.zeros((1, 1)), config, Run(CPU))

    lesson, peak = with_peak_memory(teaching.lesson, corpus)
    assert peak < n_classes * n_unlabeled
    rows = np.array([29_999, 7])
    assert [corpus.task.labels[each] for each in lesson.soft_labels[rows].argmax(1)] == ["w199", "w7"]


@pytest.mark.parametrize("rows", [toy_rows, multi_label_rows])
def test_where_the_svm_would_break_the_budget_a_quick_model_stands_in(rows, monkeypatch):
    monkeypatch.setattr(Svm, "seconds_to_fit", lambda *_: 1e6)
    model = TextClassifier(settings=TINY, time_budget="1h").fit(*rows(200), unlabeled=rows(50, seed=1)[0])
    assert any("too short for an SVM" in warning for warning in model.warnings_)
    assert model.summary_["comparison"]["linear"] > 0.8
    assert model.score(*rows(100, seed=2)) > 0.8


def test_a_relation_has_the_quick_model_too(monkeypatch):
    monkeypatch.setattr(Svm, "seconds_to_fit", lambda *_: 1e6)
    model = RelationClassifier(settings=TINY, time_budget="1h").fit(*relation_rows(200))
    assert model.summary_["comparison"]["linear"] > 0.6


def test_an_ample_budget_keeps_the_svm_and_says_nothing():
    assert TextClassifier(settings=TINY, time_budget="1h").fit(*toy_rows(120)).warnings_ == []


def test_a_budget_that_cannot_be_kept_is_named_first_and_still_gives_a_model():
    model = TextClassifier(settings=TINY, time_budget=0.001).fit(*toy_rows(120))
    assert "is too short: even the least run" in model.warnings_[0]
    assert any("time for only 1 step" in warning for warning in model.warnings_)
    assert model.score(*toy_rows(100, seed=2)) > 0.9
