import json
import os
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import f1_score

from lstmix import LstmixError, RelationClassifier, TextClassifier, load
from lstmix.config.schema import TextConfig
from lstmix.text.entities import EntityTokenizer
from tests.toy import NETWORK_ALONE, TINY, TINY_FLAGS, TOPICS, relation_rows, toy_rows

TEXTS, LABELS = relation_rows(60, seed=2)


def encoded(text, **settings):
    tokenizer = EntityTokenizer.fit([text], TextConfig(min_count=1, **settings), spells=True)
    sequences, (is_cut,) = tokenizer.encode([text])
    return [tokenizer.vocabulary[index] for index in sequences.ids], sequences, is_cut


def test_distances_run_from_the_edges_of_each_entity():
    words, sequences, _ = encoded("a <e2>b c</e2> d <e1>e</e1> f", entity_markers=False)
    assert words == list("abcdef")
    assert sequences.tags.T.tolist() == [[-4, -3, -2, -1, 0, 1], [-1, 0, 0, 1, 2, 3]]


def test_a_type_masks_its_entity_from_the_network_but_not_from_an_encoder():
    words, sequences, _ = encoded('<e1 type="CITY">New York</e1> has <e2>parks</e2>')
    assert words == ["[ e1 ]", "[ e1 CITY ]", "[ e1 CITY ]", "[ /e1 ]", "has", "[ e2 ]", "parks", "[ /e2 ]"]
    assert sequences.words.tolist() == ["@", "new", "york", "@", "has", "#", "parks", "#"]


@given(gaps=st.tuples(*[st.integers(0, 400)] * 3), max_tokens=st.integers(1, 300))
def test_a_cut_keeps_both_entities_and_distances_are_clamped(gaps, max_tokens):
    text = "{}<e1>first</e1> {}<e2>second</e2> {}".format(*("word " * n for n in gaps))
    words, sequences, is_cut = encoded(text, max_tokens=max_tokens)
    assert {"first", "second"} <= set(sequences.words)
    assert len(words) == min(max(max_tokens, 6), sum(gaps) + 6)
    assert is_cut == (len(words) < sum(gaps) + 6)
    assert abs(sequences.tags).max() <= 100


def test_the_classifier_learns_from_where_the_entities_are(relation_classifier, tmp_path):
    relation_classifier.save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert isinstance(model, RelationClassifier)
    assert model.score(TEXTS, LABELS) > 0.95
    alone = np.concatenate([model.predict_proba([text]) for text in TEXTS[:5]])
    np.testing.assert_allclose(relation_classifier.predict_proba(TEXTS)[:5], alone, atol=1e-5)


@pytest.mark.parametrize("pooling", ["max", "attention"])
def test_the_network_learns_it_without_the_linear_path(pooling):
    settings = TINY | {"network.pooling": pooling, "teacher.blend": False, "training.steps": 150}
    model = clone(RelationClassifier(settings=settings, objective="at", vectors="random"))
    assert model.fit(*relation_rows(300)).score(TEXTS, LABELS) > 0.9


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: TextClassifier().fit(TEXTS, LABELS), "Use RelationClassifier"),
        (lambda model: RelationClassifier().fit(*toy_rows(20)), r"texts\[0\]"),
        (lambda model: model.predict([TEXTS[0], "<e1>half</e1> marked"]), r"texts\[1\]"),
        (lambda model: TextClassifier(preset="sachan-semeval").fit(*toy_rows(20)), "mark two entities"),
        (
            lambda model: RelationClassifier(settings={"labels.negative": "x"}).fit(TEXTS, LABELS),
            "no row has",
        ),
    ],
)
def test_a_mistake_is_named(relation_classifier, mistake, message):
    with pytest.raises(LstmixError, match=message):
        mistake(relation_classifier)


def test_the_negative_label_is_a_setting():
    labels = ["unrelated" if label == "Other" else "causes" for label in LABELS]
    model = RelationClassifier(settings=TINY | {"labels.negative": "unrelated"}).fit(TEXTS, labels)
    rows = [text for text, label in zip(TEXTS, labels, strict=True) if label == "unrelated"]
    assert set(model.predict(rows)) == {"unrelated"}
    assert model.score(rows, ["unrelated"] * len(rows)) == 0


