"""Rows that count unequally."""

import csv
import json

import numpy as np
import pytest
from scipy import sparse

from lstmix import LstmixError, RelationClassifier, TextClassifier
from lstmix.data import ReadOptions
from lstmix.data.merging import read_datasets
from lstmix.linear.svm import Svm
from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.scaling import fit_scale
from lstmix.tasks.shares import drawn_by_weight
from lstmix.tasks.single_label import SingleLabel
from lstmix.training.trainer import Trainer
from tests.toy import (
    BARELY_TRAINED,
    NETWORK_ALONE,
    SMALL,
    TINY,
    TINY_FLAGS,
    multi_label_rows,
    relation_rows,
    sparse_rows,
    toy_rows,
)

TASKS = [(TextClassifier, toy_rows), (TextClassifier, multi_label_rows), (RelationClassifier, relation_rows)]


def write_csv(path, *rows, delimiter=","):
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def weighted_csv(path, weights):
    return write_csv(path, ["text", "label", "Trust"], *zip(*toy_rows(len(weights)), weights, strict=True))


def read(*paths, column="trust"):
    return read_datasets(paths, ReadOptions(weight_column=column))


def outvoted(texts, labels):
    """Each text comes once with its label, and twice with another row's, which counts for next to nothing."""
    others = [next(other for other in labels if other != label) for label in labels]
    return texts * 3, labels + others * 2, [1] * len(texts) + [0.001] * 2 * len(texts)


@pytest.mark.parametrize(("kind", "make"), TASKS)
def test_equal_weights_are_as_none_and_0_is_as_a_missing_label(kind, make, encoder_folder):
    texts, labels = make(40)

    def scores(labels, weights):
        model = kind(encoder=encoder_folder, settings=SMALL | {"training.steps": 3})
        return model.fit(texts, labels, sample_weight=weights).predict_proba(make(20, seed=1)[0])

    plain = scores([None] * 5 + labels[5:], None)
    np.testing.assert_array_equal(scores(labels, [0] * 5 + [1] * 35), plain)
    np.testing.assert_array_equal(scores([None] * 5 + labels[5:], 0.3), plain)


@pytest.mark.parametrize("settings", [TINY, NETWORK_ALONE], ids=["blended", "network"])
@pytest.mark.parametrize(("kind", "make"), TASKS)
def test_heavy_rows_outvote_many_light_ones(kind, make, settings):
    settings = settings | {"training.steps": 120, "objective.em.weight": 0, "objective.vat.weight": 0}
    model = kind(settings=settings).fit(*outvoted(*make(150)))
    assert model.score(*make(100, seed=1)) > 0.8
    assert model.summary_["comparison"]["model"] > 0.7


def test_the_second_opinion_follows_the_heavy_rows(encoder_folder):
    model = TextClassifier(settings=BARELY_TRAINED, encoder=encoder_folder)
    model.fit(*outvoted(*sparse_rows(24)), dev=sparse_rows(100, seed=1))
    assert model.summary_["second_opinion"]
    assert model.score(*sparse_rows(100, seed=2)) > 0.95


@pytest.mark.parametrize("is_quick", [False, True])
@pytest.mark.parametrize("task", [SingleLabel([0, 1]), SingleLabel([0, 1, 2]), MultiLabel([0, 1, 2])])
def test_the_svm_takes_a_weight_as_so_many_copies(task, is_quick):
    random = np.random.default_rng(0)
    features = sparse.random(60, 30, 0.2, "csr", random_state=0)
    draws = random.random((60, len(task.labels)))
    targets = draws == draws.max(1, keepdims=True) if task.is_exclusive else draws > 0.7
    counts = np.where(targets[:, 0], 4, random.integers(1, 3, 60))
    copies = np.arange(60).repeat(counts)
    svm = Svm(task, seed=0, is_quick=is_quick)
    weighted = svm.fit(features, targets, counts.astype(np.float32))
    copied = svm.fit(features[copies], targets[copies], np.ones(len(copies), np.float32))
    for ours, expected in zip(weighted, copied, strict=True):
        np.testing.assert_allclose(ours, expected, atol=0.05)


