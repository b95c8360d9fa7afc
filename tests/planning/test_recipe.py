"""Which recipe a run gets, and that a setting changes what it names and no more."""

from typing import get_args, get_type_hints

import pytest

from lstmix import LstmixError
from lstmix.config.dotted import changes
from lstmix.config.files import preset_names
from lstmix.config.request import Request
from lstmix.config.schema import SizedConfig
from lstmix.data import dataset_from
from lstmix.pretrained.defaults import ENGLISH
from tests.runs import recipe_for, settings_of
from tests.toy import long_rows, relation_rows, toy_rows

DATA = dataset_from(*toy_rows(40), toy_rows(40, seed=1)[0])
KINDS = {
    "encoder-small": DATA,
    "encoder-large": dataset_from(*long_rows(11_000)),
    "relations": dataset_from(*relation_rows(40)),
}
# Values for the settings whose type does not suggest any.
NAMES = {
    "text.split": ["whitespace"],
    "text.tags": ["none"],
    "labels.negative": ["Other"],
    "vectors.source": ["word2vec", "random", "encoder+word2vec"],
    "vectors.windows": [[2]],
    "vectors.contextual": ["some/elmo"],
    "teacher.encoder": ["none", "some/encoder"],
    "training.time_budget": [5, 5_000],
}
# Each of these takes the encoder out of the run or the model. That is another recipe.
CHOOSE_THE_RECIPE = {"vectors.source", "vectors.contextual", "teacher.encoder", "training.prefer"}


def values_to_try(key):
    """Those of a few that the setting takes."""
    kind = SizedConfig
    for name in key.split("."):
        kind = get_type_hints(kind)[name]
    words = [word for part in (kind, *get_args(kind)) for word in get_args(part) if isinstance(word, str)]
    for value in NAMES.get(key) or words or ([True, False] if kind is bool else [0, 0.3, 1, 100]):
        try:
            Request().with_settings({key: value})
        except LstmixError:
            continue
        yield value


@pytest.mark.parametrize("kind", KINDS)
def test_no_setting_changes_another_unannounced(kind):
    usual = recipe_for(KINDS[kind])
    for key in Request().spelled_out:
        values = list(values_to_try(key))
        assert values, key
        for value in values:
            try:
                recipe = recipe_for(KINDS[kind], settings={key: value})
            except LstmixError:
                assert (key, value) in [("network.pooling", "attention"), ("objective.ml.weight", 0)]
                continue
            new = [decision for decision in recipe.decisions if decision not in usual.decisions]
            announced = {name for decision in new for name in decision.settings}
            asked = recipe.request.overrides[key]
            is_overruled = any(key in decision.settings for decision in recipe.decisions)
            assert settings_of(recipe)[key] == asked or is_overruled, (key, value)
            if recipe.name != usual.name:
                assert key in CHOOSE_THE_RECIPE
                assert recipe.decisions[0] in new
                continue
            # A loss that is switched off is taken on no batch, so where it would have been means nothing.
            moot = {key.replace(".weight", ".on")}
            others = changes(settings_of(usual), settings_of(recipe)).keys() - {key} - moot
            # Or the decision that had set it is gone from the plan.
            withdrawn = {
                name for each in usual.decisions if each not in recipe.decisions for name in each.settings
            }
            assert others <= announced | withdrawn, (key, value)


@pytest.mark.parametrize(
    "settings",
    [
        {"text.min_count": 1},
        {"text.vocabulary_size": 5_000},
        {"training.max_steps": 100_000},
        {"training.max_steps": 2},
        {"training.dev_share": 0.2},
        {"training.dev_share": 0.05},
    ],
    ids=str,
)
def test_an_everyday_setting_keeps_the_encoder_and_the_refit(settings):
    recipe = recipe_for(DATA, settings=settings)
    assert (recipe.name, recipe.settings.teacher.encoder) == ("encoder-small", ENGLISH)
    assert recipe.settings.training.refit


WHOLE_WORDS = [
    *({"preset": name} for name in preset_names()[1:] if "semeval" not in name and "tacred" not in name),
    {"vectors": "word2vec"},
    {"settings": {"vectors.contextual": "elmo"}},
]


@pytest.mark.parametrize("asked", WHOLE_WORDS, ids=str)
def test_other_word_vectors_mean_no_encoder_but_a_named_one_and_the_plan_says_so(asked):
    recipe = recipe_for(DATA, **asked)
    assert recipe.settings.teacher.encoder is None
    assert "no encoder unless you name one" in recipe.decisions[0].reason
    config = recipe_for(DATA, encoder="some/encoder", prefer="accuracy", **asked).settings
    assert config.teacher.encoder == "some/encoder"
    assert not config.text.pieces
    assert not config.vectors.has_encoder


@pytest.mark.parametrize("settings", [{"training.refit": False}, {"training.dev_share": 0}], ids=str)
def test_a_plan_with_no_refit_speaks_of_none_and_spares_no_more_rows(settings):
    recipe = recipe_for(DATA, settings=settings)
    assert recipe.settings.training.dev_share <= 0.1
    assert not any(decision.settings.get("training.refit") for decision in recipe.decisions)


def test_none_and_auto_leave_a_choice_to_the_run_even_over_a_preset():
    undecided = {"network.hidden_width": "none", "training.eval_every": "none", "teacher.encoder": "auto"}
    assert settings_of(recipe_for(DATA, settings=undecided)) == settings_of(recipe_for(DATA))
    assert "training.eval_every" not in recipe_for(DATA, preset="sachan-elec", settings=undecided).fixed_sizes


def test_an_encoders_vectors_need_an_encoder():
    with pytest.raises(LstmixError, match="there is none"):
        recipe_for(DATA, vectors="encoder", encoder="none")


def test_even_a_short_budget_keeps_the_encoder():
    assert recipe_for(DATA, time_budget="20s").settings.teacher.encoder == ENGLISH


def test_a_file_of_vectors_brings_its_width_and_its_scale(tmp_path):
    (tmp_path / "vectors.txt").write_text("soup 1 2 3\n")
    config = recipe_for(KINDS["encoder-large"], vectors=str(tmp_path / "vectors.txt")).settings
    assert (config.vectors.width, config.vectors.scale) == (3, 1)
