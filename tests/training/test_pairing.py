"""Which models and which texts get a second opinion, and what unfamiliar texts score."""

import numpy as np
import pytest

from lstmix import TextClassifier
from lstmix.tasks.single_label import SingleLabel
from lstmix.training.pairing import MAX_COST, unsure_margin
from tests.toy import FILLER, SMALL, TINY, TOPICS, toy_rows

TASK = SingleLabel([0, 1, 2])
# Only the encoder knows that these go together: each word is in one row, and the network learns nothing.
LONE_WORDS = [(f"the {word}", label) for label, words in TOPICS.items() for word in words]
IDLE = SMALL | {"vectors.source": "random", "training.steps": 1, "text.min_count": 1}


def test_the_threshold_gives_the_fewest_opinions_that_cost_half_a_point():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (20_000, 3))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(1)
    together = TASK.probabilities(logits)
    alone = TASK.probabilities(logits + random.normal(0, 2, logits.shape))
    is_unsure = TASK.margins(alone) < unsure_margin(TASK, alone, together)
    answers = np.where(is_unsure, together.argmax(1), alone.argmax(1))
    cost = (together.argmax(1) == truth).mean() - (answers == truth).mean()
    assert cost == pytest.approx(MAX_COST, abs=0.002)
    assert 0.2 < is_unsure.mean() < 0.8


def test_a_doubtful_text_gets_an_opinion_though_the_few_held_out_disagreements_were_near_ties():
    top = np.linspace(0.51, 0.999, 200)
    alone = np.stack([top, 1 - top, 0 * top], 1)
    together = np.where(top[:, None] < 0.53, [0.1, 0.9, 0], alone)
    assert unsure_margin(TASK, alone, together) > 0.4


def test_a_small_model_that_agrees_with_the_pair_needs_no_opinion():
    scores = TASK.probabilities(np.random.default_rng(0).normal(0, 3, (100, 3)))
    assert unsure_margin(TASK, scores, scores**2 / (scores**2).sum(1, keepdims=True)) == 0


@pytest.mark.parametrize("is_multi_label", [False, True])
def test_the_encoder_answers_where_the_small_model_cannot_unless_speed_is_preferred(
    is_multi_label, encoder_folder
):
    rows = [(text, [label] if is_multi_label else label) for text, label in LONE_WORDS]
    train = rows[:7] + rows[10:17]
    test = rows[7:10] + rows[17:]
    model = TextClassifier(encoder=encoder_folder, settings=IDLE).fit(*zip(*train, strict=True))
    assert model.score(*zip(*test, strict=True)) == 1
    assert model.summary_["second_opinion"]["share"] > 0.5
    assert model.summary_["encoder"] == encoder_folder.name

    model.set_params(prefer="speed").fit(*zip(*train, strict=True))
    assert model.score(*zip(*test, strict=True)) < 0.8
    assert model.summary_["second_opinion"] is None


def test_no_encoder_is_saved_where_the_small_model_is_as_good(encoder_folder, tmp_path):
    settings = SMALL | {"teacher.made_up_tokens": 0, "training.refit": False}
    TextClassifier(encoder=encoder_folder, settings=settings).fit(*toy_rows(300)).save(tmp_path / "model")
    assert not list(tmp_path.glob("model/encoder*"))


def test_a_text_of_unseen_words_scores_low_and_says_so(classifier):
    plain, foreign = classifier.classify(
        ["the garlic soup was good today with bread", "mon colis soup est toujours pas arrivé"]
    )
    assert plain.score > 0.9
    assert not plain.unfamiliar
    assert foreign.label == "food"
    assert foreign.score < 0.7
    assert foreign.to_dict()["unfamiliar"] is True


def test_one_new_name_does_not_lower_a_score_where_training_saw_every_word(classifier):
    text = "the garlic soup and spicy pasta salad dinner was really good with bread and cheese"
    assert classifier.classify([f"{text} Quixby"])[0].score > 0.99 * classifier.classify([text])[0].score


def test_few_ordinary_texts_are_unfamiliar():
    def with_rare_words(n_rows, seed):
        texts, labels = toy_rows(n_rows, seed)
        ranks = np.random.default_rng(seed).zipf(1.3, n_rows)
        return [f"{text} w{rank % 5_000}" for text, rank in zip(texts, ranks, strict=True)], labels

    model = TextClassifier(settings=TINY).fit(*with_rare_words(400, 0))
    assert 0 < np.mean([each.unfamiliar for each in model.classify(with_rare_words(1_000, 2)[0])]) < 0.05


def test_a_network_that_had_no_time_does_not_spoil_the_linear_model():
    settings = TINY | {"optimizer.learning_rate": 5.0, "training.dev_share": 0.3}
    comparison = TextClassifier(settings=settings, max_steps=2).fit(*toy_rows(100)).summary_["comparison"]
    assert comparison["model"] >= comparison["linear"] == 1


def test_a_label_that_is_seldom_found_is_named():
    random = np.random.default_rng(0)
    texts, labels = toy_rows(400)
    texts = [f"{text} {random.choice(FILLER)}" for text in texts]
    labels = ["rare" if random.random() < 0.15 else label for label in labels]
    model = TextClassifier(settings=TINY | {"training.dev_share": 0.5}).fit(texts, labels)
    assert any("of the held-out rows of 'rare'" in warning for warning in model.warnings_)
