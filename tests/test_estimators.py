import logging
import pickle
import random
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from lstmix import LstmixError, TextClassifier, load
from lstmix.training.trainer import Trainer
from tests.toy import NETWORK_ALONE, TINY, toy_rows

TEXTS, LABELS = toy_rows(80)
NEW_TEXTS, NEW_LABELS = toy_rows(60, seed=9)


def quick(**parameters):
    return TextClassifier(settings=TINY, max_steps=8, device="cpu", **parameters)


def test_the_network_alone_learns_the_toy_task():
    settings = TINY | {"teacher.blend": False, "teacher.weight": 0}
    assert TextClassifier(settings=settings).fit(TEXTS, LABELS).score(NEW_TEXTS, NEW_LABELS) > 0.9


def test_a_text_scores_the_same_alone_batched_and_shuffled(classifier):
    texts = [*NEW_TEXTS, "", "goal " * 3_000, "unheard-of"]
    batched, order = classifier.predict_proba(texts), np.random.default_rng(0).permutation(len(texts))
    np.testing.assert_allclose([classifier.predict_proba([text])[0] for text in texts], batched, atol=1e-6)
    np.testing.assert_allclose(classifier.predict_proba(np.array(texts)[order]), batched[order], atol=1e-6)
    assert (classifier.classes_[batched.argmax(1)] == classifier.predict(texts)).all()


def test_the_seed_decides_the_model():
    first, again, other = (
        quick(seed=seed).fit(TEXTS, LABELS, unlabeled=NEW_TEXTS).predict_proba(NEW_TEXTS)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("names", [(3, 7), (False, True), (0.5, 1.5), ("a label, with spaces", "é")], ids=str)
def test_labels_come_back_as_given_even_after_saving(names, tmp_path):
    labels = np.array([names[label == "sport"] for label in LABELS])
    quick().fit(TEXTS, labels).save(tmp_path / "model")
    predicted = load(tmp_path / "model").predict(["soup oven bread", "goal team coach"]).tolist()
    assert [(label, type(label)) for label in predicted] == [(name, type(name)) for name in names]


@pytest.mark.parametrize(
    "column", [np.array, pl.Series, lambda rows: pd.Series(rows, range(99, 99 - len(rows), -1))]
)
def test_columns_give_the_same_model_as_lists(column):
    expected = quick().fit(TEXTS, LABELS).predict_proba(NEW_TEXTS)
    assert np.array_equal(
        quick().fit(column(TEXTS), column(LABELS)).predict_proba(column(NEW_TEXTS)), expected
    )


def test_a_row_with_no_label_is_unlabelled_text():
    mixed = quick().fit(TEXTS + NEW_TEXTS, LABELS + [None, np.nan] * 30)
    apart = quick().fit(TEXTS, LABELS, unlabeled=NEW_TEXTS)
    assert np.array_equal(mixed.predict_proba(TEXTS), apart.predict_proba(TEXTS))


def test_scikit_learns_tools():
    model = TextClassifier(settings=NETWORK_ALONE, objective="ml", device="cpu")
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), model)
    assert cross_val_score(pipeline, TEXTS, LABELS, cv=2).min() > 0.8
    search = GridSearchCV(model, {"max_steps": [1, 40]}, cv=2, scoring="neg_log_loss").fit(TEXTS, LABELS)
    assert search.best_estimator_.summary_["n_steps"] == 40
    assert search.best_estimator_.score(NEW_TEXTS, NEW_LABELS) > 0.8


def test_pickles_and_folders_keep_the_scores(classifier, model_folder):
    for copy in (pickle.loads(pickle.dumps(classifier)), load(model_folder, device="cpu")):
        assert np.array_equal(copy.predict_proba(NEW_TEXTS), classifier.predict_proba(NEW_TEXTS))
    with pytest.raises(NotFittedError):
        clone(classifier).predict(["goal"])


def test_fitting_is_silent_and_leaves_global_state(capfd):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return *generators, torch.get_num_threads(), logging.root.level, list(logging.root.handlers)

    before = state()
    quick().fit(TEXTS, LABELS, unlabeled=NEW_TEXTS).predict(TEXTS)
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_two_rows_are_enough():
    model = TextClassifier(settings=TINY | {"text.pieces": True}, max_steps=8)
    model.fit(["goal goal team", "soup soup oven"], ["sport", "food"])
    assert model.predict(["soup", "goal"]).tolist() == ["food", "sport"]
    assert model.predict_proba([]).shape == (0, 2)


def test_a_time_budget_ends_the_run_with_a_usable_network(monkeypatch):
    # Each step takes an hour, beside which the machine's own speed is nothing.
    steps = []
    take_step = Trainer.step
    real_time = time.monotonic

    def counted_step(trainer, *args):
        steps.append(trainer.n_steps)
        return take_step(trainer, *args)

    monkeypatch.setattr(Trainer, "step", counted_step)
    monkeypatch.setattr(time, "monotonic", lambda: real_time() + 3_600 * len(steps))
    settings = NETWORK_ALONE | {"training.steps": 500}
    model = TextClassifier(settings=settings, objective="ml", time_budget="60h").fit(TEXTS, LABELS)
    assert 45 <= len(steps) <= 60
    assert model.summary_["ended_by"] == "time budget"
    assert model.score(NEW_TEXTS, NEW_LABELS) > 0.8


def test_one_string_is_not_taken_for_a_list_of_letters(classifier):
    with pytest.raises(LstmixError, match="must be a list"):
        classifier.predict("a late goal")


def test_a_loaded_model_is_sized_anew_when_it_is_fitted_again(tmp_path):
    settings = TINY | {"training.steps": None}
    TextClassifier(settings=settings, max_steps=3).fit(*toy_rows(20)).save(tmp_path / "small")
    data = {"X": toy_rows(200)[0], "y": toy_rows(200)[1], "unlabeled": toy_rows(50, seed=1)[0]}
    again, fresh = load(tmp_path / "small"), TextClassifier(settings=settings, max_steps=3)
    assert (again.fit(**data).predict_proba(["soup"]) == fresh.fit(**data).predict_proba(["soup"])).all()
