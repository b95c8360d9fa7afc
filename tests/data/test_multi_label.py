"""Every way of giving a text several labels reads as the same answers."""

import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from lstmix import LstmixError
from lstmix.core.messages import command_terms
from lstmix.data import ReadOptions, check_dataset, dataset_from, match_labels
from lstmix.data.reading import read_dataset, read_unlabeled

TEXTS = ["one", "two", "three"]
ANSWERS = [("a", "b"), ("b",), ()]
MATRIX = [[1, 1, 0], [0, 1, 0], [0, 0, 0]]
FRAME = pd.DataFrame({"text": [*TEXTS, "four"], "labels": [["a", "b"], ["b"], [], None]})


def with_cells(*cells):
    return pd.DataFrame({"text": [*TEXTS, "four"], "tags": cells}).to_csv(index=False)


SAME_ANSWERS = {
    "lists.jsonl": (FRAME.to_json(orient="records", lines=True), {}),
    "lists.parquet": (FRAME.to_parquet(), {}),
    "python.csv": (FRAME.to_csv(index=False), {}),
    "json.csv": (with_cells('["a", "b"]', "b", "[]", ""), {}),
    "numpy.csv": (with_cells("['a' 'b']", "['b']", "[]", ""), {}),
    "separated.csv": (with_cells("a; b;", "b", "[]", " "), {"label_separator": ";"}),
    "bracketed.csv": (with_cells("[a, b]", "[b]", "[]", ""), {"label_separator": ","}),
    "columns.csv": ("id,text,a,b\n7,one,1,1\n8,two,0.0,TRUE\n9,three,0,0\n10,four,,\n", {}),
    "named.csv": ("text,x,b,a\none,1,1,1\ntwo,1,1,0\nthree,0,0,0\nfour,1,,\n", {"label_columns": ("a", "3")}),
}


@pytest.mark.parametrize("name", SAME_ANSWERS)
def test_having_no_labels_is_not_being_unlabelled(read, name):
    content, options = SAME_ANSWERS[name]
    dataset = read(name, content, **options)
    assert (dataset.texts, dataset.labels, dataset.unlabeled) == (TEXTS, ANSWERS, ["four"])
    assert (dataset.task, dataset.warnings, dataset.from_indicators) == ("multi-label", [], False)


def test_columns_declare_their_labels_even_those_that_no_row_has(read):
    dataset = read("a.csv", "text,z,never,a\none,1,0,\ntwo,0,0,1\n")
    assert (dataset.declared, dataset.labels) == (["z", "never", "a"], [("z",), ("a",)])
    assert "blank in row 2: read as 0" in dataset.warnings[0]
    assert "'never'" in check_dataset(dataset)[0]


def test_a_usual_label_column_comes_before_columns_of_0_and_1(read):
    dataset = read("a.csv", "text,verified,paid,category,tags\none,1,0,x,y\n")
    assert (dataset.task, dataset.labels) == ("single-label", ["x"])


def test_repeated_fasttext_labels(read):
    dataset = read("a.train", "__label__a __label__b one\n__label__b two\nfour\n")
    assert (dataset.labels, dataset.unlabeled) == (ANSWERS[:2], ["four"])


def test_hedwig_lines(read):
    dataset = read("a.tsv", '110\t"one\n010\ttwo\n000\tthree\n\tfour\n')
    assert (dataset.labels, dataset.declared) == ([(0, 1), (1,), ()], [0, 1, 2])
    assert (dataset.texts[0], dataset.unlabeled) == ('"one', ["four"])
    assert read("a.txt", "10\tone\n11\ttwo\n10\tthree\n").task == "single-label"


def test_sgm_files_are_read_by_the_texts_or_the_folder(write):
    labels, texts = write("label_dev", "a b\nb\n\n"), write("text_dev", "one\ntwo\nfour\n")
    for path in (texts, texts.parent):
        dataset = read_dataset(path, ReadOptions())
        assert (dataset.labels, dataset.unlabeled) == (ANSWERS[:2], ["four"])
        assert len(read_unlabeled([path], ReadOptions(), max_characters=99, seed=0).unlabeled) == 3
    with pytest.raises(LstmixError, match="Pass text_dev"):
        read_dataset(labels, ReadOptions())


