"""A teacher, a tokenizer and a task each take one class, and one entry in a list."""

import json

import numpy as np
import pytest

from lstmix import TextClassifier, load
from lstmix.tasks import TASKS
from lstmix.tasks.single_label import SingleLabel
from lstmix.teachers import TEACHERS
from lstmix.teachers.base import Role, SoftLabels, Teacher
from lstmix.text import TOKENIZERS
from lstmix.text.words import WordTokenizer
from tests.toy import TINY, TINY_FLAGS, toy_rows, write_rows


class RainTeacher(Teacher):
    """Knows that a text about rain is about sport."""

    name = "rain"

    @classmethod
    def takes_part(cls, inputs, config):
        return True

    def role(self, extent):
        return Role("A rule labels the texts about rain.")

    def label(self, corpus, linear, prepared):
        rows = np.flatnonzero(["rain" in text for text in corpus.pool.raw])
        sport = corpus.task.targets(["sport"])
        return SoftLabels(rows, np.repeat(5.0 * sport, len(rows), axis=0).astype(np.float32))


class BackwardsTokenizer(WordTokenizer):
    splits = ("backwards",)

    def __init__(self, saved, config, *, spells=False):
        super().__init__(saved, type(config)(**config.to_dict() | {"split": "whitespace"}), spells=spells)

    def encode(self, texts):
        return super().encode([" ".join(reversed(text.split())) for text in texts])


class Rating(SingleLabel):
    name = "rating"
    metric = "closeness"
    shown_scores = ("closeness", "accuracy")
    headline = "Closeness {closeness:.2%}"

    @classmethod
    def suits(cls, data):
        return super().suits(data) and all(isinstance(label, int) for label in data.labels)

    def scores(self, chosen, targets):
        distance = abs(chosen.argmax(1) - targets.argmax(1)).mean() / (len(self.labels) - 1)
        return super().scores(chosen, targets) | {"closeness": float(1 - distance)}


@pytest.fixture
def listed():
    """Puts a class at the head of a list, for one test."""
    lists = []

    def add(kinds, kind):
        kinds.insert(0, kind)
        lists.append(kinds)

    yield add
    for kinds in lists:
        del kinds[0]


def test_a_new_teacher_is_in_the_plan_and_teaches(listed, capsys):
    def label_of_rain():
        model = TextClassifier(settings=TINY, verbose=True).fit(
            *toy_rows(60), unlabeled=["rain and soup"] * 50
        )
        return model.predict(["rain and soup"])[0]

    assert label_of_rain() == "food"
    listed(TEACHERS, RainTeacher)
    assert label_of_rain() == "sport"
    assert "A rule labels the texts about rain." in capsys.readouterr().err


def test_a_new_tokenizer_is_chosen_by_its_split_and_reopened(listed, tmp_path):
    listed(TOKENIZERS, BackwardsTokenizer)
    texts, labels = toy_rows(60)
    backwards = [" ".join(reversed(text.split())) for text in texts]
    TextClassifier(settings=TINY | {"text.split": "backwards"}).fit(texts, labels).save(tmp_path / "model")
    plain = TextClassifier(settings=TINY | {"text.split": "whitespace"}).fit(backwards, labels)
    np.testing.assert_array_equal(
        load(tmp_path / "model").predict_proba(texts), plain.predict_proba(backwards)
    )


def test_a_new_task_is_trained_saved_and_scored_by_its_own_metric(listed, call_cli, tmp_path):
    def rated_rows(n_rows, seed):
        texts, labels = toy_rows(n_rows, seed)
        return texts, [5 if label == "food" else 1 for label in labels]

    listed(TASKS, Rating)
    data = write_rows(tmp_path / "rows.jsonl", make=rated_rows)
    model = tmp_path / "model"
    assert "Closeness on 12 held-out rows" in call_cli("train", data, "--out", model, *TINY_FLAGS).stdout
    assert json.loads((model / "config.json").read_text())["task"] == "rating"
    assert json.loads(call_cli("evaluate", model, data, "--json").stdout)["closeness"] == 1
    assert json.loads(call_cli("predict", model, "--text", "garlic soup").stdout)["label"] == 5