def test_spacy_gives_the_tags_and_the_model_records_it(tmp_path):
    spacy = pytest.importorskip("spacy")
    nlp = spacy.blank("en")
    nlp.add_pipe("attribute_ruler").add([[{"ORTH": "causes"}]], {"TAG": "VBZ"})
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DISH", "pattern": "soup"}])
    nlp.to_disk(tmp_path / "pipeline")
    model = RelationClassifier(settings=TINY | {"text.tags": str(tmp_path / "pipeline")}, max_steps=2)
    model.fit(TEXTS, LABELS).save(tmp_path / "model")
    assert json.loads((tmp_path / "model/config.json").read_text())["tags"] == {
        "pos": ["", "VBZ"],
        "ner": ["O", "DISH"],
    }
    np.testing.assert_allclose(load(tmp_path / "model").predict_proba(TEXTS), model.predict_proba(TEXTS))


def topic_pairs(words):
    """Every pair of a topic's `words` as two entities, with the topic as their relation."""
    rows = [
        (f"<e1>{first}</e1> with <e2>{second}</e2>", topic)
        for topic in TOPICS
        for first, second in product(TOPICS[topic][words], repeat=2)
    ]
    return [text for text, _ in rows], [topic for _, topic in rows]


# Only the encoder knows the topic of a word that no labelled row has.
SEEN_PAIRS = topic_pairs(slice(5))
UNSEEN_PAIRS = topic_pairs(slice(5, None))


def test_an_encoders_features_reach_the_relation_network(encoder_folder):
    settings = NETWORK_ALONE | {"vectors.contextual": str(encoder_folder), "text.entity_markers": False}
    model = RelationClassifier(settings=settings, vectors="random", objective="ml")
    assert model.fit(*SEEN_PAIRS).score(*UNSEEN_PAIRS) > 0.9
    assert model._model.record.settings.text.entity_markers


def test_an_encoder_teaches_the_relation_network(encoder_folder):
    model = RelationClassifier(
        encoder=encoder_folder, settings=NETWORK_ALONE, vectors="random", objective="ml"
    )
    assert model.fit(*SEEN_PAIRS, unlabeled=UNSEEN_PAIRS[0]).score(*UNSEEN_PAIRS) > 0.9


def write_tacred(path):
    rows = [
        {
            "id": str(row), "relation": ("no_relation", "per:city")[row % 2],
            "token": ["Someone", ("saw", "inhabits")[row % 2], f"town{row}", "."],
            "subj_start": 0, "subj_end": 0, "obj_start": 2, "obj_end": 2,
            "subj_type": "PERSON", "obj_type": "CITY",
            "stanford_pos": ["NN", "VB", "NNP", "."], "stanford_ner": ["O", "O", "LOCATION", "O"],
        }
        for row in range(30)
    ]  # fmt: skip
    path.write_text(json.dumps(rows))
    return path


@pytest.mark.parametrize("source", ["made up", "published"])
def test_tacred_trains_predicts_and_is_scored(call_cli, tmp_path, source):
    data = write_tacred(tmp_path / "train.json")
    if source == "published":
        data = Path(os.environ.get("LSTMIX_DATA", "")) / "tacred_sample/train.json"
        if not data.exists():
            pytest.skip("LSTMIX_DATA does not hold the TACRED sample")
    model = tmp_path / "model"
    assert (
        call_cli("train", data, "--out", model, "--preset", "sachan-tacred", *TINY_FLAGS[:6]).returncode == 0
    )
    predicted = [json.loads(line)["label"] for line in call_cli("predict", model, data).stdout.splitlines()]
    truth = [row["relation"] for row in json.loads(data.read_text())]
    relations = list({*truth, *predicted} - {"no_relation"})
    scores = json.loads(call_cli("evaluate", model, data, "--json").stdout)
    assert scores["official_f1"] == pytest.approx(
        f1_score(truth, predicted, labels=relations, average="micro")
    )
    assert "Official F1" in call_cli("evaluate", model, data).stdout
    assert "tags" in call_cli("predict", model, "--text", TEXTS[0]).stderr
