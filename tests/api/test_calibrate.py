import copy
import csv
import json
import pickle
import random

import numpy as np
import openpyxl
import pytest

import lstmix
from tests.toy import FILLER, TINY, relation_rows, toy_rows, write_rows


def with_strays(n_rows, seed):
    """A quarter of the texts are about neither topic."""
    rng = random.Random(seed)
    texts, labels = toy_rows(3 * n_rows // 4, seed)
    strays = [" ".join(rng.choices(FILLER, k=7)) for _ in range(n_rows // 4)]
    return texts + strays, labels + ["other"] * len(strays)


@pytest.fixture(scope="module")
def ruled(classifier):
    return copy.copy(classifier).calibrate(*with_strays(400, 5), 0.95, reject_label="Other")


def test_the_promise_holds_on_new_rows(classifier, ruled):
    texts, labels = with_strays(2_000, 6)
    answers = ruled.predict(texts)
    is_answered = np.not_equal(answers, None)
    precision = (answers == labels)[is_answered].mean()
    assert precision >= 0.95
    assert is_answered.mean() > 0.7
    assert None not in classifier.predict(texts)

    scores = ruled.evaluate(texts, labels)
    assert (scores.answered, scores.precision) == pytest.approx((is_answered.mean(), precision))
    right = [
        answer == (None if label == "other" else label) for answer, label in zip(answers, labels, strict=True)
    ]
    assert scores.accuracy == pytest.approx(np.mean(right)) == ruled.score(texts, labels)
    assert not scores.warnings


def test_every_door_follows_the_rule(ruled, model_folder, call_cli, tmp_path):
    texts = with_strays(100, 7)[0]
    expected = list(ruled.predict(texts))
    assert None in expected
    data = write_rows(tmp_path / "rows.jsonl", 400, 5, with_strays)
    flags = ["--precision", 0.95, "--reject-label", "other", "--out", tmp_path / "ruled"]
    assert f"{ruled.calibration_['answered']:.1%}" in call_cli("calibrate", model_folder, data, *flags).stdout

    printed = call_cli("predict", tmp_path / "ruled", write_rows(tmp_path / "new.jsonl", 100, 7, with_strays))
    lines = list(map(json.loads, printed.stdout.splitlines()))
    assert [line["label"] for line in lines] == expected
    assert all(("best_guess" in line) == (line["label"] is None) and line["score"] for line in lines)
    ruled.export(tmp_path / "export")
    for model in (ruled, pickle.loads(pickle.dumps(ruled)), lstmix.load(tmp_path / "export")):
        assert [each.label for each in model.classify(texts)] == expected


def test_a_relation_model_can_be_calibrated(relation_classifier):
    model = copy.copy(relation_classifier).calibrate(*relation_rows(200, 3), 0.7)
    assert model.evaluate(*relation_rows(200, 4)).precision >= 0.7


@pytest.mark.parametrize(
    ("flags", "n_rows", "message"),
    [
        (["--precision", 1], 100, "above 0 and below 1"),
        (["--precision", 95], 100, "such as 0.95"),
        (["--precision", "nan"], 100, "above 0 and below 1"),
        (["--precision", 0.99], 100, "more. Label them"),
        (["--precision", 0.99, "--per-label"], 100, "for even one label. If new rows are like these"),
        ([], 100, "both --precision and --out"),
        (["--precision", 0.9, "--reject-label", "food"], 100, "one of the model's labels"),
        (["--precision", 0.9, "--reject-label", "junk"], 100, "No row has the label 'junk'"),
    ],
)
def test_bad_input_writes_nothing(call_cli, model_folder, tmp_path, flags, n_rows, message):
    data = write_rows(tmp_path / "rows.jsonl", n_rows, 5)
    result = call_cli("calibrate", model_folder, data, *flags, "--out", tmp_path / "new")
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "new").exists()


def test_training_rows_prove_nothing(classifier):
    seen_texts, seen_labels = toy_rows(120)
    with pytest.raises(lstmix.LstmixError, match="trained or tuned on all of these rows"):
        copy.copy(classifier).calibrate(seen_texts, seen_labels, 0.8)
    texts, labels = with_strays(200, 5)
    alone = copy.copy(classifier).calibrate(texts, labels, 0.9, "other")
    with pytest.warns(lstmix.LstmixWarning, match="Left out 120 rows"):
        mixed = copy.copy(classifier).calibrate(seen_texts + texts, seen_labels + labels, 0.9, "other")
    assert mixed.calibration_ == alone.calibration_


def test_dev_rows_prove_nothing_and_going_on_does_not_need_them(tmp_path):
    rows, dev = toy_rows(60), toy_rows(60, seed=5)
    lstmix.TextClassifier(settings=TINY | {"training.steps": 5}).fit(*rows, dev=dev).save(tmp_path / "model")
    model = lstmix.load(tmp_path / "model")
    for each in (model, copy.copy(model).set_params(warm_start=True).fit(*rows)):
        with pytest.raises(lstmix.LstmixError, match="tuned on all of these rows"):
            each.calibrate(*dev, 0.5)


@pytest.mark.parametrize("deleted", [None, "lstmix_label_columns"])
def test_a_worksheet_is_no_random_sample(call_cli, model_folder, tmp_path, deleted):
    sheet = tmp_path / "sheet.csv"
    call_cli("suggest", model_folder, write_rows(tmp_path / "pool.jsonl", 100, 5), "-o", sheet)
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    with sheet.open("w", newline="") as file:
        writer = csv.DictWriter(file, [name for name in rows[0] if name != deleted], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row | {"label": row["given_label"]} for row in rows)
    result = call_cli("calibrate", model_folder, sheet, "--precision", 0.8, "--out", tmp_path / "new")
    assert (result.returncode, "is a worksheet" in result.stderr) == (2, True)
    result = call_cli("suggest", sheet, "--random", "-o", tmp_path / "sample.csv")
    assert (result.returncode, "from an export" in result.stderr) == (2, True)


def test_a_drawn_sample_stands_for_the_traffic_and_carries_a_promise(call_cli, model_folder, tmp_path):
    texts, labels = toy_rows(300, 5)
    truth = dict(zip(texts, labels, strict=True)) | {"garlic soup": "food"}
    (export := tmp_path / "export.csv").write_text("\n".join(["body", *texts, *["garlic soup"] * 300]))

    def draw(count):
        path = tmp_path / f"{count}.xlsx"
        result = call_cli("suggest", model_folder, export, "--random", "--count", count, "-o", path)
        assert (result.returncode, "Warning" in result.stderr) == (0, False)
        return openpyxl.load_workbook(path)

    workbook = draw(200)
    header, *rows = workbook.active.values
    assert header == ("text", "label", "body", "lstmix_source")
    assert list(workbook["Labels"].values) == [("food",), ("sport",)]
    assert 80 < [row[0] for row in rows].count("garlic soup") < 120
    assert list(draw(20).active.values)[1:] == rows[:20]
    for text, label, *_ in list(workbook.active.rows)[1:]:
        label.value = truth[text.value]
    workbook.save(sample := tmp_path / "sample.xlsx")
    result = call_cli(
        "calibrate", model_folder, sample, "--per-label", "--precision", 0.8, "--out", tmp_path / "new"
    )
    assert "texts like these 200" in result.stdout


def test_one_export_is_split_into_a_sample_and_the_rows_to_train_on(call_cli, tmp_path):
    texts, _ = toy_rows(50, 5)
    export, sample, rest = (tmp_path / f"{name}.csv" for name in ("export", "sample", "rest"))
    export.write_text("\n".join(["id,body", *(f"{number},{text}" for number, text in enumerate(texts))]))
    draw = ["suggest", export, "--random", "-o", sample]

    for flags, message in [
        (["--count", 20, "--rest", sample], "cannot both"),
        (["--count", 20, "--rest", export], "Give --rest another name"),
        (["--count", 50, "--rest", rest], "all 50 rows"),
    ]:
        assert message in call_cli(*draw, *flags).stderr
        assert list(tmp_path.iterdir()) == [export]

    assert call_cli(*draw, "--count", 20, "--rest", rest).returncode == 0
    drawn, others = ([int(row["id"]) for row in csv.DictReader(path.open())] for path in (sample, rest))
    assert len(drawn) == 20
    assert others == [number for number in range(50) if number not in drawn]


def test_a_sample_is_not_drawn_from_the_export_that_the_model_learned_from(call_cli, tmp_path):
    texts, labels = toy_rows(200, 5)
    lstmix.TextClassifier(settings=TINY).fit(texts, labels[:40] + [None] * 160).save(tmp_path / "model")
    (export := tmp_path / "export.csv").write_text("\n".join(["body", *texts]))
    result = call_cli("suggest", tmp_path / "model", export, "--random", "-o", tmp_path / "sample.csv")
    assert (result.returncode, "would flatter it" in result.stderr) == (2, True)


def test_a_promise_is_made_after_rounding_and_not_before(classifier, ruled, tmp_path):
    with pytest.raises(lstmix.LstmixError, match="calibrate that export"):
        ruled.export(tmp_path / "export", int8=True)
    classifier.export(tmp_path / "export", int8=True)
    rounded = lstmix.load(tmp_path / "export").calibrate(*with_strays(400, 5), 0.95, "other")
    assert rounded.evaluate(*with_strays(1_000, 6)).precision >= 0.95


@pytest.mark.parametrize(("n_wrong", "advice"), [(1, "Label more rows"), (30, "train a better model")])
def test_only_many_errors_rule_a_promise_out(classifier, n_wrong, advice):
    texts, labels = toy_rows(30, 5)
    for row in np.argsort(-classifier.predict_proba(texts).max(1))[:n_wrong]:
        labels[row] = "food" if labels[row] == "sport" else "sport"
    with pytest.raises(lstmix.LstmixError, match=advice):
        copy.copy(classifier).calibrate(texts, labels, 0.98)


def test_a_text_that_often_comes_counts_as_often(classifier):
    texts, labels = toy_rows(200, 5)
    with pytest.raises(lstmix.LstmixError, match="a precision of 95%"):
        copy.copy(classifier).calibrate(
            texts + ["goal match team coach league"] * 100, labels + ["food"] * 100
        )


def test_rows_with_no_label_are_outside_the_promise(classifier):
    texts, labels = toy_rows(200, 5)
    with pytest.warns(lstmix.LstmixWarning, match="the promise does not cover"):
        copy.copy(classifier).calibrate([*texts, "the a"], [*labels, None])


def test_a_multi_label_model_says_why_not(multi_label_classifier):
    with pytest.raises(lstmix.LstmixError, match="an empty list of labels is one of its answers"):
        multi_label_classifier.calibrate(["goal"], [["sport"]])
