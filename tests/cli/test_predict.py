import csv
import datetime
import errno
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from lstmix import LstmixError, TextClassifier
from lstmix.cli import build_app
from lstmix.data import ReadOptions
from lstmix.data.merging import read_datasets
from lstmix.data.reading import read_dataset
from lstmix.model.classifier import Classifier, Scored
from lstmix.tasks.multi_label import MultiLabel
from lstmix.tasks.single_label import SingleLabel
from tests.memory import with_peak_memory
from tests.programs import output_of
from tests.toy import TINY, multi_label_rows, toy_rows

TEXTS, LABELS = toy_rows(7, seed=5)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(*args, stdin=None):
    return CliRunner().invoke(build_app(), ["predict", *map(str, args)], input=stdin, catch_exceptions=False)


@pytest.fixture
def predict(model_folder):
    return lambda *args, stdin=None: invoke(model_folder, *args, stdin=stdin)


@pytest.fixture
def fixed_model(monkeypatch):
    """Gives every text the same scores. As a multi-label model, it chooses the first two labels."""
    scores = np.array([0.1, 0.7, 0.2], dtype=np.float32)

    class Fixed(Classifier):
        models = ()
        contributions = small = rule = with_more_care = None
        knows_unfamiliar = False
        max_tokens = 1_000

        def score(self, texts):
            is_unfamiliar = np.array([text == "strange" for text in texts], bool)
            return Scored(np.tile(scores, (len(texts), 1)), np.zeros(len(texts), bool), is_unfamiliar)

    model = Fixed(SimpleNamespace(labels=[1, -1, 0], completed=lambda options: options), [])
    model.task = SingleLabel([1, -1, 0])
    monkeypatch.setattr("lstmix.model.folder.load_model", lambda path, device: model)
    return model


@pytest.fixture
def predict_fixed(fixed_model):
    return lambda *args, stdin=None: invoke("model", *args, stdin=stdin)


@pytest.fixture
def predict_several(fixed_model, predict_fixed):
    fixed_model.task = MultiLabel([1, -1, 0], [0.05, 0.5, 0.5])
    return predict_fixed


@pytest.fixture
def terminal(monkeypatch):
    terminal = SimpleNamespace(stdout=SimpleNamespace(isatty=lambda: True))
    monkeypatch.setitem(sys.modules["lstmix.cli.predict"].__dict__, "sys", terminal)