def test_lists_of_0_and_1_are_indicators(read):
    dataset = read("a.jsonl", "\n".join(json.dumps({"text": "x", "labels": row}) for row in MATRIX))
    assert (dataset.labels, dataset.declared) == ([(0, 1), (1,), ()], [0, 1, 2])
    assert dataset_from(TEXTS, [[0, 1], [1], []]).labels == [(0, 1), (1,), ()]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,a,b\n" + "x,0,1\n" * 20 + "x,-1,0\n", "row 22: the column 'a' holds '-1'"),
        ("a.csv", "text,a,A\nx,0,1\n", "'A' needs a name of its own"),
        ("a.csv", "text,a,stars\nx,0,5\n", "cannot tell which column is the label"),
        ("a.tsv", "010\tone\n01\ttwo\n", "line 2: .*needs 3 digits"),
    ],
)
def test_a_mistake_is_explained(read, name, content, message):
    with pytest.raises(LstmixError, match=message):
        read(name, content)


def test_a_given_task_shapes_the_answers(write):
    path = write("a.csv", "text,label\none,a\ntwo,['b']\n")
    assert read_dataset(path, ReadOptions(), "single-label").labels == ["a", "b"]
    assert dataset_from(["one"], ["a"], task="multi-label").labels == [("a",)]
    with pytest.raises(LstmixError, match=r"row 2: .*is a list, but the task is single-label"):
        read_dataset(write("b.csv", FRAME.to_csv(index=False)), ReadOptions(), "single-label")


def test_spellings_are_merged_and_repeats_dropped():
    dataset = dataset_from(TEXTS, [["a", "A", "b"], ["a"], []])
    assert dataset.labels == [("a", "b"), ("a",), ()]
    assert "repeated in item 0" in dataset.warnings[0]
    assert match_labels([("1", "1.0", "new"), "1", ()], [1]) == [(1, "new"), 1, ()]


def test_the_order_of_labels_makes_no_conflict():
    assert "Duplicate" in check_dataset(dataset_from(["x", "x"], [["a", "b"], ["b", "a"]]))[0]


@pytest.mark.parametrize(
    ("labels", "separator"),
    [
        (["a|b", "c"], "|"),
        (["a, b", "b, c"], ","),
        (["[a, b]", "[b]"], ","),
        (["a b", "a", "b"], " "),
        (["very good", "good", "Food, drink", "Sci/Tech"], None),
    ],
)
def test_labels_that_look_like_lists_name_the_option(labels, separator):
    with command_terms():
        warnings = "".join(check_dataset(dataset_from(labels, labels)))
    assert (
        (shlex.join(["--label-separator", separator]) in warnings)
        if separator
        else "separator" not in warnings
    )


@pytest.mark.parametrize("row", [list, tuple, set, np.array])
@pytest.mark.parametrize("column", [list, pd.Series])
def test_collections_in_memory(row, column):
    dataset = dataset_from([*TEXTS, "four"], column([*map(row, ANSWERS), None]))
    assert (repr(dataset.labels), dataset.unlabeled) == (repr(ANSWERS), ["four"])
    assert (dataset.declared, dataset.from_indicators) == ([], False)


@pytest.mark.parametrize("column", [pl.Series, pa.array])
def test_list_columns_in_memory(column):
    assert dataset_from(TEXTS, column(list(map(list, ANSWERS)))).labels == ANSWERS


@pytest.mark.parametrize(
    "matrix", [list, np.array, np.bool_, np.float32, sparse.csr_matrix, sparse.coo_array]
)
def test_a_bare_matrix_numbers_its_labels(matrix):
    dataset = dataset_from(TEXTS, matrix(MATRIX))
    assert (dataset.labels, dataset.declared) == ([(0, 1), (1,), ()], [0, 1, 2])
    assert dataset.from_indicators


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_data_frame_names_its_labels(frame):
    dataset = dataset_from([*TEXTS, "four"], frame({"a": [1, 0, 0, None], "b": [1, 1, 0, None]}))
    assert (dataset.labels, dataset.declared, dataset.unlabeled) == (ANSWERS, ["a", "b"], ["four"])


@pytest.mark.parametrize("matrix", [np.array, sparse.csr_array])
def test_a_matrix_holds_only_0_and_1(matrix):
    with pytest.raises(LstmixError, match=r"labels\[1\]: the column 1 holds 2"):
        dataset_from(TEXTS[:2], matrix([[0, 1], [0, 2]]))
