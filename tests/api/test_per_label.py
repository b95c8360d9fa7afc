"""What can be promised, and a promise for each label."""

import copy
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import lstmix
from lstmix.model.folder import load_model
from tests.api.test_calibrate import with_strays
from tests.server.conftest import serving_here
from tests.toy import sparse_rows, toy_rows, write_rows


def with_weak_food(n_rows, seed):
    """One text in seven that reads like food is filed under sport, so 93% of all answers are right."""
    texts, labels = toy_rows(n_rows, seed)
    return texts, ["sport" if row % 14 == 1 else label for row, label in enumerate(labels)]


def precisions(answers, labels):
    answers, labels = np.array(answers, object), np.array(labels, object)
    return {label: np.mean(labels[answers == label] == label) for label in set(answers) - {None}}


def by_one_threshold(folder):
    """What a program does that runs the small model, and knows only the rule's `threshold`."""
    small = load_model(folder).small()
    return replace(small, record=replace(small.record, rule=replace(small.rule, label_thresholds=None)))


def answers_of(model, texts):
    return [each.label for each in model.predictions(model.probabilities(texts))]


@pytest.fixture(scope="module")
def sport_only(classifier):
    with pytest.warns(lstmix.LstmixWarning, match="will never give 'food'"):
        return copy.copy(classifier).calibrate(*with_weak_food(1_400, 5), 0.9, per_label=True)


def test_a_label_that_the_overall_promise_hides_is_never_given(classifier, sport_only):
    texts, labels = with_weak_food(1_400, 6)
    overall = copy.copy(classifier).calibrate(*with_weak_food(1_400, 5), 0.9)
    assert precisions(overall.predict(texts), labels)["food"] < 0.9
    assert precisions(sport_only.predict(texts), labels) == {"sport": pytest.approx(1, abs=0.02)}
    assert sport_only.evaluate(texts, labels).answered == pytest.approx(0.5, abs=0.02)
    assert "90.0% for each label" in str(sport_only.evaluate(texts, labels))


def test_every_door_follows_each_labels_threshold(sport_only, model_folder, call_cli, tmp_path):
    texts = toy_rows(20, 7)[0]
    expected = list(sport_only.predict(texts))
    assert set(expected) == {"sport", None}
    data = write_rows(tmp_path / "rows.jsonl", 1_400, 5, with_weak_food)
    folder = tmp_path / "ruled"
    flags = ["--precision", 0.9, "--per-label", "--out", folder, "--json"]
    result = json.loads(call_cli("calibrate", model_folder, data, *flags).stdout)
    assert (result["withheld"], result["answered"]) == (["food"], sport_only.calibration_["answered"])
    assert "never gives food" in (folder / "README.md").read_text()

    printed = call_cli("predict", folder, write_rows(tmp_path / "new.jsonl", 20, 7))
    assert [json.loads(line)["label"] for line in printed.stdout.splitlines()] == expected
    assert "90% for each label" in printed.stderr
    with serving_here(load_model(folder)) as server:
        assert [
            each["label"] for each in server.ask("/predict", {"texts": texts})[1]["predictions"]
        ] == expected
        assert server.ask("/model")[1]["rule"] == sport_only.calibration_
    sport_only.export(tmp_path / "export", check=texts)
    for model in (sport_only, lstmix.Predictor(folder), lstmix.Predictor(tmp_path / "export")):
        assert [each.label for each in pickle.loads(pickle.dumps(model)).classify(texts)] == expected


def test_an_ensemble_and_its_small_models_each_get_thresholds(paired_folders, call_cli, tmp_path):
    members = [paired_folders["single-label"], tmp_path / "copy"]
    lstmix.load(members[0]).save(members[1])
    dev = write_rows(tmp_path / "dev.jsonl", 40, 3, sparse_rows)
    assert call_cli("ensemble", *members, "--dev", dev, "--out", tmp_path / "both").returncode == 0
    lstmix.load(tmp_path / "both").calibrate(*sparse_rows(400, 4), 0.7, per_label=True).save(
        tmp_path / "ruled"
    )

    model = load_model(tmp_path / "ruled")
    assert model.rule.label_thresholds != model.small().rule.label_thresholds
    texts, labels = sparse_rows(400, 5)
    for each in (model, model.small()):
        assert min(precisions(answers_of(each, texts), labels).values()) >= 0.7


def test_a_program_that_knows_one_threshold_keeps_the_promise(classifier, sport_only, tmp_path):
    both = copy.copy(classifier).calibrate(*with_strays(800, 5), 0.9, "other", per_label=True)
    both.save(tmp_path / "both")
    texts, labels = with_strays(1_000, 6)
    seen = precisions(answers_of(by_one_threshold(tmp_path / "both"), texts), labels)
    assert len(seen) == 2
    assert min(seen.values()) >= 0.9
    sport_only.save(tmp_path / "one")
    assert set(answers_of(by_one_threshold(tmp_path / "one"), texts)) == {None}


@pytest.mark.filterwarnings("ignore:The model will never give")
@pytest.mark.parametrize("per_label", [False, True])
def test_the_options_are_what_calibrate_then_gives(classifier, model_folder, call_cli, tmp_path, per_label):
    rows = with_strays(200, 5)
    found = classifier.precision_options(*rows, "other", per_label=per_label)
    assert classifier.calibration_ is None
    for option in found:
        model = copy.copy(classifier).calibrate(*rows, option["precision"], "other", per_label=per_label)
        assert np.not_equal(model.predict(rows[0]), None).mean() == option["answered"]
    assert found.options[0]["answered"] == 1 > found.options[-1]["answered"]
    assert 0.9 <= found.options[-1]["precision"] < 0.99

    data = write_rows(tmp_path / "rows.jsonl", 200, 5, with_strays)
    command = ["calibrate", model_folder, data, "--reject-label", "other", *["--per-label"] * per_label]
    assert json.loads(call_cli(*command, "--json").stdout) == found.to_dict()
    lines = [line.split()[:2] for line in call_cli(*command).stdout.splitlines()]
    assert all([str(each["precision"]), f"{each['answered']:.1%}"] in lines for each in found)
    assert list(tmp_path.iterdir()) == [data]


def test_rows_that_prove_nothing_give_no_option_and_say_why(classifier):
    found = classifier.precision_options(*toy_rows(3, 5))
    assert found.options == []
    assert "3 rows cannot prove a precision of 50%" in found.warnings[-1]


@pytest.mark.parametrize(("n_food", "cause"), [(5, "too few"), (100, "clearly short")])
def test_a_withheld_label_has_its_cause(classifier, n_food, cause):
    texts = toy_rows(200, 5)[0]
    texts = texts[::2] + texts[1::2][:n_food]
    labels = ["sport"] * 100 + ["food"] * 5 + ["sport"] * (n_food - 5)
    with pytest.warns(lstmix.LstmixWarning, match=f"never give 'food': .*{cause}"):
        copy.copy(classifier).calibrate(texts, labels, 0.9, per_label=True)
