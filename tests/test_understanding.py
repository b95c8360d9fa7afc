import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from lstmix import LstmixWarning, TextClassifier
from lstmix.api.explain import explain
from lstmix.core.terminal import out
from lstmix.data import ReadOptions
from lstmix.data.reading import read_dataset
from lstmix.export.conversion import export
from lstmix.model.folder import save_model
from tests.toy import FILLER, TINY, TOPICS, multi_label_rows, relation_rows, toy_rows, write_rows

TASKS = {
    "classifier": toy_rows,
    "multi_label_classifier": multi_label_rows,
    "relation_classifier": relation_rows,
}


@pytest.fixture(scope="module")
def folders(classifier, multi_label_classifier, relation_classifier, tmp_path_factory):
    root = tmp_path_factory.mktemp("understanding")
    for name, model in zip(TASKS, (classifier, multi_label_classifier, relation_classifier), strict=True):
        model.save(root / name)
    return {name: root / name for name in TASKS}


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(out, "__dict__", vars(Console(force_terminal=True, color_system="256", markup=False)))


def lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_a_topic_word_weighs_most(classifier):
    text = "we garlic was soup really and oven the today"
    found = explain(classifier._model, text)
    assert found.label == "food"
    assert found.tokens[np.argmax(found.weights)] in ("garlic", "soup", "oven")
    alone = explain(classifier._model, "we really was garlic and the today", "food")
    assert alone.tokens[np.argmax(alone.weights)] == "garlic"
    other = explain(classifier._model, text, "Sport")
    np.testing.assert_allclose(other.weights, -np.array(found.weights), atol=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_explain_gives_predict_s_label_and_a_weight_for_each_token(call_cli, folders, tmp_path, task):
    data = write_rows(tmp_path / "rows.jsonl", 6, make=TASKS[task])
    predictions = lines(call_cli("predict", folders[task], data))
    for found, predicted in zip(lines(call_cli("explain", folders[task], data)), predictions, strict=True):
        given = predicted.get("labels", [predicted.get("label")])
        assert not given or [each["label"] for each in (found, *found.get("others", []))] == given
        assert len(found["tokens"]) == len(found["weights"]) > 0


def test_explain_takes_a_blank_text_and_refuses_mistakes(call_cli, folders):
    assert np.isfinite(lines(call_cli("explain", folders["classifier"], "--text", " "))[0]["weights"]).all()
    for task, arguments, message in [
        ("classifier", [], "--text"),
        ("classifier", ["--text", "soup", "--label", "art"], "'food', 'sport'"),
        ("relation_classifier", ["--text", "soup"], "<e1>"),
    ]:
        result = call_cli("explain", folders[task], *arguments)
        assert (result.returncode, message in result.stderr) == (2, True)


@pytest.mark.usefixtures("terminal")
def test_a_terminal_gets_colours_and_tables_and_none_of_a_text_s_escapes(call_cli, folders, tmp_path):
    texts, labels = toy_rows(40)
    rows = [
        {"text": f"\x1b]0;[/b] {text}", "label": label} for text, label in zip(texts, labels, strict=True)
    ]
    data, model = write_lines(tmp_path / "rows.jsonl", rows), folders["classifier"]
    shown = call_cli("explain", model, "--text", "\x1b]0; soup").stdout
    assert "48;5;75msoup" in shown
    for table in (call_cli("audit", data, "--count", 3).stdout, call_cli("suggest", model, data).stdout):
        assert "Likely" in table
        assert "[/b]" in table
        assert "\x1b]" not in table + shown


def test_training_draws_a_topic_s_words_together(call_cli, tmp_path):
    # Small random vectors, so that whatever order they come to have is training's work.
    TextClassifier(settings=TINY, vectors="random").fit(*toy_rows(120)).save(tmp_path)
    (found,) = lines(call_cli("neighbors", tmp_path, "Soup", "--json", "--count", 5))
    assert len(found["before"]) == len(found["after"]) == 5
    assert found["before"] != found["after"]
    words = [each["word"] for each in found["after"]]
    assert "soup" not in words
    assert len(set(words) & set(TOPICS["food"])) >= 3


@pytest.mark.parametrize("task", TASKS)
def test_neighbors_lists_real_words_only(call_cli, folders, task):
    shown = call_cli("neighbors", folders[task], "soup", "--count", 100).stdout
    assert "bread" in shown
    assert "[" not in shown


def test_neighbors_refuses_an_unknown_word_and_an_export(call_cli, folders, classifier, tmp_path):
    result = call_cli("neighbors", folders["classifier"], "soupp")
    assert (result.returncode, "Try 'soup'" in result.stderr) == (2, True)
    save_model(export(classifier._model, int8=False), tmp_path / "onnx")
    assert call_cli("neighbors", tmp_path / "onnx", "soup").returncode == 2


@pytest.mark.parametrize("task", TASKS)
def test_audit_ranks_flipped_rows_first_with_their_true_label(call_cli, tmp_path, task):
    texts, truth = TASKS[task](300)
    flipped = {row: next(label for label in truth if label != truth[row]) for row in (3, 77, 200)}
    rows = [{"text": text, "label": flipped.get(row, truth[row])} for row, text in enumerate(texts)]
    data = write_lines(tmp_path / "rows.jsonl", [{"text": texts[0], "label": None}, *rows])
    found = lines(call_cli("audit", data, "--count", 5))
    assert {each["row"] - 2 for each in found[:3]} == set(flipped)
    assert [each["doubt"] for each in found] == sorted((each["doubt"] for each in found), reverse=True)
    for each in found[:3]:
        row = each["row"] - 2
        assert (each["text"], each.get("label", each.get("labels"))) == (texts[row], flipped[row])
        assert (each.get("predicted_label") or sorted(each["predicted_labels"])) == truth[row]


@pytest.mark.parametrize("n_rows", [2, 3, 60])
def test_audit_writes_a_file_from_clean_or_tiny_data(call_cli, tmp_path, n_rows):
    rows = [{"text": f"the {text}", "label": label} for text, label in zip(*toy_rows(n_rows), strict=True)]
    data, output = write_lines(tmp_path / "rows.jsonl", rows), tmp_path / "doubts.csv"
    assert call_cli("audit", data, "--output", output).returncode == 0
    header, *disputed = output.read_text().splitlines()
    assert header.startswith("row,label,text,doubt,predicted_label,predicted_score,")
    assert n_rows < 60 or not disputed
    assert call_cli("audit", data, "--output", data).returncode == 2


def test_suggest_picks_unsure_texts_and_no_twins(classifier):
    sure = [" ".join(TOPICS["food"][: 3 + n % 7] + FILLER[: n // 7]) for n in range(70)]
    twins = [f"soup goal {n}" for n in range(10)]
    others = [f"{words} {n}" for words in ("we was today", "bread oven team coach") for n in range(10)]
    pool = sure + twins * 3 + others
    picks = [pool[position] for position in classifier.suggest(pool, 3)]
    assert sorted(text[:4] for text in picks) == ["brea", "soup", "we w"]
    with pytest.warns(LstmixWarning, match="only 100 different texts"):
        assert len(classifier.suggest(pool, 500)) == len(set(pool))


@pytest.mark.parametrize(("task", "suffix"), [*zip(TASKS, ("parquet", "csv", "jsonl"), strict=True)])
def test_suggested_rows_have_no_label_until_a_person_gives_one(call_cli, folders, tmp_path, task, suffix):
    texts, output = TASKS[task](80, seed=3)[0], tmp_path / f"todo.{suffix}"
    pool = write_lines(tmp_path / "pool.jsonl", [{"body": text} for text in texts])
    assert call_cli("suggest", folders[task], pool, "--count", 6, "--output", output).returncode == 0
    data = read_dataset(output, ReadOptions())
    assert (data.texts, len(set(data.unlabeled) & set(texts))) == ([], 6)


def test_a_filled_in_file_is_training_data_and_formulas_stay_text(call_cli, folders, tmp_path):
    records = [
        {"id": "@a", "text": "=SUM(A1) soup"},
        {"id": "b", "text": "goal", "label": "sport"},
        {"id": "c", "text": " "},
        {"id": "d", "text": "team, coach"},
    ]
    pool, output = write_lines(tmp_path / "pool.jsonl", records), tmp_path / "todo.csv"
    result = call_cli("suggest", folders["classifier"], pool, "--count", 5, "--output", output)
    assert "only 2 different texts" in result.stderr
    rows = sorted(csv.DictReader(output.read_text().splitlines()), key=lambda row: row["row"])
    assert [(row["id"], row["text"], row["label"]) for row in rows] == [
        ("'@a", "'=SUM(A1) soup", ""),
        ("d", "team, coach", ""),
    ]
    with output.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": label} for row, label in zip(rows, "xy", strict=True))
    assert read_dataset(output, ReadOptions()).labels == ["x", "y"]


def test_suggest_takes_a_labelled_pool_and_refuses_an_empty_one(call_cli, folders, tmp_path):
    result = call_cli("suggest", folders["classifier"], write_rows(tmp_path / "all.jsonl"), "--count", 4)
    assert [each["label"] for each in lines(result)] == [None] * 4
    assert "has a label already" in result.stderr
    empty = write_lines(tmp_path / "empty.jsonl", [{"text": ""}])
    assert call_cli("suggest", folders["classifier"], empty).returncode == 2


def test_a_lone_word_has_weight_without_the_linear_part(classifier):
    assert explain(replace(classifier._model, linear=None), "soup").weights[0] > 0.1


def test_copies_of_a_row_do_not_vouch_for_its_wrong_label(call_cli, tmp_path):
    rows = [{"text": text, "label": label} for text, label in zip(*toy_rows(100), strict=True)]
    rows += [{"text": "soup bread alpha beta gamma delta", "label": "sport"}] * 6
    found = lines(call_cli("audit", write_lines(tmp_path / "rows.jsonl", rows)))
    assert sorted(each["row"] for each in found) == list(range(101, 107))


@pytest.mark.parametrize(
    "table",
    ["text,Sentiment\nsoup goal,x\nsoup,\ngoal,\n", "text,a,b\nsoup goal,0,1\nsoup,,\ngoal,,\nwe,1,0\n"],
)
def test_suggest_skips_the_rows_that_train_would_take_as_labelled(call_cli, folders, tmp_path, table):
    (tmp_path / "pool.csv").write_text(table)
    picks = lines(call_cli("suggest", folders["classifier"], tmp_path / "pool.csv"))
    assert sorted(each["text"] for each in picks) == ["goal", "soup"]
