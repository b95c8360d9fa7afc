"""Where the linear model answers alone, and that every door then gives the same scores."""

import random
from dataclasses import replace

import numpy as np
import pytest

import lstmix
from lstmix.model.record import Shortcut
from lstmix.model.shortcut import with_shortcut
from tests.toy import FILLER, TINY, TOPICS


def mixed_rows(n_rows, seed):
    """A fifth of a text's telling words are the other topic's, so some texts are clear and some are not."""
    rng = random.Random(seed)
    labels = rng.choices(list(TOPICS), k=n_rows)

    def text(label):
        topics = rng.choices(list(TOPICS), [4 if topic == label else 1 for topic in TOPICS], k=4)
        words = [rng.choice(TOPICS[topic]) for topic in topics] + rng.choices(FILLER, k=4)
        return " ".join(rng.sample(words, len(words)))

    return list(map(text, labels)), labels


@pytest.fixture(scope="module")
def model():
    return lstmix.TextClassifier(settings=TINY | {"training.dev_share": 0.5}).fit(*mixed_rows(3_000, 0))


def test_the_blend_fades_out_over_the_last_logit():
    linear = np.array([[0, 5, 1], [3.25, 0, 1], [1, 0, 0]], np.float32)
    asked = []

    def blend_of(rows):
        asked.extend(rows)
        return np.full((len(rows), 3), 8, np.float32)

    logits = with_shortcut(Shortcut(lead=3, scale=2), linear, blend_of)
    assert logits.tolist() == [[0, 10, 2], [7.625, 6, 6.5], [8, 8, 8]]
    assert asked == [1, 2]


def test_most_texts_skip_the_network_and_keep_their_labels(model, monkeypatch):
    texts, _ = mixed_rows(2_000, 1)
    own = model._model
    calibration = replace(own.record.calibration, shortcut=None)
    blend = replace(own, record=replace(own.record, calibration=calibration)).probabilities(texts)
    sizes = []
    score = type(own.network).score
    monkeypatch.setattr(
        type(own.network), "score", lambda self, read: sizes.append(len(read)) or score(self, read)
    )

    n_changed = (model.predict_proba(texts).argmax(1) != blend.argmax(1)).sum()
    assert n_changed <= 8
    assert 0 < sum(sizes) < len(texts) / 2


@pytest.mark.parametrize("int8", [False, True])
def test_saved_and_exported_models_score_alike_alone_and_in_a_batch(model, tmp_path, int8):
    texts, _ = mixed_rows(200, 2)
    model.save(tmp_path / "model")
    model.export(tmp_path / "export", int8=int8)
    saved = lstmix.load(tmp_path / "model")
    scores = saved.predict_proba(texts)
    export = lstmix.load(tmp_path / "export")._model
    graph = export.network.probabilities(export.tokenizer.encode(texts).sequences)

    assert np.array_equal(scores, np.concatenate([saved.predict_proba([text]) for text in texts]))
    np.testing.assert_allclose(scores, model.predict_proba(texts), atol=1e-5)
    np.testing.assert_allclose(graph, scores, atol=0.02 if int8 else 1e-5)


def test_an_answer_of_the_linear_model_alone_is_explained_by_it_alone(model):
    own = model._model
    text = "garlic soup and spicy pasta"
    sequence = own.tokenizer.encode([text]).sequences
    bias = own.record.calibration.shortcut.scale * own.linear.bias
    np.testing.assert_allclose(own.contributions(text)[1].sum(0) + bias, own.logits(sequence)[0], atol=1e-4)


def test_a_promise_drops_the_shortcut_unless_a_graph_has_it_built_in(model, tmp_path):
    model.save(tmp_path / "model")
    model.export(tmp_path / "export")
    for name, is_kept in (("model", False), ("export", True)):
        ruled = lstmix.load(tmp_path / name).calibrate(*mixed_rows(300, 3), 0.8)
        assert bool(ruled._model.record.calibration.shortcut) == is_kept


def test_a_few_held_out_rows_give_no_shortcut(classifier):
    assert classifier._model.record.calibration.shortcut is None