def records(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_a_file_a_pipe_and_options_give_the_models_predictions_in_order(predict, classifier, tmp_path):
    pd.DataFrame({"id": range(7), "text": TEXTS}).to_csv(tmp_path / "a.csv", index=False)
    expected = [
        {"label": label, "score": pytest.approx(score, abs=1e-4)}
        for label, score in zip(
            classifier.predict(TEXTS), classifier.predict_proba(TEXTS).max(1), strict=True
        )
    ]
    assert records(predict("a.csv").stdout) == expected
    assert records(predict("-", stdin="\n".join(TEXTS)).stdout) == expected
    assert records(predict(stdin="\n".join(TEXTS)).stdout) == expected
    assert records(predict(*(f"--text={text}" for text in TEXTS)).stdout) == expected


def test_blank_broken_and_huge_texts_each_get_a_prediction(predict, tmp_path):
    texts = [TEXTS[0], TEXTS[0].replace(" ", "\n"), "", None, "goal " * 200_000]
    pd.DataFrame({"id": range(5), "text": texts}).to_csv(tmp_path / "a.csv", index=False)
    result = predict("a.csv")
    plain, broken, *others = records(result.stdout)
    assert broken == pytest.approx(plain, abs=1e-5)
    assert [0.5 <= record["score"] <= 1 for record in others] == [True] * 3
    assert "Blank text in 2 rows (4, 5)" in result.stderr
    assert "Cut 1 text " in result.stderr


@pytest.mark.parametrize("names", [np.array([3, 7]), np.array(["good food", "Team sport"])])
def test_a_saved_model_gives_labels_as_they_were_given(tmp_path, names):
    texts, labels = toy_rows(120)
    model = TextClassifier(settings=TINY, device="cpu").fit(texts, names[[int(x == "sport") for x in labels]])
    model.save(tmp_path / "model")
    found = [record["label"] for record in records(invoke("model", stdin="\n".join(TEXTS)).stdout)]
    assert repr(found) == repr(names[[int(label == "sport") for label in LABELS]].tolist())


def test_top_k_is_ranked_and_stops_at_the_number_of_labels(predict_fixed):
    top = [{"label": -1, "score": 0.7}, {"label": 0, "score": 0.2}, {"label": 1, "score": 0.1}]
    assert records(predict_fixed("--text=a", "--top-k=9").stdout) == [{**top[0], "top": top}]


@pytest.mark.parametrize(("threshold", "label"), [(0.7, -1), (0.71, None)])
def test_the_model_abstains_below_the_minimum_confidence(predict_fixed, threshold, label):
    result = predict_fixed("--text=a", "--min-confidence", threshold)
    assert records(result.stdout) == [{"label": label, "score": 0.7} | ({} if label else {"best_guess": -1})]
    assert ("Gave no label to 1 of 1" in result.stderr) == (label is None)


def test_csv_keeps_the_columns_and_disarms_formulas(predict_fixed, tmp_path):
    content = 'text,label,=x,,predicted_label\n"=SUM(A1)\nmore",@a,-1.5,+cmd,-1+1\n'
    assert predict_fixed("-o", "out.csv", "--top-k=2", stdin=content).stdout == ""
    added = ["predicted_label", "predicted_score", "predicted_label_2", "predicted_score_2"]
    assert csv_rows(tmp_path / "out.csv") == [
        ["text", "label", "'=x", "column_4", "input_predicted_label", *added],
        ["'=SUM(A1)\nmore", "'@a", "-1.5", "'+cmd", "'-1+1", "-1", "0.7", "0", "0.2"],
    ]


def test_json_lines_keep_the_columns(predict_fixed, tmp_path):
    predict_fixed("-o", "out.jsonl", stdin='{"text": "é \\ud83d", "label": "old", "more": {"x": [1, NaN]}}')
    assert records((tmp_path / "out.jsonl").read_text(encoding="utf-8")) == [
        {"label": -1, "score": 0.7, "text": "é \ud83d", "input_label": "old", "more": {"x": [1, None]}}
    ]


def test_parquet_keeps_the_columns_types(predict_fixed, tmp_path):
    table = pa.table(
        {
            "id": pa.array([None, None, None, 4], pa.int16()),
            "text": pa.array(["a", None, "c", "d"]).dictionary_encode(),
            "day": [datetime.date(2020, 1, 2)] * 4,
            "tags": [["x"], [], None, ["y", "z"]],
        }
    )
    parquet.write_table(table, tmp_path / "a.parquet")
    predict_fixed("a.parquet", "-o", "out.parquet")
    written = parquet.read_table(tmp_path / "out.parquet")
    assert written.select(table.column_names).to_pylist() == table.to_pylist()
    assert written.schema.types == [*table.schema.types, pa.int64(), pa.float64()]
    predict_fixed("a.parquet", "-o", "out.csv")
    assert csv_rows(tmp_path / "out.csv")[-1] == ["4", "d", "2020-01-02", '["y", "z"]', "-1", "0.7"]


def test_parquet_takes_a_column_whose_type_changes(predict_fixed, tmp_path):
    content = "\n".join(json.dumps({"id": value, "text": "\ud83d"}) for value in [*[1] * 5_000, "x", None])
    predict_fixed("-o", "out.parquet", "--min-confidence=1", stdin=content)
    written = parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert (written["id"], written["predicted_label"]) == ([*["1"] * 5_000, "x", None], [None] * 5_002)


def test_no_rows_give_an_empty_table_and_a_warning(predict_fixed, tmp_path):
    assert "no rows" in predict_fixed("-o", "out.parquet", stdin="").stderr
    assert parquet.read_table(tmp_path / "out.parquet").num_rows == 0


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["data/a.csv", "-o", "data/../data/a.csv", "--overwrite"], "also the input"),
        (["data", "-o", "data/a.csv"], "also the input"),
        (["--text", "a", "-o", "data/a.csv"], "overwrite"),
        (["data/a.csv", "-o", "out.ods"], r"\.jsonl, \.csv, \.parquet"),
        (["data/a.csv", "-o", "absent/out.csv"], "no folder absent"),
        (["data/a.csv", "--text", "a"], "not both"),
        (["data/a.csv", "--text-column", "note"], "no column 'note'"),
    ],
)
def test_a_mistake_is_found_before_any_text_is_scored(fixed_model, tmp_path, args, message):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.csv").write_text("text\na\n")
    fixed_model.score = None
    with pytest.raises(LstmixError, match=message):
        invoke("model", *args)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_a_failure_leaves_the_earlier_output_whole(predict_fixed, tmp_path, monkeypatch, name):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(LstmixError, match=r"row 5,?002"):
        predict_fixed("-o", name, "--overwrite", stdin="id,text\n" + "1,a\n" * 5_000 + "1,a,b\n")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(LstmixError, match=f"Cannot write {name}: No space"):
        predict_fixed("-o", name, "--overwrite", "--text=a")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "earlier"}


