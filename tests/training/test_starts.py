"""Runs that begin from the labels' names, or from an earlier model."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest

import lstmix
from lstmix import LstmixError, TextClassifier
from tests.toy import (
    FILLER,
    SMALL,
    TINY,
    TINY_FLAGS,
    as_flags,
    multi_label_rows,
    relation_rows,
    toy_rows,
    write_rows,
)

NAMES = {"food": "soup bread cheese", "sport": "goal match team"}
QUICK = SMALL | {"teacher.made_up_tokens": 0}


def weather_rows(n_rows, seed=0):
    rng = random.Random(seed)
    words = [rng.choices(["rain", "snow", "wind"], k=3) + rng.choices(FILLER, k=4) for _ in range(n_rows)]
    return [" ".join(rng.sample(row, len(row))) for row in words], ["weather"] * n_rows


def three_topics(n_rows, seed=0):
    return tuple(
        old + new for old, new in zip(toy_rows(n_rows, seed), weather_rows(n_rows // 2, seed), strict=True)
    )


def going_on(model):
    return copy.copy(model).set_params(warm_start=True)


def test_names_alone_teach_and_the_model_says_that_it_is_unmeasured(encoder_folder, call_cli, tmp_path):
    (tmp_path / "inbox.txt").write_text("\n".join(toy_rows(200)[0]))
    (tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbffood\tsoup bread\r\n\r\n sport \tgoal team\r\n")
    flags = ["--label-names", tmp_path / "names.txt", "--encoder", encoder_folder, *as_flags(QUICK)]
    result = call_cli("train", tmp_path / "inbox.txt", *flags, "--out", tmp_path / "model")
    assert "accuracy is unmeasured" in result.stdout, result.stderr
    assert "unmeasured" in (tmp_path / "model/README.md").read_text()
    model = lstmix.load(tmp_path / "model")
    assert model.score(*toy_rows(100, 3)) > 0.9
    assert (model.summary_["n_labeled"], model.summary_["comparison"]) == (0, None)


def test_a_few_labels_set_right_names_that_say_nothing(encoder_folder):
    texts, labels = toy_rows(8)
    numbers = [int(label == "sport") for label in labels]
    model = TextClassifier(encoder=encoder_folder, settings=QUICK, label_names=["0", "1"])
    model.fit(texts, numbers, unlabeled=toy_rows(200, 1)[0])
    texts, labels = toy_rows(100, 3)
    assert model.score(texts, [int(label == "sport") for label in labels]) > 0.9
    assert model.classes_.tolist() == [0, 1]


def test_dev_rows_measure_a_model_from_names(encoder_folder):
    model = TextClassifier(encoder=encoder_folder, settings=QUICK, label_names=NAMES)
    assert model.fit(toy_rows(200)[0], dev=toy_rows(40, 3)).summary_["comparison"]["rows"] == 40


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("food\n\tno name\n", "line 2: the name is empty"),
        ("food\nsport\nFood \n", "line 3: 'Food ' repeats line 1"),
        ("food\n", "two or more names"),
        ("", "two or more names"),
        ("food\nweather\n", "It takes an encoder"),
    ],
)
def test_bad_names_change_nothing(call_cli, tmp_path, names, message):
    (tmp_path / "names.txt").write_text(names)
    (tmp_path / "inbox.txt").write_text("\n".join(toy_rows(20)[0]))
    flags = ["--label-names", tmp_path / "names.txt", "--encoder", "none", "--out", tmp_path / "model"]
    result = call_cli("train", tmp_path / "inbox.txt", *flags)
    assert result.returncode == 2
    assert message in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"names.txt", "inbox.txt"}


def test_names_say_why_they_do_not_serve_several_labels():
    with pytest.raises(LstmixError, match="how many labels a text should get"):
        TextClassifier(label_names=NAMES).fit(*multi_label_rows(20))


def test_going_on_learns_new_words_and_labels_and_leaves_the_earlier_model_alone(classifier):
    texts, labels = three_topics(100, 3)
    before = classifier.predict_proba(texts)
    model = going_on(classifier).fit(*three_topics(120))
    assert model.classes_.tolist() == ["food", "sport", "weather"]
    assert model.score(texts, labels) > 0.95
    assert "snow" in str(model.neighbors("rain").to_dict())
    assert model.summary_["comparison"]["model"] > 0.9
    np.testing.assert_array_equal(classifier.predict_proba(texts), before)


def test_the_network_starts_where_the_earlier_one_ended():
    earlier = TextClassifier(settings=TINY | {"teacher.blend": False}).fit(*toy_rows(120))
    still = {"optimizer.learning_rate": 1e-9, "training.steps": 1}
    texts, labels = toy_rows(120)
    model = going_on(earlier).set_params(settings=still).fit([*texts, "new new"], [*labels, "food"])
    # It is calibrated anew, which only scales the log-odds.
    before, after = (np.diff(np.log(each.predict_proba(texts))).ravel() for each in (earlier, model))
    assert np.corrcoef(before, after)[0, 1] > 0.999


def test_a_setting_can_go_back_to_its_default():
    earlier = TextClassifier(settings=TINY | {"teacher.blend": False}).fit(*toy_rows(120))
    model = going_on(earlier).set_params(settings={"teacher.blend": True}).fit(*toy_rows(120))
    assert model._model.linear


@pytest.mark.parametrize(
    ("rows", "lack"),
    [(weather_rows(40), "no row for 'food', 'sport'"), (three_topics(120, seed=9), "only 0% of the rows")],
)
def test_data_that_would_make_the_model_forget_is_refused(classifier, rows, lack):
    with pytest.raises(LstmixError, match=f"{lack}.*Pass the earlier rows too"):
        going_on(classifier).fit(*rows)


@pytest.mark.parametrize(("name", "make"), [("multi_label", multi_label_rows), ("relation", relation_rows)])
def test_every_task_can_go_on(request, name, make):
    earlier = request.getfixturevalue(f"{name}_classifier")
    assert going_on(earlier).fit(*make(200)).score(*make(100, 3)) > 0.9


def test_a_model_with_pieces_goes_on_with_its_encoder_or_without(encoder_folder, tmp_path):
    settings = SMALL | {"teacher.made_up_tokens": 500}
    TextClassifier(encoder=encoder_folder, settings=settings).fit(*toy_rows(60)).save(tmp_path / "model")
    for encoder in (encoder_folder, "none"):
        model = going_on(lstmix.load(tmp_path / "model")).set_params(encoder=encoder).fit(*three_topics(60))
        assert model.score(*three_topics(100, 3)) > 0.9


def test_a_model_of_format_1_can_go_on(call_cli, tmp_path):
    records = (Path(__file__).parents[1] / "model/format_1").glob("*/config.json")
    plain = ("single-label", None, [])
    folder = next(
        path.parent
        for path in sorted(records)
        if (record := json.loads(path.read_text()))
        and (record["task"], record.get("export"), record.get("members", [])) == plain
    )
    data = write_rows(tmp_path / "rows.jsonl", 200, make=three_topics)
    result = call_cli("train", data, "--from", folder, "--out", tmp_path / "new")
    assert result.returncode == 0, result.stderr
    assert lstmix.load(tmp_path / "new").score(*three_topics(100, 3)) > 0.9


@pytest.mark.parametrize(
    ("make", "flags", "message"),
    [
        (multi_label_rows, [], "The earlier model is single-label, and this data is multi-label"),
        (relation_rows, [], "this data is relation"),
        (toy_rows, [*TINY_FLAGS, "--set", "network.hidden_width=9"], "is 8 in the earlier model"),
    ],
)
def test_what_cannot_go_on_changes_nothing(call_cli, model_folder, tmp_path, make, flags, message):
    data = write_rows(tmp_path / "rows.jsonl", make=make)
    result = call_cli("train", data, "--from", model_folder, *flags, "--out", tmp_path / "new")
    assert result.returncode == 2
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == [data]
