"""A result shows in a notebook, and a user's markup stays text there."""

import json
from html.parser import HTMLParser

import pytest

import lstmix
from tests.toy import TINY, toy_rows

MARKUP = "<mark>a&amp;b</mark>"
TEXTS = [f"{text} {MARKUP}" for text in toy_rows(40)[0]]
LABELS = [MARKUP if label == "sport" else label for label in toy_rows(40)[1]]


class Page(HTMLParser):
    """The tags and the text that a browser would find in a result's HTML."""

    def __init__(self, result):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def model():
    """It has the markup as a label and as a word."""
    settings = TINY | {"text.split": "whitespace"}
    return lstmix.TextClassifier(settings=settings, max_steps=2, device="cpu").fit(TEXTS, LABELS)


def assert_shown_as_text(result):
    page = Page(result)
    assert MARKUP in page.text
    assert "mark" not in page.tags


@pytest.mark.parametrize(
    "job",
    [
        pytest.param(lambda model: model.classify(["goal"], top_k=2)[0], id="prediction"),
        pytest.param(lambda model: model.evaluate(TEXTS, LABELS), id="evaluation"),
        pytest.param(lambda model: model.explain(f"soup {MARKUP}", "food"), id="explained word"),
        pytest.param(lambda model: model.explain("goal", MARKUP), id="explained label"),
        pytest.param(lambda model: model.neighbors("soup", 100), id="neighbors"),
        pytest.param(lambda model: lstmix.audit(TEXTS, LABELS, count=3), id="audit"),
    ],
)
def test_markup_in_a_text_or_label_stays_text(model, job):
    assert_shown_as_text(job(model))


def test_markup_in_an_inspected_file_stays_text(tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": "goal", "label": MARKUP}))
    assert_shown_as_text(lstmix.inspect(tmp_path / "rows.jsonl"))


def test_markup_in_a_warning_stays_text(classifier):
    evaluation = classifier.evaluate(["soup", "goal"], ["food", MARKUP])
    assert f"the model lacks {MARKUP!r}" in Page(evaluation).text
    assert_shown_as_text(evaluation)
