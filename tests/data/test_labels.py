"""Labels come back as they were given, from files and from memory, and what looks wrong is reported."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lstmix import LstmixError
from lstmix.data import as_labels, as_texts, check_dataset, dataset_from, match_labels

CONTAINERS = [list, tuple, iter, np.array, pd.Series, pl.Series, pa.array, pd.DataFrame]


def test_any_string_is_a_label(read):
    labels = ["very good", "007", "größe", "日本語", "a/b", "👍", "None"]
    assert read("a.csv", "text,label\n" + "".join(f"x,{label}\n" for label in labels)).labels == labels


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("labels", [[0, 1], [True, False], [0.5, 1.5], ["a", "b"]])
def test_labels_in_memory_become_plain_values_of_the_type_given(container, labels):
    assert repr(as_labels(container(labels))) == repr(labels)


@pytest.mark.parametrize("writer", ["to_parquet", "to_excel"])
def test_integer_labels_in_typed_files_stay_integers(tmp_path, read, writer):
    path = tmp_path / ("a.xlsx" if writer == "to_excel" else "a.parquet")
    getattr(pd.DataFrame({"text": ["a", "b"], "label": [0, 1]}), writer)(path, index=False)
    assert repr(read(path.name, path.read_bytes()).labels) == "[0, 1]"


@pytest.mark.parametrize("missing", [None, float("nan"), np.float32("nan"), pd.NA])
def test_a_missing_value_is_never_the_word_nan(missing):
    assert as_texts(["a", missing]) == ["a", ""]
    dataset = dataset_from(["a", "b"], ["x", missing], unlabeled=["c", missing])
    assert (dataset.texts, dataset.unlabeled) == (["a"], ["b", "c"])


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", ["a"], "must be a list"),
        (["a", "b"], ["x"], "2 texts but 1 labels"),
        (np.array([["a", "b"]]), ["x"], "one column"),
        ([b"a"], ["x"], r"texts\[0\].*not text"),
        (["a"], [[["x"]]], r"labels\[0\].*cannot be a label"),
        (["a", "b"], [1, True], "cannot be told apart"),
    ],
)
def test_wrong_values_in_memory_are_explained(texts, labels, message):
    with pytest.raises(LstmixError, match=message):
        dataset_from(texts, labels)


def test_spellings_of_one_label_are_merged_and_reported(read):
    dataset = read("a.csv", "text,label\na,spam\nb,Spam\nc,spam \nd,spam\ne,ham\n")
    assert dataset.labels == ["spam"] * 4 + ["ham"]
    assert "2 rows (3, 4): read 'Spam' as 'spam', 'spam ' as 'spam'" in dataset.warnings[0]


@pytest.mark.parametrize("spelling", ["very  good", "very good\u200b", "\u200every good", "very\ngood"])
def test_labels_that_look_the_same_are_one_class(read, spelling):
    dataset = read("a.csv", f'text,label\na,"{spelling}"\nb,very good\nc,bad\n')
    assert dataset.labels == ["very good", "very good", "bad"]
    assert f"row 2: read {spelling!r} as 'very good'" in dataset.warnings[0]


def test_labels_are_matched_to_a_models_spelling():
    assert match_labels(["1", "2.0", " SPAM", "new"], [1, 2, "spam"]) == [1, 2, "spam", "new"]


@pytest.mark.parametrize(
    ("text", "label", "warning"),
    [
        ("text 0", "a", "Duplicate text and label in item 10"),
        ("text 0", "b", "'text 0' is 'a' in item 0 but 'b' in item 10"),
        (" ", "a", "Blank text in item 10"),
        ("new", "c", "Fewer than 5 rows for 1 of the 3 labels ('c')"),
        ("new", "NA", "'NA' (1 row) is read as a class"),
    ],
)
def test_one_wrong_row_is_found(text, label, warning):
    texts, labels = [f"text {index}" for index in range(10)], ["a", "b"] * 5
    assert check_dataset(dataset_from(texts, labels)) == []
    assert warning in check_dataset(dataset_from([*texts, text], [*labels, label]))[0]


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        (["a"] * 9, "training needs two or more"),
        (["a"] * 95 + ["b"] * 5, "95.0% of the rows"),
        (["0110", "1000"] * 5, "several labels in one cell"),
    ],
)
def test_a_wrong_set_of_labels_is_found(labels, warning):
    (found,) = check_dataset(dataset_from(map(str, range(len(labels))), labels))
    assert warning in found