def test_memory_does_not_grow_with_the_input(predict_fixed, tmp_path):
    def peak(n_rows):
        (tmp_path / "a.csv").write_text("id,text\n" + f"1,{'word ' * 800}\n" * n_rows)
        return with_peak_memory(predict_fixed, "a.csv", "-o", "out.csv")[1]

    assert 1.5 * peak(2_000) > peak(5_000)


def test_a_terminal_gets_a_table(predict_fixed, terminal):
    result = predict_fixed("--text=[red]one\ntwo\x1b[2J", "--top-k=2")
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["Label", "Score", "Text"],
        ["-1", "70.0%", "[red]one", r"two\x1b[2J"],
        ["0", "20.0%"],
    ]
    assert predict_fixed("--text=strange").stdout.split()[-2:] == ["(unfamiliar)", "strange"]


@pytest.mark.parametrize(("threshold", "n_kept"), [(0, 2), (0.7, 1), (0.71, 0)])
def test_several_labels_come_best_first_down_to_the_minimum(predict_several, threshold, n_kept):
    result = predict_several("--text=a", "--top-k=2", "--min-confidence", threshold)
    top = [{"label": -1, "score": 0.7}, {"label": 0, "score": 0.2}]
    expected = {"labels": [-1, 1][:n_kept], "scores": [0.7, 0.1][:n_kept], "top": top}
    assert records(result.stdout) == [expected | ({} if n_kept == 2 else {"best_guess": [-1, 1]})]


@pytest.mark.parametrize(("threshold", "answer"), [(0, (-1, 1))])
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_several_labels_are_read_back_once_they_are_named(predict_several, tmp_path, name, threshold, answer):
    predict_several("--text=a", "-o", name, "--top-k=2", "--min-confidence", threshold)
    with pytest.raises(LstmixError, match="a model's guesses"):
        read_dataset(tmp_path / name, ReadOptions())
    dataset = read_dataset(tmp_path / name, ReadOptions(label_columns=("predicted_labels",)))
    assert (dataset.task, dataset.texts, dataset.labels) == ("multi-label", ["a"], [answer])


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet", "out.jsonl"])
def test_a_guess_never_stands_in_for_a_persons_label(predict_fixed, tmp_path, name):
    (tmp_path / "a.csv").write_text("text,label\nfirst,yes\nsecond,\n")
    predict_fixed("a.csv", "-o", name, "--top-k=2")
    predict_fixed(name, "-o", "again.jsonl")
    for paths in ([name], ["a.csv", name], ["again.jsonl"]):
        # As for a model that was trained with --label-column label.
        dataset = read_datasets(list(map(Path, paths)), ReadOptions(usual_label_columns=("label",)))
        assert (dataset.texts, dataset.labels, dataset.unlabeled) == (["first"], ["yes"], ["second"])


def test_guesses_in_json_lines_are_labels_only_if_named(predict_fixed):
    predict_fixed("--text=a", "-o", "out.jsonl")
    with pytest.raises(LstmixError, match="a model's guesses"):
        read_dataset(Path("out.jsonl"), ReadOptions())
    named = ReadOptions(label_columns=("label",), kept_labels=("-1",))
    assert read_dataset(Path("out.jsonl"), named).labels == [-1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,predicted_label,predicted_score,best_guess\na,1,1.0,1\nb,0,1.0,0\n"),
        ("a.jsonl", '{"label": 1, "score": 0.9, "input_label": 0, "input_score": 0.6, "text": "a"}'),
    ],
)
def test_guesses_that_look_like_other_labels_are_none(name, content):
    Path(name).write_text(content)
    with pytest.raises(LstmixError, match="a model's guesses"):
        read_dataset(Path(name), ReadOptions())


@pytest.mark.parametrize("score", [1, 4.5])
def test_a_label_beside_a_score_that_is_no_probability_is_a_label(score):
    Path("a.jsonl").write_text(json.dumps({"label": "good", "score": score, "text": "a"}))
    assert read_dataset(Path("a.jsonl"), ReadOptions()).labels == ["good"]


