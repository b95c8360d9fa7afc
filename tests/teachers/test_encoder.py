import shutil

import numpy as np
import pytest
import torch

from lstmix import LstmixError, TextClassifier, load
from lstmix.pretrained.encoder import Encoder
from lstmix.teachers.spreading import spread_labels
from tests.toy import TINY, TOPICS, toy_rows

# The labels show two words of each topic, and no text links them to the other eight.
LABELED = [(f"the {word}", label) for label, words in TOPICS.items() for word in words[:2]] * 5
UNSEEN = [(f"the {word}", label) for label, words in TOPICS.items() for word in words[2:]]


def test_the_encoder_teaches_words_that_no_label_shows_and_is_not_needed_after(encoder_folder, tmp_path):
    texts, labels = zip(*UNSEEN, strict=True)
    borrowed = shutil.copytree(encoder_folder, tmp_path / "borrowed")

    def fit(encoder):
        model = TextClassifier(vectors="random", encoder=encoder, settings=TINY, device="cpu")
        return model.fit(*zip(*LABELED, strict=True), unlabeled=texts * 10)

    assert fit(None).score(texts, labels) < 0.8
    fit(borrowed).save(tmp_path / "model")
    shutil.rmtree(borrowed)
    assert load(tmp_path / "model").score(texts, labels) == 1
    assert str(tmp_path) not in (tmp_path / "model/config.json").read_text()


def test_a_vector_does_not_depend_on_the_other_texts(encoder_folder):
    encoder, texts = (
        Encoder(str(encoder_folder), torch.device("cpu")),
        ["goal", "", "the soup was good " * 99],
    )
    alone = np.concatenate([encoder.vectors([text]) for text in texts])
    np.testing.assert_allclose(encoder.vectors(texts), alone, atol=1e-5)


def test_an_encoder_with_nothing_to_label_is_reported(encoder_folder):
    model = TextClassifier(encoder=encoder_folder, settings=TINY, max_steps=2).fit(*toy_rows(40))
    assert any("encoder was not used" in warning for warning in model.warnings_)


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
    np.testing.assert_array_equal(spread_labels(logits[:50], grouped[:50]), logits[:50])