def test_the_calibration_and_the_thresholds_take_a_weight_as_so_many_copies():
    random = np.random.default_rng(0)
    task = MultiLabel([0, 1, 2])
    logits = random.normal(0, 2, (400, 3))
    targets = logits + random.logistic(size=logits.shape) > 0
    counts = np.where(targets[:, 0] & (logits[:, 0] < 0), 9, 1)

    def fitted(rows, weights):
        thresholds = task.tuned(task.probabilities(logits[rows]), targets[rows], weights).thresholds
        return [fit_scale(task, logits[rows], targets[rows], weights), *thresholds]

    weighted = fitted(np.arange(400), counts)
    assert weighted == pytest.approx(fitted(np.arange(400).repeat(counts), np.ones(counts.sum())), abs=1e-3)
    assert weighted != pytest.approx(fitted(np.arange(400), np.ones(400)), abs=0.05)


def test_scores_count_rows_by_their_weights_and_no_more_than_they_are_worth():
    assert drawn_by_weight(np.full(7, 0.3, np.float32)).tolist() == list(range(7))
    assert drawn_by_weight(np.array([1e-4, 2, 1e-4, 2, 1e-4], np.float32)).tolist() == [1, 3]


@pytest.mark.parametrize("bad", [-1, "high", float("inf"), float("nan"), None, "1,250"])
def test_a_bad_weight_names_its_row(bad, call_cli, tmp_path):
    weights = [1, 2, 1, bad, 1, 1]
    with pytest.raises(LstmixError, match=r"sample_weight\[3\]: .*weight"):
        TextClassifier().fit(*toy_rows(6), sample_weight=weights)
    data = weighted_csv(tmp_path / "rows.csv", weights)
    result = call_cli("train", data, "--weight-column", "trust", "--dry-run")
    assert result.returncode == 2
    assert "row 5" in result.stderr


@pytest.mark.parametrize(("weights", "problem"), [([1, 2], "Give one for each"), ([0] * 6, "above zero")])
def test_weights_that_leave_nothing_to_learn_are_refused(weights, problem):
    with pytest.raises(LstmixError, match=problem):
        TextClassifier(settings=TINY).fit(*toy_rows(6), sample_weight=weights)


@pytest.mark.parametrize(("column", "problem"), [("worth", "no column 'worth'"), ("label", "Name another")])
def test_a_wrong_column_is_refused(column, problem, call_cli, tmp_path):
    data = weighted_csv(tmp_path / "rows.csv", [1] * 6)
    assert problem in call_cli("train", data, "--weight-column", column, "--dry-run").stderr


def test_a_spreadsheets_weights_are_read(tmp_path):
    rows = [
        ["a goal", "sport", "0,5"],
        ["a soup", "food", "2"],
        ["a match", "food", "0"],
        ["an oven", "", ""],
    ]
    data = read(
        write_csv(tmp_path / "rows.csv", ["text", "label", "trust"], *rows, delimiter=";"), column="3"
    )
    assert (data.labels, data.weights, data.unlabeled) == (
        ["sport", "food"],
        [0.5, 2],
        ["a match", "an oven"],
    )


def test_weights_of_0_and_1_are_not_taken_for_a_label(tmp_path):
    rows = [["a goal", 1, 0, 1], ["a soup", 0, 1, 1], ["a match", 1, 1, 0]]
    data = read(write_csv(tmp_path / "rows.csv", ["text", "sport", "food", "trust"], *rows))
    assert (data.declared, data.unlabeled) == (["sport", "food"], ["a match"])


def test_a_later_label_brings_its_own_weight(tmp_path):
    header = ["text", "label", "trust"]
    rows = [["a goal", "food", 0.2], ["a soup", "food", 3], ["a match", "", 0]]
    first = write_csv(tmp_path / "first.csv", header, *rows)
    plain = write_csv(tmp_path / "plain.csv", header[:2], ["a goal", "sport"])
    sheet = write_csv(
        tmp_path / "sheet.csv", [*header, "lstmix_label_columns"], ["a match", "sport", 0, "[]"]
    )
    data = read(first, plain, sheet)
    assert (data.labels, data.weights) == (["sport", "food", "sport"], [1, 3, 1])


def test_a_run_is_not_resumed_with_other_weights(call_cli, tmp_path, monkeypatch):
    data = weighted_csv(tmp_path / "rows.csv", [1, 2, 3] * 20)
    command = ["train", data, "--out", tmp_path / "model", *TINY_FLAGS, "--resume"]

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Trainer, "step", stop)
        assert call_cli(*command, "--weight-column", "trust").returncode == 130
    assert "the labelled data changed" in call_cli(*command).stderr
    assert call_cli(*command, "--weight-column", "trust").returncode == 0
    assert json.loads((tmp_path / "model/config.json").read_text())["summary"]["n_labeled"] == 60
