import pytest

from lstmix import LstmixError
from lstmix.config.loading import build_config, preset_names
from lstmix.core.progress import Monitor
from lstmix.data import dataset_from
from lstmix.training.choices import as_begun, settled
from lstmix.training.workspace import describe_run
from tests.toy import toy_rows

DATA = dataset_from(*toy_rows(40))


@pytest.fixture(autouse=True)
def asked_for(monkeypatch):
    """The encoders that would have been downloaded."""
    names = []
    monkeypatch.setattr("lstmix.training.choices.local_copy", lambda name, _: names.append(name))
    return names


def settle(data=DATA, **recipe):
    return settled(build_config(**recipe), data, None, Monitor())


def test_the_default_starts_from_an_encoder_and_settles_once(asked_for):
    config = settle()
    assert [config.teacher.encoder] == asked_for
    assert config.vectors.source == "encoder"
    assert config.teacher.made_up_tokens > 0
    assert settled(config, DATA, None, Monitor()) == config


def test_a_large_corpus_adds_word2vec_and_needs_no_made_up_text():
    config = settle(dataset_from(*toy_rows(40_000)))
    assert config.vectors.source == "encoder+word2vec"
    assert not config.teacher.made_up_tokens
    assert not config.training.refit


WHOLE_WORDS = [
    *({"preset": name} for name in preset_names()[1:]),
    {"vectors": "word2vec"},
    {"vectors": "glove.txt"},
    {"settings": {"text.min_count": 1}},
    {"settings": {"text.split": "whitespace"}},
    {"settings": {"text.pieces": False}},
    {"settings": {"vectors.contextual": "elmo"}},
]


@pytest.mark.parametrize("recipe", [*WHOLE_WORDS, {"encoder": "none"}], ids=str)
def test_recipes_that_download_nothing(recipe, asked_for):
    assert settle(**recipe).teacher.encoder is None
    assert not asked_for


@pytest.mark.parametrize("recipe", WHOLE_WORDS, ids=str)
def test_a_named_encoder_only_teaches_a_recipe_of_whole_words(recipe):
    config = settle(encoder="some/encoder", **recipe)
    assert config.teacher.encoder == "some/encoder"
    assert not config.text.pieces
    assert not config.vectors.has_encoder


def test_a_setting_that_is_given_stands():
    given = {"vectors.width": 128, "teacher.made_up_tokens": 0, "training.dev_share": 0.1}
    config = settle(settings=given)
    assert config.vectors.width == 128
    assert config.teacher.made_up_tokens == 0
    assert not config.training.refit


def test_an_encoders_vectors_need_an_encoder():
    with pytest.raises(LstmixError, match="there is none"):
        settle(vectors="encoder", encoder="none")


def test_a_limit_on_steps_leaves_no_room_for_a_refit():
    assert settle().training.refit
    assert not settle(max_steps=100).training.refit


def test_a_run_that_began_offline_resumes_with_no_encoder(asked_for):
    earlier = describe_run(DATA, None, settle(encoder="none"))["settings"]
    assert settled(as_begun(build_config(), earlier), DATA, None, Monitor()) == settle(encoder="none")
    assert not asked_for


def test_a_budget_with_no_time_for_the_default_encoder_downloads_none(asked_for):
    assert settle(time_budget="20s").teacher.encoder is None
    assert asked_for == []
    assert settle(time_budget="20s", encoder="named").teacher.encoder == "named"
    assert settle(time_budget="5m").teacher.encoder


@pytest.mark.parametrize(
    ("n_characters", "recipe", "scale"),
    [
        (1e7, {}, 0.25),
        (1e6, {}, 1),
        (1e7, {"vectors": "glove.txt"}, 1),
        (1e7, {"preset": "sachan-acl-imdb"}, 1),
    ],
)
def test_only_ample_labelled_text_gets_smaller_vectors(n_characters, recipe, scale):
    data = dataset_from(["the soup " * int(n_characters / 17)] * 2, ["a", "b"])
    assert settle(data, **recipe).vectors.scale == scale
