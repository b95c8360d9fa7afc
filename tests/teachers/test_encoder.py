import re
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from lstmix import LstmixError, RelationClassifier, TextClassifier, load
from lstmix.teachers.spreading import spread_labels
from tests.toy import FILLER, SMALL, TINY, TOPICS, multi_label_rows, relation_rows, toy_rows

# The labels show two words of each topic, and no text links them to the other eight.
LABELED = [(f"the {word}", label) for label, words in TOPICS.items() for word in words[:2]] * 5
UNSEEN = [(f"the {word}", label) for label, words in TOPICS.items() for word in words[2:]]


def test_the_encoder_teaches_words_that_no_label_shows_and_is_not_needed_after(encoder_folder, tmp_path):
    texts, labels = zip(*UNSEEN, strict=True)
    unlabeled = [f"{text} {filler}" for text in texts for filler in FILLER]
    borrowed = shutil.copytree(encoder_folder, tmp_path / "borrowed")

    def fit(encoder):
        model = TextClassifier(vectors="random", encoder=encoder, settings=TINY, prefer="speed")
        return model.fit(*zip(*LABELED, strict=True), unlabeled=unlabeled)

    assert fit(None).score(texts, labels) < 0.8
    fit(borrowed).save(tmp_path / "model")
    shutil.rmtree(borrowed)
    assert load(tmp_path / "model").score(texts, labels) == 1
    assert str(tmp_path) not in (tmp_path / "model/config.json").read_text()


def test_the_network_knows_words_that_occur_in_none_of_its_texts(encoder_folder):
    texts, labels = zip(*UNSEEN, strict=True)
    settings = SMALL | {"teacher.blend": False, "teacher.weight": 0}
    rows = [(f"{text} {filler}", label) for text, label in LABELED[:4] for filler in FILLER]
    model = TextClassifier(encoder=encoder_folder, settings=settings, prefer="speed").fit(
        *zip(*rows, strict=True)
    )
    assert model.score(texts, labels) == 1
    assert model.score([f"{text}s" for text in texts], labels) == 1
    assert model.explain("the strikers").tokens == ["the", "strikers"]


def test_made_up_texts_carry_the_teachers_knowledge(encoder_folder):
    model = TextClassifier(encoder=encoder_folder, settings=SMALL).fit(*toy_rows(40))
    assert "teacher" in model.history_[-1]
    assert model.score(*toy_rows(100, seed=3)) > 0.95


@pytest.mark.parametrize(
    ("kind", "make"),
    [(TextClassifier, toy_rows), (TextClassifier, multi_label_rows), (RelationClassifier, relation_rows)],
)
def test_a_model_of_pieces_is_the_same_saved_and_exported(kind, make, encoder_folder, tmp_path):
    settings = SMALL | {"training.steps": 20}
    model = kind(encoder=encoder_folder, settings=settings).fit(*make(60), unlabeled=make(40, seed=1)[0])
    texts = [text.replace("goal", "goals").replace("soup", "soups") for text in make(30, seed=2)[0]]
    model.save(tmp_path / "model")
    model.export(tmp_path / "onnx")
    scores = model.predict_proba(texts)
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(texts), scores)
    np.testing.assert_allclose(load(tmp_path / "onnx").predict_proba(texts), scores, atol=1e-4)
    assert load_file(tmp_path / "model/model.safetensors")["network.table"].dtype == np.int8


def test_an_encoder_that_knows_nothing_of_the_labels_is_trusted_less(encoder_folder, capsys):
    def encoders_share(texts, labels):
        settings = SMALL | {"teacher.made_up_tokens": 100, "training.max_steps": 1}
        TextClassifier(encoder=encoder_folder, settings=settings, verbose=True).fit(texts, labels)
        found = re.search(r"The teacher is (\d+)% encoder", capsys.readouterr().err)
        return int(found[1]) if found else 0

    assert encoders_share(*zip(*UNSEEN, *LABELED[:4], strict=True)) > 50
    # To this encoder, both of the telling words are unknown tokens.
    labels = np.random.default_rng(0).choice(["yes", "no"], 300).tolist()
    texts = [f"{text} {label}" for text, label in zip(toy_rows(300)[0], labels, strict=True)]
    assert encoders_share(texts, labels) < 50


def test_an_encoder_with_nothing_to_do_is_not_opened_and_the_plan_says_so(tmp_path, capsys):
    TextClassifier(encoder=tmp_path, settings=TINY, max_steps=2, prefer="speed", verbose=True).fit(
        *toy_rows(40)
    )
    assert "The encoder is not used" in capsys.readouterr().err


def test_a_folder_that_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(LstmixError, match="Cannot use the encoder"):
        TextClassifier(encoder=tmp_path).fit(*toy_rows(40))


def test_labels_spread_only_among_neighbours_that_mostly_agree():
    random = np.random.default_rng(0)
    classes = np.arange(2_000) % 2
    logits = (np.eye(2)[classes] + random.normal(0, 0.45, (2_000, 2))).astype(np.float32)
    unrelated = random.normal(size=(2_000, 2)).astype(np.float32)
    grouped = unrelated + 10 * np.eye(2, dtype=np.float32)[classes]

    def n_errors(scores):
        return (scores.argmax(1) != classes).sum()

    assert n_errors(spread_labels(logits, grouped)) < n_errors(logits) / 3
    np.testing.assert_array_equal(spread_labels(logits, unrelated), logits)
    np.testing.assert_array_equal(spread_labels(logits[:10], grouped[:10]), logits[:10])
