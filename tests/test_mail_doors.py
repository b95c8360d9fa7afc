"""Training and every door read the same part of a mail, and the same ends of a long text."""

import json
from pathlib import Path

import numpy as np
import pytest
import tokenizers

from benchmarks.mail import STYLES
from lstmix import Predictor, TextClassifier, audit, load
from lstmix.config.schema import TextConfig
from lstmix.data import dataset_from
from lstmix.model.folder import load_model
from lstmix.model.occlusion import occlusion_effects
from lstmix.text.words import WordTokenizer
from tests.runs import recipe_for
from tests.toy import FILLER, TINY, TOPICS, relation_rows, sparse_rows, toy_rows


def as_mail(texts):
    """Each quotes its neighbour, which is of the other class."""
    return list(map(STYLES["Outlook, HTML"], texts, [*texts[1:], texts[0]]))


def test_training_on_mail_gives_the_model_of_its_plain_texts(classifier):
    texts, labels = toy_rows(120)
    unlabeled = as_mail(toy_rows(200, seed=1)[0])
    model = TextClassifier(settings=TINY, device="cpu").fit(as_mail(texts), labels, unlabeled=unlabeled)
    np.testing.assert_array_equal(model.predict_proba(texts), classifier.predict_proba(texts))


def test_the_recipe_goes_by_the_messages():
    texts, labels = toy_rows(2_000)
    mails = dataset_from(as_mail(texts), labels)
    assert recipe_for(mails).settings == recipe_for(dataset_from(texts, labels)).settings
    assert recipe_for(mails, settings={"text.clean": False}).name != recipe_for(mails).name


def test_mail_gets_its_messages_scores_with_second_opinions_and_from_an_export(paired_folders, tmp_path):
    texts = sparse_rows(30, seed=2)[0]
    model = load(paired_folders["single-label"])
    model.export(tmp_path, check=as_mail(texts))
    for door in (model, Predictor(paired_folders["single-label"]), Predictor(tmp_path)):
        assert door.classify(as_mail(texts)) == door.classify(texts)
    for text, mail in zip(texts[:6], as_mail(texts), strict=False):
        assert model.explain(mail) == model.explain(text)


def test_drift_and_audit_see_only_the_messages(classifier):
    texts, labels = toy_rows(60, seed=3)
    assert classifier.drift(as_mail(texts)).to_dict() == classifier.drift(texts).to_dict()
    labels[4] = labels[5]
    doubts = [[row.doubt for row in audit(each, labels, count=5).rows] for each in (as_mail(texts), texts)]
    assert doubts[0] == doubts[1]


def test_relations_presets_and_earlier_models_are_not_cleaned():
    assert not recipe_for(dataset_from(*relation_rows(40)), settings={"text.clean": True}).settings.text.clean
    assert not recipe_for(dataset_from(*toy_rows(40)), preset="sachan-ag-news").settings.text.clean
    earlier = load(Path(__file__).parent / "model/format_2/single-label")
    assert earlier.explain("goal\n\n> soup").tokens == ["goal", ">", "soup"]
    assert "soup" not in earlier.explain("the " * 1_200 + "soup").tokens


@pytest.mark.parametrize("ending", ["soups", "soups 很", "soups " + "a " * 200])
@pytest.mark.parametrize("clean", [False, True])
def test_a_long_text_keeps_both_ends_or_only_its_start(clean, ending):
    config = TextConfig(clean=clean, pieces=True, max_tokens=8)
    tokenizer = WordTokenizer.fit(toy_rows(200)[0], config)
    text = f"goals {' '.join(FILLER)} {ending}"
    whole = tokenizers.Tokenizer.from_str(tokenizer.to_json()).encode(text).ids
    sequences, is_cut = tokenizer.encode(["goal", text, "soup"])
    assert list(sequences)[1].tolist() == (whole[:6] + whole[-2:] if clean else whole[:8])
    assert is_cut.tolist() == [False, True, False]
    words, owners = tokenizer.words(text)
    assert len(owners) == 8
    assert (words[-1] == text.split()[-1]) == clean


@pytest.mark.parametrize("n_words", [100, 3_000])
def test_the_encoder_reads_a_long_texts_end(paired_folders, n_words):
    folder = paired_folders["single-label"]
    limit = json.loads((folder / "encoder_tokenizer.json").read_text())["truncation"]["max_length"]
    encoder = load_model(folder, "cpu").second_opinion.encoder
    first, last = TOPICS["sport"][0], TOPICS["food"][0]
    long, short = (f"{first} {f'{FILLER[0]} ' * n}{last}" for n in (n_words, limit - 4))
    assert encoder.ids([long]) == encoder.ids([short])


def test_a_second_opinion_weighs_the_words_at_both_ends(paired_folders):
    second = load_model(paired_folders["single-label"], "cpu").second_opinion
    words = [TOPICS["sport"][0], *[FILLER[0]] * 100, TOPICS["food"][0]]
    effects = abs(occlusion_effects(second, words, None)).sum(1)
    assert set(np.argsort(-effects)[:2]) == {0, 101}
    assert not effects[40:90].any()
