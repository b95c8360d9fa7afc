"""Python's callers hear of every problem, in their own terms."""

import warnings

import pytest

import lstmix
from lstmix import LstmixError, LstmixWarning, PredictionWarning, TextClassifier, TrainingWarning
from tests.toy import TINY, toy_rows, write_rows

TEXTS, LABELS = toy_rows(60)
LONG_TEXT = "goal " * 1_001
CUT = "Cut 1 text to 1,000 tokens."


def quick(**parameters):
    return TextClassifier(settings=TINY, max_steps=2, device="cpu", **parameters)


def messages(caught):
    return [str(warning.message) for warning in caught]


def test_fit_warns_of_the_data_at_the_callers_line():
    with pytest.warns(TrainingWarning, match="Duplicate text") as caught:
        model = quick().fit(TEXTS + TEXTS[:1], LABELS + LABELS[:1])
    assert messages(caught) == model.warnings_
    assert {warning.filename for warning in caught} == {__file__}


def test_fit_warns_of_a_model_that_is_no_better_than_the_commonest_label(capsys):
    dev = (["no clue"] * 10, LABELS[:10])
    with pytest.warns(TrainingWarning, match="no better than always giving the commonest label"):
        quick().fit(TEXTS, LABELS, dev=dev)
    quick(verbose=True).fit(TEXTS, LABELS, dev=dev)
    assert "Warning: The model is no better than always" in capsys.readouterr().err


@pytest.mark.filterwarnings("error::lstmix.LstmixWarning")
def test_sound_data_gives_no_warning():
    model = TextClassifier(settings=TINY, objective="ml", device="cpu").fit(TEXTS, LABELS)
    assert model.warnings_ == []
    assert model.classify(TEXTS)[0].warnings == []
    assert model.evaluate(*toy_rows(40, seed=9)).warnings == []


@pytest.mark.parametrize("method", ["predict", "predict_proba", "classify", "score"])
@pytest.mark.parametrize(("text", "message"), [(LONG_TEXT, CUT), (" ", "item 1")], ids=["cut", "blank"])
def test_prediction_warns_of_a_text_at_the_callers_line(classifier, method, text, message):
    labels = [["food", "sport"]] if method == "score" else []
    with pytest.warns(PredictionWarning, match=message) as caught:
        getattr(classifier, method)(["soup", text], *labels)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_base_category_turns_either_kind_into_an_error(classifier):
    with warnings.catch_warnings(action="error", category=LstmixWarning):
        with pytest.raises(PredictionWarning):
            classifier.predict([LONG_TEXT])
        with pytest.raises(TrainingWarning):
            quick().fit(TEXTS * 2, LABELS * 2)


def test_a_prediction_carries_only_its_own_warnings(classifier):
    sound, cut, blank = classifier.classify(["soup", LONG_TEXT, ""])
    assert sound.warnings == []
    assert cut.warnings == [CUT]
    assert blank.warnings == ["The text is blank, so the prediction means nothing."]


def test_an_evaluation_carries_its_warnings(classifier):
    evaluation = classifier.evaluate([LONG_TEXT, "soup", "jazz", "bread"], ["sport", "food", "music", None])
    assert evaluation.warnings == [
        "Counted 1 label as missed: the model lacks 'music'.",
        "Left out 1 row with no label.",
        CUT,
    ]


def test_an_explanation_carries_its_warnings(classifier):
    assert classifier.explain(LONG_TEXT).warnings == [CUT]


def test_an_inspection_carries_its_warnings(tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\nsoup,food\nsoup,sport\n")
    assert any("Conflicting labels" in each for each in lstmix.inspect(tmp_path / "rows.csv").warnings)


def test_suggest_warns_of_a_pool_that_is_too_small(classifier):
    with pytest.warns(LstmixWarning, match="only 2 different texts"):
        assert len(classifier.suggest(["soup", "goal", "soup", ""], 3)) == 2


def test_each_caller_is_told_of_overwrite_in_its_own_terms(classifier, model_folder, call_cli, tmp_path):
    def python_says():
        with pytest.raises(LstmixError) as caught:
            classifier.export(tmp_path / "taken")
        return str(caught.value)

    classifier.save(tmp_path / "taken")
    before = python_says()
    assert "overwrite=True" in before
    assert "--overwrite" not in before

    command_says = call_cli("export", model_folder, "--out", tmp_path / "taken").stderr
    assert "--overwrite" in command_says
    assert "overwrite=True" not in command_says

    assert python_says() == before


def test_each_caller_is_told_of_a_setting_in_its_own_terms(call_cli, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl")
    result = call_cli("train", data, "--out", tmp_path / "model", "--preset", "sachan-semeval")
    assert "--set network.pooling=max" in result.stderr
    with pytest.raises(LstmixError, match=r'settings=\{"network.pooling": "max"\}'):
        quick(preset="sachan-semeval").fit(TEXTS, LABELS)


def test_python_speaks_in_its_own_terms_after_a_command_that_succeeded(classifier, model_folder, command):
    command("neighbors", model_folder, "soup")
    with pytest.raises(LstmixError, match="overwrite=True"):
        classifier.save(model_folder)
