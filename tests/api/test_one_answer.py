"""For each job, Python and the command give one answer."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

import lstmix
from lstmix.data.worksheets import GIVEN, MARK
from tests.toy import TINY, TINY_FLAGS, multi_label_rows, relation_rows, toy_rows, write_rows

CPU = ("--device", "cpu")
TASKS = {
    "single-label": ("classifier", toy_rows),
    "multi-label": ("multi_label_classifier", multi_label_rows),
    "relation": ("relation_classifier", relation_rows),
}


class Case(NamedTuple):
    """A model and some rows, in memory for Python and on disk for the command.

    The first three rows have the wrong label. `pool` has the same texts, with no labels.
    """

    task: str
    model: lstmix.TextClassifier
    make_rows: Callable
    texts: list[str]
    labels: list
    folder: Path
    data: Path
    pool: Path


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def files_in(folder, pattern):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


@pytest.fixture(scope="module", params=TASKS)
def case(request, tmp_path_factory):
    fixture, make_rows = TASKS[request.param]
    model = request.getfixturevalue(fixture)
    texts, labels = make_rows(60, seed=4)
    for row in range(3):
        labels[row] = next(label for label in labels[3:] if label != labels[row])
    folder = tmp_path_factory.mktemp("case")
    model.save(folder / "model")
    rows = [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]
    data = write_lines(folder / "rows.jsonl", rows)
    pool = write_lines(folder / "pool.jsonl", [{"text": text} for text in texts])
    return Case(request.param, model, make_rows, texts, labels, folder / "model", data, pool)


@pytest.mark.parametrize("has_dev", [False, True])
def test_train(case, has_dev, command, tmp_path):
    data = write_rows(tmp_path / "train.jsonl", 40, make=case.make_rows)
    inputs = [data, "--unlabeled", case.pool, *(["--dev", case.data] if has_dev else [])]
    command("train", *inputs, "--out", tmp_path / "command", "--seed", 5, "--max-steps", 4, *TINY_FLAGS, *CPU)

    model = type(case.model)(settings=TINY, seed=5, max_steps=4, device="cpu")
    dev = (case.texts, case.labels) if has_dev else None
    model.fit(*case.make_rows(40), unlabeled=case.texts, dev=dev).save(tmp_path / "python")

    assert files_in(tmp_path / "python", "*.safetensors") == files_in(tmp_path / "command", "*.safetensors")
    trained = lstmix.load(tmp_path / "command", device="cpu")
    assert trained.classify(case.texts) == model.classify(case.texts)


def test_predict(case, printed):
    lines = printed("predict", case.folder, case.pool, *CPU)
    assert [prediction.to_dict() for prediction in case.model.classify(case.texts)] == lines
    predicted = case.model.predict(case.texts).tolist()
    if case.task == "multi-label":
        assert [sorted(line["labels"]) for line in lines] == predicted
    else:
        assert [line["label"] for line in lines] == predicted


def test_predict_with_top_k_and_min_confidence(case, printed):
    scores = sorted(prediction.score for prediction in case.model.classify(case.texts))
    middle = scores[len(scores) // 2]
    predictions = case.model.classify(case.texts, top_k=2, min_confidence=middle)
    lines = printed("predict", case.folder, case.pool, "--top-k", 2, "--min-confidence", middle, *CPU)
    assert [prediction.to_dict() for prediction in predictions] == lines
    assert {len(prediction.top) for prediction in predictions} == {2}
    assert {prediction.label is None for prediction in predictions} == {True, False}


def test_evaluate(case, printed):
    (scores,) = printed("evaluate", case.folder, case.data, "--json", *CPU)
    evaluation = case.model.evaluate(case.texts, case.labels)
    assert evaluation.to_dict() == scores
    assert {key: getattr(evaluation, key) for key in scores} == scores
    headline = {"single-label": "accuracy", "multi-label": "micro_f1", "relation": "official_f1"}[case.task]
    assert 0.5 < case.model.score(case.texts, case.labels) == scores[headline] < 1


def test_report(case, command, tmp_path):
    command("evaluate", case.folder, case.data, "--report", tmp_path / "command.html", *CPU)
    case.model.evaluate(case.texts, case.labels).save_report(tmp_path / "python.html")

    def page(name):
        """Less what must differ: the data's name, and a row's place, which Python counts from 0."""
        html = (tmp_path / name).read_text(encoding="utf-8").replace("rows.jsonl", "test data")
        return re.sub(r"\b(line|item) \d+", "row", html)

    assert page("python.html") == page("command.html")


@pytest.mark.parametrize("is_label_given", [False, True])
def test_explain(case, is_label_given, printed):
    text = case.texts[0]
    unlikeliest = case.model.classes_[case.model.predict_proba([text]).argmin()]
    flags = ["--label", unlikeliest] if is_label_given else []
    explanation = case.model.explain(text, unlikeliest if is_label_given else None)
    assert [explanation.to_dict()] == printed("explain", case.folder, "--text", text, *flags, *CPU)
    assert (explanation.label == unlikeliest) == is_label_given


def test_neighbors(case, printed):
    neighbors = lstmix.load(case.folder, device="cpu").neighbors("soup", 3)
    assert [neighbors.to_dict()] == printed("neighbors", case.folder, "soup", "--count", 3, "--json")
    assert len(neighbors.before) == len(neighbors.after) == 3


def test_inspect(case, printed):
    inspection = lstmix.inspect(case.data)
    assert [inspection.to_dict()] == printed("inspect", case.data, "--json")
    assert inspection.task == case.task
    assert inspection.rows == 60


def test_inspect_with_options(printed, tmp_path):
    data = tmp_path / "rows.csv"
    data.write_bytes("a,b,c\ncrème,and soup,food;drink\ngoal,a late one,sport\n".encode("cp1252"))
    inspection = lstmix.inspect(
        data, text_column=["a", 2], label_column="c", label_separator=";", encoding="cp1252"
    )
    flags = ["--text-column", "a", "--text-column", 2, "--label-column", "c", "--label-separator", ";"]
    assert [inspection.to_dict()] == printed("inspect", data, *flags, "--encoding", "cp1252", "--json")
    assert inspection.labels == {"food": 1, "drink": 1, "sport": 1}
    assert inspection.words["max"] == 4


def test_audit(case, printed):
    audit = lstmix.audit(case.texts, case.labels, count=5, seed=3)
    lines = printed("audit", case.data, "--count", 5, "--seed", 3)
    assert len(lines) == 5
    # A file's lines count from 1.
    for line in lines:  # These are for reading the lines back.
        del line[GIVEN], line[MARK]
    assert audit.to_dict()["rows"] == [line | {"row": line["row"] - 1} for line in lines]


def test_suggest(case, printed):
    positions = case.model.suggest(case.texts, 7)
    lines = printed("suggest", case.folder, case.pool, "--count", 7, *CPU)
    assert len(lines) == 7
    assert positions == [line["row"] - 1 for line in lines]


@pytest.mark.parametrize("int8", [False, True])
def test_export(case, int8, command, tmp_path):
    flags = ["--int8"] if int8 else []
    said = command("export", case.folder, "--out", tmp_path / "command", "--check", case.pool, *flags).stdout
    export = case.model.export(tmp_path / "python", int8=int8, check=case.texts)
    assert files_in(tmp_path / "python", "*") == files_in(tmp_path / "command", "*")
    assert f"on {export.texts} texts" in said
    assert (
        f"{export.agreement:.2%} get the same labels, and scores differ by at most {export.difference:.2g}."
        in said
    )