def test_several_labels_are_lists_in_tables(predict_several, fixed_model, tmp_path):
    fixed_model.record.labels = [1, "é", 0]
    fixed_model.task = MultiLabel(fixed_model.labels, fixed_model.task.thresholds)
    predict_several("--text=a", "-o", "out.csv", "--top-k=1")
    assert csv_rows(tmp_path / "out.csv") == [
        ["text", "predicted_labels", "predicted_scores", "predicted_label_1", "predicted_score_1"],
        ["a", '["é", 1]', "[0.7, 0.1]", "é", "0.7"],
    ]
    predict_several("--text=a", "-o", "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet").to_pylist() == [
        {"text": "a", "predicted_labels": ["é", "1"], "predicted_scores": [0.7, 0.1]}
    ]


def test_a_terminal_gets_a_line_for_each_label(predict_several, terminal):
    def lines(*args):
        return [line.split() for line in predict_several("--text=a", *args).stdout.splitlines()[1:]]

    assert lines("--top-k=2") == [["-1", "70.0%", "a"], ["1", "10.0%"], ["0", "20.0%"]]
    assert lines("--min-confidence=1") == [["(none)", "a"]]


def test_a_saved_multi_label_model_gives_the_labels_that_it_gives_in_python(multi_label_classifier, tmp_path):
    texts, _ = multi_label_rows(20, seed=3)
    multi_label_classifier.save(tmp_path / "model")
    found = records(invoke("model", stdin="\n".join(texts)).stdout)
    assert [set(record["labels"]) for record in found] == list(
        map(set, multi_label_classifier.predict(texts))
    )
    assert max(len(record["labels"]) for record in found) > 1


def test_a_relation_model_names_a_row_without_entities(predict_fixed, fixed_model):
    fixed_model.task.rows = "relation"
    marked = "<e1>a</e1> <e2>b</e2>"
    assert records(predict_fixed(stdin=marked).stdout) == [{"label": -1, "score": 0.7}]
    with pytest.raises(LstmixError, match="line 2: 'plain' has no <e1>"):
        predict_fixed(stdin=f"{marked}\nplain")


def test_a_closed_pipe_ends_quietly(model_folder, tmp_path):
    (tmp_path / "a.txt").write_text("a goal\n" * 10_000)
    command = [sys.executable, "-m", "lstmix", "predict", model_folder, "a.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["label"] in LABELS
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_named(model_folder):
    command = [sys.executable, "-m", "lstmix", "predict", str(model_folder), "--text", "soup"]
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, "disk is full" in result.stderr) == (2, True)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_only_the_kept_columns_are_written(model_folder, suffix):
    pd.DataFrame({"id": range(7), "secret": "x", "text": TEXTS, "Sent At": "May"}).to_parquet("in.parquet")
    invoke(model_folder, "in.parquet", "-o", f"out{suffix}", "--keep-column", "sent_at", "--keep-column", 1)
    read = {
        ".csv": pd.read_csv,
        ".xlsx": lambda name: pd.read_excel(name, engine="openpyxl"),
        ".parquet": pd.read_parquet,
        ".jsonl": lambda name: pd.read_json(name, lines=True),
    }[suffix]
    found = read(f"out{suffix}")
    assert [name for name in found if name in ("id", "secret", "text", "Sent At")] == ["Sent At", "id"]
    assert list(found["id"]) == list(range(7))
    assert list(found["label" if suffix == ".jsonl" else "predicted_label"]) == LABELS


def test_a_pipe_gets_the_kept_columns_and_a_wrong_name_is_refused(model_folder):
    Path("in.csv").write_text("id,text\n007,goal match team")
    record = json.loads(invoke(model_folder, "in.csv", "--keep-column", "id").stdout)
    assert (record["id"], record["label"], "text" in record) == ("007", "sport", False)
    with pytest.raises(LstmixError, match=r"no column 'key'\. Give --keep-column .* 1 'id', 2 'text'"):
        invoke(model_folder, "in.csv", "--keep-column", "key", "-o", "out.csv")
    assert not Path("out.csv").exists()


def test_a_pipe_is_answered_without_the_slow_imports(model_folder):
    code = "import atexit, sys, lstmix.cli; atexit.register(lambda: print(*sys.modules)); lstmix.cli.main()"
    arguments = [model_folder, "--text", "soup", "--text", "--help"]
    *answers, imported = output_of(sys.executable, "-c", code, "predict", *arguments).splitlines()
    assert answers == invoke(*arguments).stdout.splitlines()
    assert len(answers) == 2
    assert not {"rich", "pydantic", "onnxruntime", "statistics", "xml"} & set(imported.split())
